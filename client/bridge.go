package client

import (
	"cmp"
	"context"

	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

func init() {
	bridge.Open = func(client, request any) (bridge.Caller, *protocol.Fault) {
		c, r := client.(*Client), request.(Request)
		program, p, fault := c.prepare(&r)
		p.client = c
		return &durableCaller{program, p}, fault
	}
}

// durableCaller implements [bridge.Caller].
type durableCaller struct {
	program *protocol.Program
	// pattern is copied for each job, since calls outlive the job that made them.
	pattern *performer
}

func (d *durableCaller) Program() *protocol.Program { return d.program }

func (d *durableCaller) Trace(ctx context.Context, runID string) (context.Context, func(*protocol.Fault, []message.Record)) {
	t := d.pattern.client.telemetry
	ctx, span := t.startRequest(ctx, &protocol.Request{Action: protocol.ActionRun, RunID: runID, Program: d.program})
	return ctx, func(fault *protocol.Fault, performed []message.Record) {
		calls := make([]Call, len(performed))
		for i, record := range performed {
			calls[i] = newCall(host.Entry{Record: record})
		}
		t.countCalls(ctx, d.pattern.tools, calls)
		endRequest(span, fault)
	}
}

func (d *durableCaller) Attempt(ctx context.Context, request protocol.Request, peer host.Peer) message.Result {
	c := d.pattern.client
	wire := c.newRequest(protocol.ActionExtended)
	wire.RunID, wire.Program, wire.Limits, wire.Durable = request.RunID, request.Program, request.Limits, request.Durable
	return c.attempt(ctx, wire, peer, func(message.Started) {})
}

func (d *durableCaller) Performer(runID string, started message.Started) (host.Performer, int) {
	p := new(*d.pattern)
	p.runID = runID
	p.start(started)
	return p.perform, p.bound
}

func (d *durableCaller) Describe(runID string, number int, call message.Call) any {
	id := CallID{RunID: runID, Number: number}
	if call.HTTP != nil {
		return fetchAsCall(call, id)
	}
	_, tool := d.pattern.tools.find(call.Provider, call.Tool)
	return ToolCall{ID: id, Provider: call.Provider, Tool: *cmp.Or(tool, &Tool{Name: call.Tool}), Input: call.Value}
}

func (d *durableCaller) Accepts(ctx context.Context, call message.Call) bool {
	if call.HTTP != nil {
		return true
	}
	_, tool := d.pattern.tools.find(call.Provider, call.Tool)
	return tool != nil && d.pattern.client.schemas.accepts(ctx, tool, call.Value)
}
