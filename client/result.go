package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/protocol"
)

// Result is what a job left behind. A failed job has one too, with its logs and calls.
type Result struct {
	// RunID names this run or invocation in spans, logs and [Client.Jobs]. It is no secret.
	RunID string
	// Value is the result as JSON text: null for undefined, nil if the job failed.
	Value json.RawMessage
	Logs  []Log
	// Calls lists tool calls and fetches in the order in which the caller learned of them.
	Calls []Call
	// ExecutionID is set if the execution is retained. A session's is set even after a fault, unless the session is known to have ended.
	ExecutionID string
	// Handles maps JSON Pointers into Value, where it holds null, to handle ids.
	Handles map[string]int
}

// Log is the output of one console call.
type Log struct {
	// Level is "log", "info", "warn", "error" or "debug".
	Level string
	Text  string
}

// Call is an entry of the call log. For a fetch, Provider is "fetch", Tool is
// the method, and Input is the URL.
type Call struct {
	// Number is the call's place in the log, from 1.
	Number   int
	Provider string
	Tool     string
	// Input is the call's JSON text, cut to 1 KiB and then ending in "…".
	Input string
	// Status says what the call did to the world, whatever the program was told.
	Status protocol.CallStatus
	// HTTPStatus is that of a fetch's response, or zero if none came.
	HTTPStatus int
	Duration   time.Duration
	// Error and ErrorCode are the message and the code of any error that the program was
	// given. A call whose status is ok has one if its result could not be delivered.
	Error     string
	ErrorCode string
	// Panic is set if the handler, an interceptor or the transport panicked.
	Panic *PanicError
}

// PanicError is a panic that was recovered while a call was performed. If the
// program does not catch the error that it is given, the run's fault wraps this.
type PanicError struct {
	Value any
	// Stack is the panicking goroutine's. The program never sees it.
	Stack string
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Decode stores the result's value in v, as json.Unmarshal does, except that a
// number bound for an interface value is a json.Number, so no digit is lost.
func (r *Result) Decode(v any) error {
	if r.Value == nil {
		return errors.New("paddock: the job failed, so there is no value to decode")
	}
	decoder := json.NewDecoder(bytes.NewReader(r.Value))
	decoder.UseNumber()
	if err := decoder.Decode(v); err != nil {
		return fmt.Errorf("paddock: decoding the result: %w", err)
	}
	return nil
}

// Handle returns the function that stood at a JSON Pointer in the result, such
// as "/score", or "" if the result was itself a function.
func (r *Result) Handle(pointer string) (Handle, error) {
	if id, ok := r.Handles[pointer]; ok {
		return Handle{ExecutionID: r.ExecutionID, ID: id}, nil
	}
	if len(r.Handles) == 0 {
		return Handle{}, fmt.Errorf("paddock: no handle at %q: the result holds no function, or RetainHandles was not set", pointer)
	}
	const shown = 20
	pointers := slices.Sorted(maps.Keys(r.Handles))
	return Handle{}, fmt.Errorf("paddock: no handle at %q; there are handles at %q", pointer, pointers[:min(shown, len(pointers))])
}
