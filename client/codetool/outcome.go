package codetool

import "github.com/paddock/paddock/client"

// Outcome is the answer to a call of a [Tool].
type Outcome struct {
	// Text is for the model, whether or not the call failed.
	Text string
	// Err is why the call failed: a *protocol.Fault if a run did.
	Err error
	// Result is the whole of what a run left behind. It is nil if there was no run.
	Result *client.Result
	// DurableID is the id of a durable run. If Err has the code PAUSED, that run waits for a person.
	DurableID string
}

// outcomeOf makes the outcome of a run, with at most budget bytes of text.
func outcomeOf(request client.Request, result *client.Result, err error, budget int) Outcome {
	return Outcome{Text: Render(request, result, err, budget), Err: err, Result: result}
}
