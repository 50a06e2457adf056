// Package message has a type for each thing that a child, a node and a caller say
// to each other during a job. Only the code that reads and writes the wire or the
// pipe turns them into [protocol.Message] and back.
package message

import (
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Message is one of this package's types, by value.
type Message interface {
	Envelope() protocol.Message
}

// The message bound is DefaultBound unless the node is told otherwise, and never above MaxBound.
const (
	DefaultBound = 32 << 20
	MaxBound     = 256 << 20
)

// Started is a node's first message.
type Started struct {
	// MaxMessage bounds a message in one packet, and MaxFragmented one in fragments. That is zero if either end knows none.
	MaxMessage, MaxFragmented int
	// Trace is the W3C traceparent of the node's span.
	Trace string
	// MaxInFlight is set in a durable run, where the caller makes calls wait their turn.
	MaxInFlight int
	// ExecutionID is set in a session.
	ExecutionID string
}

// Confirm asks whether the caller is bound to this attempt. From the caller, it says yes.
type Confirm struct{}

// Request asks for the part of a large request that was left out of its offer. From the caller, it has that part.
type Request struct{ Body []byte }

// Cancel asks the node to stop the job and send its result.
type Cancel struct {
	// Paused says that a durable run is to go on later.
	Paused bool
}

// Idle says that a durable run's program waits for its next answer.
type Idle protocol.Idle

// Call is a tool call, or a fetch if HTTP is set.
type Call struct {
	// ID pairs the call with its answer. Ids rise within an execution, and may have gaps.
	ID             int
	Provider, Tool string
	HTTP           *protocol.HTTP
	// Value is a tool's input as JSON, or a fetch's body.
	Value []byte
}

// IsRandom reports whether the call is a durable run's way to have a random Value recorded.
// The answer is the Value that was recorded first.
func (c Call) IsRandom() bool { return c.Provider == "" && c.HTTP == nil }

// Abort withdraws a fetch, which is still answered.
type Abort struct{ ID int }

// Answer settles a call: with Error, or else with Value.
type Answer struct {
	ID int
	// Value is JSON, or raw bytes if Binary or HTTP is set.
	Value  []byte
	Binary bool
	HTTP   *protocol.HTTP
	Error  *protocol.CallError
	// Clock is set in a durable run. There, an answer whose ID is zero only moves the clocks.
	Clock *protocol.Clock
}

// Record is an entry of the call log. A node sends one for each call that the caller did not perform.
type Record struct {
	// ID is set if the record completes a [Pending].
	ID                    int
	Provider, Tool, Input string
	Status                protocol.CallStatus
	// HTTPStatus is that of a fetch's response, if one came.
	HTTPStatus int
	Elapsed    time.Duration
	// Error and ErrorCode are what the program was given in place of a value.
	Error, ErrorCode string
}

// Pending announces a native fetch, so that the call log has it even if the node is lost before its record.
type Pending Record

// Log is the output of one console call.
type Log struct{ Level, Text string }

// Result ends a job: with Fault, or else with Value.
type Result struct {
	Value       []byte
	ExecutionID string
	Handles     map[string]int

	Fault *protocol.Fault
	// FailedCall is the id of the call whose error the program did not catch, if that is the fault.
	FailedCall int
}

// Size is what the call counts against the message bound.
func (c Call) Size() int { return new(c.Envelope()).Size() }

// Size is what the answer counts against the message bound.
func (a Answer) Size() int { return new(a.Envelope()).Size() }

// Size is what the result counts against the message bound.
func (r Result) Size() int { return new(r.Envelope()).Size() }

// The bounds on a record's texts, in bytes.
const (
	maxName  = 256
	maxInput = 1 << 10
)

// Record returns the call's entry in the call log.
func (c Call) Record(status protocol.CallStatus) Record {
	if c.HTTP != nil {
		return Record{Provider: "fetch", Tool: c.HTTP.Method, Input: c.HTTP.URL, Status: status}.clipped()
	}
	return Record{Provider: c.Provider, Tool: c.Tool, Input: inputText(c.Value), Status: status}.clipped()
}

// inputText copies no more of a long input than clipping needs.
func inputText(value []byte) string { return string(value[:min(len(value), maxInput+1)]) }

func (r Record) clipped() Record {
	r.Provider, r.Tool, r.Input = format.Clip(r.Provider, maxName), format.Clip(r.Tool, maxName), format.Clip(r.Input, maxInput)
	return r
}
