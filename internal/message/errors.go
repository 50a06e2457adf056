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
