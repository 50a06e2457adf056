package driver

import (
	"fmt"

	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// replay compares what a program does with what its journal had when the job began.
type replay struct {
	// These are what the program has yet to repeat. Unsent calls and logs are only counted.
	calls        []*journal.CallState
	unsent, logs int
	outcomes     []*journal.Outcome
	// complete says that the program was seen to make no further call with these outcomes.
	complete bool
	// early has what is new. It is recorded only once the whole replay has matched.
	early []message.Message
}

func newReplay(state *journal.State) replay {
	r := replay{calls: state.Sent, logs: len(state.Logs) - len(state.Warned), outcomes: state.Outcomes, complete: state.Idle}
	for _, c := range state.Numbered {
		if c.ID == 0 {
			r.unsent++
		}
	}
	return r
}

func (r *replay) isEmpty() bool { return len(r.calls)+r.unsent+r.logs+len(r.outcomes) == 0 }

func unsent(record message.Record) journal.Call {
	status := protocol.CallRefused
	if record.Status == protocol.CallNotStarted {
		status = record.Status
	}
	return journal.Call{Unsent: status, Provider: journal.Text(record.Provider), Tool: journal.Text(record.Tool), Input: journal.Text(record.Input)}
}

// onReplayed takes a call, an unsent call or a log from a job that is not live.
func (d *driver) onReplayed(a *attempt, m message.Message) *protocol.Fault {
	switch m := m.(type) {
	case message.Log:
		if a.logs > 0 {
			a.logs--
			return nil
		}
	case message.Record:
		if a.unsent > 0 {
			a.unsent--
			return nil
		}
	case message.Call:
		made := journal.NewCall(m)
		if len(a.calls) > 0 {
			recorded := a.calls[0]
			if made.Repeatable = recorded.Repeatable; made != recorded.Call {
				return diverged(describe(made, recorded.Input), describeRecorded(recorded, made.Input))
			}
			a.calls = a.calls[1:]
			d.reopen(recorded, m)
			return nil
		}
		if a.complete {
			return diverged(describe(made, ""), "no further call")
		}
	}
	a.early = append(a.early, m)
	return nil
}

// onIdle reports whether a program that waits has repeated all that the journal has.
func (r *replay) onIdle(idle message.Idle) (caughtUp bool, _ *protocol.Fault) {
	caughtUp = idle.Answers >= len(r.outcomes)
	// Outcomes may still be on their way, but none that is for a call which the program has not made.
	if len(r.calls) > 0 && (caughtUp || r.outcomes[max(idle.Answers, 0)].Call >= r.calls[0].ID) {
		return false, diverged("no further call", describeRecorded(r.calls[0], ""))
	}
	return caughtUp, nil
}

// onEnd checks a program that has ended before it was live.
func (r *replay) onEnd(fault *protocol.Fault) *protocol.Fault {
	made := "no further call, and returned,"
	if fault != nil {
		made = fmt.Sprintf("no further call, and failed with %s,", format.Clip(fault.Error(), 300))
	}
	switch {
	case len(r.calls) > 0:
		return diverged(made, describeRecorded(r.calls[0], ""))
	case r.complete:
		return diverged(made, "a wait for its open calls")
	}
	return nil
}

func diverged(made, recorded string) *protocol.Fault {
	return protocol.ReplayDiverged.Faultf("on replay the program made %s where its journal has %s; nothing new ran", made, recorded).
		WithOperator("resume it on the release and engine that started it, or check its effects and delete the run")
}

func describeRecorded(c *journal.CallState, other string) string {
	if c.Number == 0 {
		return describe(c.Call, other)
	}
	return fmt.Sprintf("call %d, %s", c.Number, describe(c.Call, other))
}

// describe names a call. Of a long input it shows the part where that differs from another.
func describe(c journal.Call, other string) string {
	if c.Provider == "" {
		return "a call for a random key or signature"
	}
	const shown = 200
	same := 0
	for same < min(len(c.Input), len(other)) && c.Input[same] == other[same] {
		same++
	}
	input := c.Input
	if same > shown/2 && input != other {
		input = "…" + journal.Text(input[same-shown/2:])
	}
	return fmt.Sprintf("%s.%s(%s)", format.Clip(c.Provider, shown), format.Clip(c.Tool, shown), format.Clip(input, shown))
}
