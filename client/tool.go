package client

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/paddock/paddock/internal/message"
)

// Provider is a set of tools that a program sees as one global object.
type Provider struct {
	// Name is the global's name: an identifier that is no keyword and no other global.
	Name string
	// Description tells a model what the provider is for.
	Description string
	Tools       []Tool
	// Dispatch, if set, receives every call under this provider that none of
	// Tools handles, whatever its name, and does its own checking. input is nil
	// if the program passed none.
	Dispatch func(ctx context.Context, tool string, input json.RawMessage) (any, error)
}

// Tool is a function that a program may call. [Func] makes one from a typed Go function.
type Tool struct {
	Name        string
	Description string
	// InputSchema is a JSON Schema that input must pass before Handler sees it. Nil accepts anything.
	InputSchema json.RawMessage
	// OutputSchema is a JSON Schema that tells a model what to expect. It is not enforced.
	OutputSchema json.RawMessage
	// Annotations describe the tool to an [Interceptor]. They are not enforced.
	Annotations Annotations
	// Handler may be nil if the provider has a Dispatch function.
	Handler Handler

	// err is why [Func] could not make this tool.
	err error
}

// Annotations say what a tool does to the world, in MCP's terms.
type Annotations struct {
	// ReadOnly tools change nothing.
	ReadOnly bool
	// Destructive tools may overwrite or delete.
	Destructive bool
	// Idempotent tools have no further effect when called again with the same input.
	Idempotent bool
	// OpenWorld tools reach beyond a closed system: a web search, say.
	OpenWorld bool
}

// Handler performs a tool call. Handlers run concurrently. ctx carries the
// values of the context given to Execute or Invoke, and the call's [CallID], and
// ends when the run does.
//
// The result is encoded with encoding/json, except that a json.RawMessage is
// sent as it is and a []byte reaches the program as a Uint8Array. An error or a
// panic is thrown in the program; a [*ToolError] adds a code and data.
type Handler func(ctx context.Context, input json.RawMessage) (any, error)

// ErrOutcomeUnknown is for a handler to wrap when its request left and no answer came.
// The call is then logged as unknown, and the program sees the code OUTCOME_UNKNOWN.
var ErrOutcomeUnknown = message.ErrOutcomeUnknown

// CallID names one call of one run.
type CallID struct {
	RunID string
	// Number is the call's place in the call log, from 1.
	Number int
}

// Key returns text that no other call has, for a tool to pass on as an idempotency key.
func (id CallID) Key() string { return id.RunID + "-" + strconv.Itoa(id.Number) }

type callIDKey struct{}

// CallIDFromContext returns the id of the call that a handler, an interceptor or a transport is performing.
func CallIDFromContext(ctx context.Context) (id CallID, ok bool) {
	id, ok = ctx.Value(callIDKey{}).(CallID)
	return id, ok
}

// ToolError is an error with details that a program can act on.
type ToolError struct {
	Message string
	// Code is the thrown error's code property.
	Code string
	// Data, encoded as JSON, is the thrown error's data property.
	Data any
}

func (e *ToolError) Error() string { return e.Message }

// Interceptor wraps every tool call whose name and input have passed their
// checks: for policy, audit, or a person's approval. It calls next to let the
// call through. If it returns an error without doing so, the call is logged as
// refused. While it waits, the run clock stands still and the job keeps its slot.
type Interceptor func(ctx context.Context, call ToolCall, next Handler) (any, error)

// ToolCall is a call as an [Interceptor] sees it.
//
// A fetch is a call of the provider "fetch", whose tool is named and annotated after the
// method. Its input is {"method", "url", "headers", "body"}, and its result, which next
// returns as a json.RawMessage, is {"status", "statusText", "headers", "body"}. Headers
// alternate names and values, as in [protocol.HTTP], and a body is base64.
type ToolCall struct {
	ID       CallID
	Provider string
	// Tool is the tool's declaration; under a Dispatch function, it may hold only the name.
	Tool  Tool
	Input json.RawMessage
}
