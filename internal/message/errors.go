package message

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrOutcomeUnknown marks the failure of a request that left and was not answered.
var ErrOutcomeUnknown = errors.New("it is unknown whether the call took effect")

// CodeOutcomeUnknown is the code that a program sees on such a failure.
const CodeOutcomeUnknown = "OUTCOME_UNKNOWN"

// Panic is a panic in code that performs a call. It stays in the process where it happened.
type Panic struct {
	Value any
	Stack string
}

// Recovered describes what recover returned. Call it in the deferred function, while the stack still shows the panic.
func Recovered(value any) *Panic { return &Panic{Value: value, Stack: string(debug.Stack())} }

func (p *Panic) Error() string { return fmt.Sprintf("panicked: %v", p.Value) }

// Two errors with which a handler of Paddock's own says more of its call than that it failed.
// Neither counts once it is wrapped, since it then came from another handler's work.
type (
	// InputError is input that passed its schema and still cannot be used. Nothing was done, so the call is refused.
	InputError struct{ Err error }
	// DeliveryError is the loss of an answer. The call has succeeded all the same.
	DeliveryError struct{ Err error }
)

func (e InputError) Error() string    { return e.Err.Error() }
func (e DeliveryError) Error() string { return e.Err.Error() }
