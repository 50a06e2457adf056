package execution

import (
	"errors"
	"fmt"
	"slices"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
)

// audit holds a child to its step's bounds. An honest child keeps them itself, so
// a breach means that it is broken or taken over. Errors never quote the child.
type audit struct {
	bounds              pipe.Bounds
	mayFetch, mayRetain bool

	calls, lastID     int
	logged            int
	succeeded, failed bool
}

var errTooLarge = errors.New("a message over the size limit")

// truncationNote allows for the line that says that the console's budget is spent.
const truncationNote = 128

// admit checks a message, and counts it against the bounds.
func (a *audit) admit(m message.Message) error {
	switch m := m.(type) {
	case message.Call:
		return a.admitCall(m)
	case message.Abort:
		return nil
	case message.Record:
		a.calls++
		if a.calls > a.bounds.Calls || m.Status != protocol.CallNotStarted && m.Status != protocol.CallRefused {
			return errors.New("a false call record")
		}
		return nil
	case message.Log:
		return a.admitLog(m)
	case message.Result:
		return a.admitResult(m)
	}
	return errors.New("a message of unknown kind")
}

func (a *audit) admitCall(call message.Call) error {
	a.calls++
	switch {
	case call.Size() > a.bounds.Message:
		return errTooLarge
	case call.HTTP != nil && !a.mayFetch:
		return errors.New("a fetch that is not allowed")
	case call.ID <= a.lastID:
		return errors.New("a call id used twice")
	case a.calls > a.bounds.Calls:
		return fmt.Errorf("more than %d calls", a.bounds.Calls)
	}
	a.lastID = call.ID
	return nil
}

func (a *audit) admitLog(line message.Log) error {
	a.logged += pipe.LogCost(line.Text)
	switch {
	case len(line.Level)+len(line.Text) > a.bounds.Message:
		return errTooLarge
	case a.logged > a.bounds.Console+truncationNote:
		return errors.New("console output over the limit")
	case !slices.Contains([]string{"log", "info", "warn", "error", "debug"}, line.Level):
		return errors.New("an unknown console level")
	}
	return nil
}

// childCodes are the faults that a child may report. A retryable one could make its caller repeat effects.
var childCodes = []protocol.Code{protocol.ProgramError, protocol.PayloadTooLarge, protocol.CallLimit, protocol.InvalidRequest}

// admitResult allows one value, one fault, or a value and then a fault.
func (a *audit) admitResult(result message.Result) error {
	switch {
	case result.Size() > a.bounds.Message:
		return errTooLarge
	case a.failed || a.succeeded && result.Fault == nil:
		return errors.New("a second result")
	case result.Fault != nil && !slices.Contains(childCodes, result.Fault.Code):
		return errors.New("a fault that only the node may report")
	case result.Fault != nil:
		a.failed = true
		return nil
	case len(result.Value) == 0 || result.Size() > a.bounds.Response:
		return errors.New("a result that is empty or over the response limit")
	case len(result.Handles) > a.bounds.Handles || len(result.Handles) > 0 && !a.mayRetain:
		return errors.New("handles that are not allowed")
	}
	a.succeeded = true
	return nil
}
