package client

import (
	"net/http"

	"github.com/paddock/paddock/protocol"
)

// NewSession is the Session of a request that starts one.
const NewSession = "new"

// Request is a program to run.
type Request struct {
	// Code is the body of an async function, in JavaScript or TypeScript.
	Code string
	// Input, unless nil, is encoded with encoding/json, and the program reads it as the global input.
	Input any
	// Session, if set, keeps the program's top-level variables, functions, classes and imports for the next program.
	// It is [NewSession], or the ExecutionID of an earlier result. A session runs its programs one at a time, and keeps
	// the memory limit that it started with. It lives until it is released, or has been idle too long.
	Session string
	// Modules is what the program can import beside the node's packages: source text by specifier.
	Modules   map[string]string
	Providers []Provider
	// Limits overrides the node's defaults, field by field.
	Limits protocol.Limits
	// Outbound is who performs the program's fetches. By default, fetch rejects.
	Outbound protocol.Outbound
	// Transport performs every fetch and redirect hop under [protocol.OutboundCaller], which requires it.
	Transport http.RoundTripper
	// RetainHandles turns functions in the result into handles, and keeps the
	// execution alive until it is released or has been idle too long.
	RetainHandles bool
	// Interceptor, if set, wraps this run's tool calls, inside the client's interceptor.
	Interceptor Interceptor
	// InterceptFetch has fetches pass through the interceptors too: see [ToolCall]. Native fetches cannot.
	InterceptFetch bool
	// OnEvent, if set, sees logs and calls as they happen, in order, on the goroutine that
	// called Execute. A call is not performed until OnEvent has returned from its start,
	// so a slow one delays the job's calls, while its wall clock runs.
	OnEvent func(Event)
}

func (r *Request) checkOutbound() *protocol.Fault {
	switch {
	case r.Outbound == protocol.OutboundCaller && r.Transport == nil:
		return protocol.InvalidRequest.Faultf("the caller outbound mode needs a Transport").
			WithOperator("set Request.Transport, to http.DefaultTransport for example")
	case r.Outbound != protocol.OutboundCaller && r.Transport != nil:
		return protocol.InvalidRequest.Faultf("a Transport is set, but it would not be used").
			WithOperator("set Outbound to protocol.OutboundCaller")
	case r.Outbound == protocol.OutboundNative && r.InterceptFetch:
		return protocol.InvalidRequest.Faultf("InterceptFetch is set, but native fetches never reach the caller").
			WithOperator("set Outbound to protocol.OutboundCaller")
	}
	return nil
}

// Invocation is a call of a function that a retained execution holds.
type Invocation struct {
	Handle Handle
	// Args are encoded with encoding/json.
	Args []any
	// Providers supplies the handlers. The execution keeps the globals that it was created with.
	Providers []Provider
	// Limits overrides the execution's clocks for this invocation. Its memory is fixed.
	Limits protocol.Limits
	// Transport performs fetches if the execution was created with [protocol.OutboundCaller].
	Transport http.RoundTripper
	// Interceptor, InterceptFetch and OnEvent are as in [Request].
	Interceptor    Interceptor
	InterceptFetch bool
	OnEvent        func(Event)
}

// Handle names a function in a retained execution. It is a plain value that any
// process can use, and whoever holds it can invoke or release: keep it secret.
type Handle struct {
	ExecutionID string `json:"executionId"`
	ID          int    `json:"id"`
}

// Event is something that happened in a running job. Exactly one of Log, CallStarted and CallEnded is set.
type Event struct {
	RunID string
	Log   *Log
	// CallStarted has no Status or Duration yet.
	CallStarted *Call
	CallEnded   *Call
}
