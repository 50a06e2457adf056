// Package bridge lends package durable the parts of a client that are not public.
// It cannot name the client's types, since package client imports it.
package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// Open checks a client.Request, and binds it to a *client.Client. Package client sets it.
var Open func(client, request any) (Caller, *protocol.Fault)

// ErrClosed is the cause of a fault that closing the client brought about.
var ErrClosed = errors.New("the client was closed")

// Caller is a client, with what one request granted.
type Caller interface {
	// Program is the request's program.
	Program() *protocol.Program
	// Trace starts the span of a run. end takes its fault, and the calls that this process performed.
	Trace(ctx context.Context, runID string) (_ context.Context, end func(*protocol.Fault, []message.Record))
	// Attempt offers a durable request, and follows its job to the end. It adds the client's own fields.
	Attempt(ctx context.Context, request protocol.Request, peer host.Peer) message.Result
	// Performer performs calls for a job that has started, within the message bound that it returns.
	Performer(runID string, started message.Started) (_ host.Performer, bound int)
	// Describe returns a call as a client.ToolCall.
	Describe(runID string, number int, call message.Call) any
	// Accepts reports whether a call names a tool, with input that may pass its schema.
	Accepts(ctx context.Context, call message.Call) bool
}

// NewRunID returns an id that no other run has, and that cannot be taken for an execution id, which is secret.
func NewRunID() string { return "run_" + strings.ToLower(rand.Text()) }

// CancelledBy is the fault of a caller whose context has ended.
func CancelledBy(ctx context.Context) *protocol.Fault {
	return protocol.Cancelled.Faultf("the caller gave up: %v", context.Cause(ctx)).Wrapping(ctx.Err())
}

// AsError keeps a nil fault from becoming an error that is not nil.
func AsError(fault *protocol.Fault) error {
	if fault == nil {
		return nil
	}
	return fault
}
