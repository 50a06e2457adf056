package client

import (
	"context"

	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// run takes a run or an invocation to its outcome. The result is never nil.
func (c *Client) run(ctx context.Context, request *protocol.Request, p *performer, onEvent func(Event)) (*Result, error) {
	p.client, p.runID, p.bound = c, request.RunID, c.conn.maxPacket()
	ctx, span := c.telemetry.startRequest(ctx, request)
	var result *Result
	var fault *protocol.Fault
	if onEvent == nil {
		result, fault = c.serve(ctx, request, p, nil)
	} else {
		// OnEvent stays on the caller's goroutine, where its panics belong, so the job moves to another.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		events, done := host.NewEvents(), make(chan struct{})
		go func() {
			defer close(done)
			result, fault = c.serve(ctx, request, p, events)
		}()
		events.Deliver(done, func(event host.Event) { onEvent(newEvent(request.RunID, event)) })
	}
	c.telemetry.countCalls(ctx, p.tools, result.Calls)
	endRequest(span, fault)
	return result, bridge.AsError(fault)
}

// serve performs a job's calls until it ends.
func (c *Client) serve(ctx context.Context, request *protocol.Request, p *performer, events *host.Events) (*Result, *protocol.Fault) {
	h := host.New(ctx, p.perform, events)
	end := c.attempt(ctx, request, h, p.start)
	if entry, ok := h.FailedCall(end.FailedCall); ok && end.Fault != nil {
		end.Fault = causedBy(end.Fault, entry)
	}
	result := &Result{RunID: request.RunID, Value: end.Value, ExecutionID: end.ExecutionID, Handles: end.Handles}
	logs, entries := h.Close()
	for _, line := range logs {
		result.Logs = append(result.Logs, Log(line))
	}
	for _, entry := range entries {
		result.Calls = append(result.Calls, newCall(entry))
	}
	return result, end.Fault
}

// attempt finds a node for the request, and follows its job to the end.
func (c *Client) attempt(ctx context.Context, request *protocol.Request, peer host.Peer, onStarted func(message.Started)) message.Result {
	box, fault := c.conn.openMailbox(jobMailbox)
	if fault != nil {
		return notStarted(request, fault)
	}
	defer c.conn.closeMailbox(box)
	winner, fault := c.conn.offer(ctx, box, request, traceHeader(ctx))
	if fault != nil {
		return notStarted(request, fault)
	}
	j := &job{conn: c.conn, mailbox: box, attempt: winner.attempt, body: winner.body, host: peer, onStarted: onStarted}
	return j.follow(ctx, winner.packet)
}

// notStarted ends a request that no node has started, which leaves any session as it was.
func notStarted(request *protocol.Request, fault *protocol.Fault) message.Result {
	if request.Program == nil || fault.Code == protocol.ExecutionNotFound {
		return message.Result{Fault: fault}
	}
	return message.Result{Fault: fault, ExecutionID: request.ExecutionID}
}

func newEvent(runID string, event host.Event) Event {
	switch {
	case event.Started != nil:
		return Event{RunID: runID, CallStarted: new(newCall(*event.Started))}
	case event.Ended != nil:
		return Event{RunID: runID, CallEnded: new(newCall(*event.Ended))}
	}
	return Event{RunID: runID, Log: (*Log)(event.Log)}
}

func newCall(e host.Entry) Call {
	return Call{
		Number: e.Number, Provider: e.Provider, Tool: e.Tool, Input: e.Input, Status: e.Status, HTTPStatus: e.HTTPStatus,
		Duration: e.Elapsed, Error: e.Error, ErrorCode: e.ErrorCode, Panic: (*PanicError)(e.Panic),
	}
}
