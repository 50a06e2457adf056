package durable

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable/internal/driver"
	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/protocol"
)

// State is how a run stands.
type State string

// The states of a run.
const (
	// Running means that some process has the run.
	Running State = "running"
	// Waiting means that the run needs a decision, and Ready that it has had one and can be resumed.
	Waiting State = journal.Waiting
	Ready   State = "ready"
	// Interrupted means that its caller died or gave up, or that the fleet or the store failed it. It can be resumed.
	Interrupted State = journal.Interrupted
	// Blocked means that it can be resumed once the cause of its fault is mended.
	Blocked State = journal.Blocked
	// Succeeded and Failed runs have finished. One that hit a limit goes on if it is resumed under a higher one.
	Succeeded State = journal.Succeeded
	Failed    State = journal.Failed
	// Unreadable means that its journal is damaged, or of a later format.
	Unreadable State = "unreadable"
)

// Reason is why a call waits.
type Reason string

// The reasons for which a call waits.
const (
	// Approval calls have not run. They take [Approve] or [Deny].
	Approval Reason = journal.ForApproval
	// Unknown calls were started, and may or may not have had their effect. They take [Succeed], [Fail] or [Again].
	Unknown Reason = journal.InDoubt
)

// Summary is a run in brief.
type Summary struct {
	ID    string
	State State
	// RunID names the run in spans, logs and jobs, and starts its calls' idempotency keys.
	RunID            string
	Created, Updated time.Time
	// Calls counts the call log, and Waiting the calls of it that wait for a decision.
	Calls, Waiting int
	// Size is the journal's, in bytes.
	Size int64
	// Fault is why the run has failed, or stopped, or cannot be read.
	Fault *protocol.Fault
}

// Detail is all that a person needs in order to decide a run's calls.
// Its texts are a program's and its tools': escape them before they reach a terminal or a page.
type Detail struct {
	Summary
	Code    string
	Modules map[string]string
	// Ask has the run's approval patterns.
	Ask     []string
	History []Call
	Logs    []client.Log
	// Value is the result of a run that has succeeded.
	Value json.RawMessage
}

// Call is a call with all that the journal has of it. For a fetch, Provider is "fetch" and Tool is the method.
// Its input is {"method", "url", "headers", "body"} and its value {"status", "statusText", "headers", "body"},
// with "bodyBase64" for a body that is not text.
type Call struct {
	// Number is the call's place in the call log, from 1.
	Number         int
	Provider, Tool string
	// Input is whole. It is nil if the program passed none.
	Input json.RawMessage
	// Reason is set while the call waits.
	Reason Reason
	Status protocol.CallStatus
	// Value is what the program was given, with bytes as a base64 string. Error and ErrorCode stand in its place.
	Value            json.RawMessage
	Error, ErrorCode string
	Decisions        []Decision
}

// Inspect returns all that is known of a run.
func (r *Runner) Inspect(ctx context.Context, id string) (*Detail, error) {
	s, fault := r.find(ctx, id)
	if fault != nil {
		return nil, fault
	}
	detail := &Detail{Summary: s.summary(), Code: s.Run.Code, Modules: s.Run.Modules, Ask: s.Ask, Logs: s.logs(), Value: s.value()}
	waits := s.waits()
	for _, c := range s.Numbered {
		detail.History = append(detail.History, newCall(c, waits(c)))
	}
	return detail, nil
}

// List returns every run, oldest first. It reads every journal, and deletes the runs that have expired.
func (r *Runner) List(ctx context.Context) ([]Summary, error) {
	w := watcher{runner: r}
	runs, fault := w.poll(ctx)
	slices.SortFunc(runs, func(a, b Summary) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return runs, bridge.AsError(fault)
}

// Delete removes a run, whatever its state, unless some process has it. Its id then starts a new run.
func (r *Runner) Delete(ctx context.Context, id string) error {
	for {
		s, fault := r.load(ctx, id)
		for fault == nil && s.Run != nil && s.isBeingWritten() && !s.isLeased() {
			fault = s.await(ctx)
		}
		switch {
		case fault != nil && !isUnreadable(s, fault):
			return fault
		case s.journal.Size() == 0:
			return notFound(id)
		case fault == nil && s.Run != nil && s.isLeased():
			return protocol.RunBusy.Faultf("run %s is running; wait for it, or stop it with `paddock cancel %s`", id, s.Run.RunID)
		}
		if err := r.cfg.Store.Delete(ctx, id, s.journal.Version()); err == nil {
			return nil
		} else if !errors.Is(err, ErrConflict) {
			return journal.StoreFault("delete", id, err)
		}
	}
}

// isUnreadable reports whether a fault is about a journal's content.
func isUnreadable(s *stored, fault *protocol.Fault) bool {
	return s.journal.Size() > 0 && slices.Contains([]protocol.Code{protocol.JournalCorrupt, protocol.JournalTooNew, protocol.InvalidRequest}, fault.Code)
}

func (s *stored) summary() Summary {
	state, fault := s.state()
	summary := Summary{ID: s.id, State: state, RunID: s.Run.RunID, Created: s.Created, Updated: s.Updated, Calls: len(s.Numbered), Size: s.journal.Size(), Fault: fault}
	waits := s.waits()
	for _, c := range s.Numbered {
		if waits(c) != "" {
			summary.Waiting++
		}
	}
	return summary
}

// waits returns a function that says why a call waits now, if it does.
func (s *stored) waits() func(*journal.CallState) Reason {
	state, _ := s.state()
	return func(c *journal.CallState) Reason {
		switch {
		case state == Succeeded || state == Failed:
			return ""
		case state == Interrupted && c.IsExposed():
			return Unknown // no record says so until someone takes the lease
		}
		return Reason(c.Waits)
	}
}

func (s *stored) waiting() (calls []Call) {
	waits := s.waits()
	for _, c := range s.Numbered {
		if reason := waits(c); reason != "" {
			calls = append(calls, newCall(c, reason))
		}
	}
	return calls
}

// value is the result of a run that has succeeded, or nil.
func (s *stored) value() json.RawMessage {
	if s.Release == nil || s.Release.State != journal.Succeeded {
		return nil
	}
	return []byte(s.Release.Value)
}

func (s *stored) logs() (logs []client.Log) {
	for _, line := range s.Logs {
		logs = append(logs, client.Log(line))
	}
	return logs
}

func newCall(c *journal.CallState, reason Reason) Call {
	call := Call{Number: c.Number, Provider: c.Provider, Tool: c.Tool, Input: asJSON(c.Input), Reason: reason, Status: driver.Entry(c).Status}
	for _, d := range c.Decisions {
		call.Decisions = append(call.Decisions, Decision{Verdict: Verdict(d.Verdict), By: d.By, Reason: d.Reason, Value: asJSON(d.Value), Time: d.Time})
	}
	switch o := c.Outcome; {
	case o == nil:
	case o.Error != nil:
		call.Error, call.ErrorCode = o.Error.Message, o.Error.Code
	case o.HTTP != nil:
		call.Value = journal.Marshal(o.HTTP)
	case o.Binary:
		call.Value = journal.Marshal(append([]byte{}, o.Bytes...))
	default:
		call.Value = asJSON(o.JSON)
	}
	return call
}

// asJSON quotes text that is not JSON, such as the clipped input of a call that was never sent.
func asJSON(text string) json.RawMessage {
	switch {
	case text == "":
		return nil
	case json.Valid([]byte(text)):
		return []byte(text)
	}
	return journal.Marshal(text)
}
