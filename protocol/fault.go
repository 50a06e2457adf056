package protocol

import (
	"encoding/json"
	"fmt"
)

// Code says why a job failed. It is an error itself, so that
// errors.Is(err, protocol.Timeout) reads as it should.
type Code string

// The fault codes. Unless a comment says that nothing ran, tools may have been
// called before the fault: the result's call log says which.
const (
	// ProgramError is a syntax error, a throw, an unhandled rejection, a promise
	// that nothing can settle, or a value that cannot cross as JSON.
	ProgramError Code = "PROGRAM_ERROR"
	// Timeout means that the run clock or the wall clock ran out.
	Timeout Code = "TIMEOUT"
	// MemoryLimit means that the program outgrew its memory.
	MemoryLimit Code = "MEMORY_LIMIT"
	// PayloadTooLarge means that a request, result, call or answer exceeded the message bound.
	PayloadTooLarge Code = "PAYLOAD_TOO_LARGE"
	// CallLimit means that the program made too many tool calls and fetches.
	CallLimit Code = "CALL_LIMIT"
	// Cancelled means that the caller's context ended, or that an operator cancelled the run.
	Cancelled Code = "CANCELLED"
	// InvalidRequest means that the request cannot run as written. Nothing ran.
	InvalidRequest Code = "INVALID_REQUEST"
	// Unauthorized means that the node refused the credential. Nothing ran.
	Unauthorized Code = "UNAUTHORIZED"
	// ExecutionNotFound means an unknown, released or expired execution or session, or no such run to cancel. Nothing ran.
	ExecutionNotFound Code = "EXECUTION_NOT_FOUND"
	// NoWorkers means that no node answered, or none could start a child. Nothing ran.
	NoWorkers Code = "NO_WORKERS"
	// QueueOverflow means that no node had capacity. Nothing ran.
	QueueOverflow Code = "QUEUE_OVERFLOW"
	// WorkerCrashed means that the child process died.
	WorkerCrashed Code = "WORKER_CRASHED"
	// WorkerLost means that the node shut down, or that it and the caller lost touch. Logs may be missing.
	WorkerLost Code = "WORKER_LOST"
)

// The fault codes of durable runs. None of them changes or loses what a journal holds.
const (
	// Paused means that the run waits for a decision. Resuming it afterwards goes on from there.
	Paused Code = "PAUSED"
	// ReplayDiverged means that the program did not make the calls that its journal has. Nothing new ran.
	ReplayDiverged Code = "REPLAY_DIVERGED"
	// StoreFailed means that a journal could not be read or written. No write ran unrecorded.
	StoreFailed Code = "STORE_FAILED"
	// JournalCorrupt means that a journal has been damaged. Nothing ran.
	JournalCorrupt Code = "JOURNAL_CORRUPT"
	// JournalTooNew means that a later release wrote the journal, in a format that this one does not know. Nothing ran.
	JournalTooNew Code = "JOURNAL_TOO_NEW"
	// JournalFull means that the journal has reached its size bound. The run can go on under a higher one.
	JournalFull Code = "JOURNAL_FULL"
	// RunNotFound means that the store has no run with this id.
	RunNotFound Code = "RUN_NOT_FOUND"
	// RunBusy means that another process has the run.
	RunBusy Code = "RUN_BUSY"
	// NotWaiting means that a call does not wait for the decision that was made. No call was decided.
	NotWaiting Code = "NOT_WAITING"
)

func (c Code) Error() string { return string(c) }

// Faultf returns a fault with this code and a formatted message.
func (c Code) Faultf(format string, args ...any) *Fault {
	return &Fault{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Fault is a failed job. Name, Message, Module and Stack may hold text that the
// program chose: escape them before they reach a terminal.
type Fault struct {
	Code Code `msgpack:"code"`
	// Name is the JavaScript error's name, such as "TypeError", if there was one.
	Name    string `msgpack:"name,omitempty"`
	Message string `msgpack:"message"`
	// Module is the key in the request's module map where the error arose, or
	// empty for the program itself.
	Module string `msgpack:"module,omitempty"`
	// Line and Column count from 1 in the text that the caller sent, columns in
	// UTF-16 code units. Zero means unknown.
	Line   int `msgpack:"line,omitempty"`
	Column int `msgpack:"column,omitempty"`
	// Stack lists the program's own frames, innermost first, one to a line.
	Stack string `msgpack:"stack,omitempty"`
	// Operator says what only an operator can do about the fault, such as raising a limit or upgrading a node.
	// It is for people: Message says what happened, and what a program can do. A program cannot set it.
	Operator string `msgpack:"operator,omitempty"`

	// Call is the number of the call whose error the program did not catch, and
	// ToolCode is that error's code. The client sets both from its own call log.
	Call     int    `msgpack:"-"`
	ToolCode string `msgpack:"-"`

	cause error
}

// Wrapping returns a copy of the fault that wraps a local error, such as
// context.Canceled. The cause does not cross the wire.
func (f *Fault) Wrapping(cause error) *Fault {
	wrapped := *f
	wrapped.cause = cause
	return &wrapped
}

// WithOperator returns a copy of the fault with this advice for an operator, in place of any that it had.
func (f *Fault) WithOperator(advice string) *Fault {
	advised := *f
	advised.Operator = advice
	return &advised
}

// Unwrap returns the local error behind the fault, if there is one.
func (f *Fault) Unwrap() error { return f.cause }

// Error is for people, so it ends with any advice for an operator.
func (f *Fault) Error() string {
	text := string(f.Code) + ": "
	if f.Name != "" {
		text += f.Name + ": "
	}
	text += f.Message
	switch {
	case f.Line > 0 && f.Module != "":
		text += fmt.Sprintf(" (module %q, line %d, column %d)", f.Module, f.Line, f.Column)
	case f.Line > 0:
		text += fmt.Sprintf(" (line %d, column %d)", f.Line, f.Column)
	}
	if f.Operator != "" {
		text += "; operator: " + f.Operator
	}
	return text
}

// Is matches a [Code], or another fault with the same code.
func (f *Fault) Is(target error) bool {
	switch t := target.(type) {
	case Code:
		return f.Code == t
	case *Fault:
		return t != nil && f.Code == t.Code
	}
	return false
}

// Retryable reports whether the same request may succeed if sent again. After
// [WorkerCrashed] and [WorkerLost] that repeats any tool calls already made, unless the run is durable.
func (f *Fault) Retryable() bool {
	switch f.Code {
	case NoWorkers, QueueOverflow, WorkerCrashed, WorkerLost, StoreFailed, RunBusy:
		return true
	}
	return false
}

// CallError is a failed tool call or fetch, as the program will catch it.
type CallError struct {
	Message string `msgpack:"message"`
	// Code becomes the error's code property.
	Code string `msgpack:"code,omitempty"`
	// Data is JSON text that becomes the error's data property.
	Data json.RawMessage `msgpack:"data,omitempty"`
	// TooLarge marks an answer that did not fit one message. Left uncaught, it
	// fails the run with [PayloadTooLarge].
	TooLarge bool `msgpack:"tooLarge,omitempty"`
}

func (e *CallError) Error() string { return e.Message }
