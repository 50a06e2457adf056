// Package bridge lends package durable the parts of a client that are not public.
// It cannot name the client's types, since package client imports it.
package bridge

import (
	"context"
	"errors"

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
	// Accepts reports whether a call names a tool, with input that passes its schema.
	Accepts(call message.Call) bool
}
