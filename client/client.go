// Package client runs programs on a Paddock fleet. The program's tool calls come
// back to this process, so tools and their credentials never leave it.
//
// The package is pure Go. For a fleet inside the calling process, see package
// worker/local.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/protocol"
)

// Config configures a client. The zero value works.
type Config struct {
	// Prefix starts every subject, and must be the nodes'. Default: "paddock".
	Prefix string
	// Credential is given to the node's authorize hook with every request.
	Credential string
	// Inbox is the part of this client's reply subjects to which NATS permissions
	// can confine it. Default: the connection's user name, or else "anonymous".
	Inbox string
	// MaxMessage bounds one request, result, call or answer, in bytes. The node's
	// bound lowers it. Default: no bound of its own.
	MaxMessage int
	// Interceptor, if set, wraps every tool call, outside any interceptor of the request's.
	Interceptor Interceptor
	// TracerProvider and MeterProvider default to OpenTelemetry's global ones.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// Client sends jobs to a fleet. It is safe for concurrent use.
type Client struct {
	conn        *connection
	credential  string
	interceptor Interceptor
	telemetry   *telemetry
	schemas     schemaCache
}

// New makes a client on a connection, which it borrows: it changes none of its
// handlers and never closes it.
func New(nc *nats.Conn, cfg Config) (*Client, error) {
	if nc == nil {
		return nil, errors.New("a client needs a NATS connection")
	}
	if cfg.MaxMessage != 0 && cfg.MaxMessage < 1<<10 {
		return nil, fmt.Errorf("MaxMessage (--max-message) is %d, and must be at least 1024", cfg.MaxMessage)
	}
	t, err := newTelemetry(cfg)
	if err != nil {
		return nil, err
	}
	conn, err := connect(nc, cfg)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn, credential: cfg.Credential, interceptor: cfg.Interceptor, telemetry: t}, nil
}

// Close cancels running jobs, waits until their nodes have been told, and stops
// listening. Retained executions live on. It may be called twice.
func (c *Client) Close() { c.conn.close() }

// Execute runs a program and waits for its outcome. The result is never nil. The
// error, if any, is a [*protocol.Fault], and the result then holds the logs and
// calls up to the fault.
//
// When ctx ends, the program is stopped and its handlers' contexts end. Execute
// does not wait for handlers that ignore that. A session survives it.
func (c *Client) Execute(ctx context.Context, request Request) (*Result, error) {
	program, p, fault := c.prepare(&request)
	wire := c.newRequest(protocol.ActionRun)
	wire.RunID, wire.Program, wire.Limits = bridge.NewRunID(), program, request.Limits
	if program.Session || program.Input != nil {
		wire.Action = protocol.ActionExtended
	}
	if program.Session && request.Session != NewSession {
		var malformed *protocol.Fault
		wire.ExecutionID, malformed = parseExecutionID(request.Session)
		fault = cmp.Or(malformed, fault)
	}
	if fault != nil {
		return &Result{RunID: wire.RunID, ExecutionID: wire.ExecutionID}, fault
	}
	return c.run(ctx, wire, p, request.OnEvent)
}

// prepare checks a request, and splits it into what the node is sent and what stays here.
func (c *Client) prepare(request *Request) (*protocol.Program, *performer, *protocol.Fault) {
	program := &protocol.Program{Code: request.Code, Modules: request.Modules, Providers: declare(request.Providers),
		Outbound: request.Outbound, Retain: request.RetainHandles, Session: request.Session != ""}
	p := &performer{
		tools: &toolbox{providers: request.Providers}, interceptor: request.Interceptor,
		transport: request.Transport, interceptFetch: request.InterceptFetch,
	}
	if request.Input != nil {
		var err error
		if program.Input, err = marshal(request.Input); err != nil {
			return program, p, protocol.InvalidRequest.Faultf("the input cannot be encoded as JSON: %v", err)
		}
	}
	return program, p, cmp.Or(program.Validate(), request.checkOutbound(), c.checkTools(request.Providers))
}

// Invoke calls a function of a retained execution, and returns as [Client.Execute]
// does. Invocations of one execution run one at a time, in order of arrival.
// Cancelling one that has started closes the execution, unless that is a session.
func (c *Client) Invoke(ctx context.Context, invocation Invocation) (*Result, error) {
	wire := c.newRequest(protocol.ActionInvoke)
	wire.RunID, wire.Handle, wire.Limits = bridge.NewRunID(), invocation.Handle.ID, invocation.Limits
	var err error
	if wire.Args, err = marshal(append([]any{}, invocation.Args...)); err != nil {
		return &Result{RunID: wire.RunID}, protocol.InvalidRequest.Faultf("the arguments cannot be encoded as JSON: %v", err)
	}
	var fault *protocol.Fault
	wire.ExecutionID, fault = parseExecutionID(invocation.Handle.ExecutionID)
	if fault = cmp.Or(fault, protocol.ValidateProviders(declare(invocation.Providers)), c.checkTools(invocation.Providers)); fault != nil {
		return &Result{RunID: wire.RunID}, fault
	}
	return c.run(ctx, wire, &performer{
		tools: &toolbox{providers: invocation.Providers}, interceptor: invocation.Interceptor,
		transport: invocation.Transport, interceptFetch: invocation.InterceptFetch,
	}, invocation.OnEvent)
}

// Release closes a retained execution or a session, and cancels any job that is running there.
func (c *Client) Release(ctx context.Context, executionID string) error {
	wire := c.newRequest(protocol.ActionRelease)
	var fault *protocol.Fault
	if wire.ExecutionID, fault = parseExecutionID(executionID); fault != nil {
		return fault
	}
	ctx, span := c.telemetry.startRequest(ctx, wire)
	box, fault := c.conn.openMailbox(jobMailbox)
	if fault == nil {
		_, fault = c.conn.offer(ctx, box, wire, traceHeader(ctx))
		c.conn.closeMailbox(box)
	}
	endRequest(span, fault)
	return bridge.AsError(fault)
}

func (c *Client) newRequest(action protocol.Action) *protocol.Request {
	return &protocol.Request{Action: action, Credential: c.credential, MaxMessage: c.conn.maxPacket(), MaxFragmented: c.conn.maxMessage}
}

// parseExecutionID returns an id as the node wrote it. Its fault does not quote what may be nearly a secret.
func parseExecutionID(text string) (string, *protocol.Fault) {
	id, err := uuid.Parse(text)
	if err != nil {
		return "", protocol.ExecutionNotFound.Faultf("the execution id is not a UUID; use the one that a session, or a run with retained handles, returned")
	}
	return id.String(), nil
}
