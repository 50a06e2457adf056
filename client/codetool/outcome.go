package codetool

import (
	"encoding/json"
	"errors"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/protocol"
)

// Outcome is the answer to a call of a [Tool].
type Outcome struct {
	// Text is for the model, whether or not the call failed.
	Text string
	// Err is why the call failed: a *protocol.Fault if a run did.
	Err error
	// Operator says what only an operator can do about the failure. It is for people, and is never in Text.
	Operator string
	// Result is the whole of what a run left behind. It is nil if there was no run.
	Result *client.Result
	// DurableID is the id of a durable run. If Err has the code PAUSED, that run waits for a person.
	DurableID string

	// shown is behind a pointer so that outcomes stay comparable.
	shown *shown
}

// shown is what an outcome makes of a run's value.
type shown struct {
	value       json.RawMessage
	attachments []Attachment
}

// Value returns the run's value as Text shows it: valid JSON, with attachments
// replaced, and shortened to the budget. It is nil unless a run succeeded.
func (o Outcome) Value() json.RawMessage {
	if o.shown == nil {
		return nil
	}
	return o.shown.value
}

// Attachments returns the images, audio and files that were in the run's value. Text refers to them by number, from 1.
func (o Outcome) Attachments() []Attachment {
	if o.shown == nil {
		return nil
	}
	return o.shown.attachments
}

// Attachment is an image, audio or a file.
type Attachment struct {
	// MIMEType is in lower case, without parameters. It may be empty for a link.
	MIMEType string
	// Data is nil for an MCP resource link.
	Data []byte
	// URI is set for an MCP resource or resource link, and Name for a link that has one.
	URI  string
	Name string
	// Text says that the resource came as text. Such text also stays in the value.
	Text bool
}

// outcomeOf makes the outcome of a run, with at most budget bytes of text.
func outcomeOf(request client.Request, result *client.Result, err error, budget int) Outcome {
	text, shown := render(request, result, err, budget, &attacher{textLeft: budget})
	return Outcome{Text: text, Err: err, Operator: operatorOf(err), Result: result, shown: shown}
}

func operatorOf(err error) string {
	if fault, ok := errors.AsType[*protocol.Fault](err); ok {
		return fault.Operator
	}
	return ""
}
