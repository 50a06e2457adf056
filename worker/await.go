package worker

import (
	"cmp"
	"context"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/execution"
)

// wait is something that a job waits for, outside its step.
type wait struct {
	// The wait is over when done is closed, or when the caller has sent what makes until true.
	done  <-chan struct{}
	until func() bool
	// late is the fault at the deadline, if there is one.
	deadline time.Time
	late     *protocol.Fault
}

// await keeps the link alive until the wait is over. Otherwise it returns the fault
// that ends the job: the attempt's own, the cause of ctx ending, or the wait's.
func (a *attempt) await(ctx context.Context, w wait) *protocol.Fault {
	for {
		now := time.Now()
		switch {
		case a.fault() != nil:
			return a.fault()
		case isClosed(w.done), w.until != nil && w.until():
			return nil
		case ctx.Err() != nil:
			return execution.CauseOf(ctx)
		case w.late != nil && !now.Before(w.deadline):
			return w.late
		}
		next, fault := a.Flush(now)
		if fault != nil {
			return fault
		}
		if w.late != nil && w.deadline.Before(next) {
			next = w.deadline
		}
		a.wake.Set(next, now)
		select {
		case packet := <-a.inbox:
			a.Receive(packet, true)
		case <-w.done:
		case <-a.wake.C:
		case <-ctx.Done():
		}
	}
}

// awaitTurn waits for a channel to be closed, telling the caller that its job is queued if it has to wait.
// After the limit, the fault is what why gives, or else that the node is busy.
func (a *attempt) awaitTurn(ctx context.Context, turn <-chan struct{}, arrived time.Time, limit time.Duration, why func() *protocol.Fault) *protocol.Fault {
	if isClosed(turn) {
		return a.fault()
	}
	a.notify(&protocol.Packet{Notice: protocol.NoticeQueued})
	late := protocol.QueueOverflow.Faultf("the job waited %s for its turn; try again later", limit).
		WithOperator("add nodes, or raise --slots or --queue-wait")
	fault := a.await(ctx, wait{done: turn, deadline: arrived.Add(limit), late: late})
	if fault == late {
		return cmp.Or(why(), late)
	}
	return fault
}

var errUnconfirmed = protocol.Cancelled.Faultf("the caller did not confirm the job")

// awaitConfirmation waits for the caller's answer to a confirm message.
func (a *attempt) awaitConfirmation(ctx context.Context) *protocol.Fault {
	return a.await(ctx, wait{until: a.Confirmed, deadline: time.Now().Add(protocol.Silence), late: errUnconfirmed})
}

// awaitBody completes a partial request. It is fetched only now, by the one node that runs it, so it takes no memory in a queue.
func (a *attempt) awaitBody(ctx context.Context, r *request, limits protocol.Limits) *protocol.Fault {
	if !r.partial {
		return nil
	}
	a.Send(message.Request{})
	limit := max(limits.WallTimeout, protocol.Silence)
	late := protocol.Timeout.Faultf("the request of %s did not reach the node within %s, so nothing ran; send less",
		format.Size(int64(r.wholeSize())), limit).
		WithOperator("raise --wall-timeout")
	if fault := a.await(ctx, wait{until: func() bool { return a.body != nil }, deadline: time.Now().Add(limit), late: late}); fault == late && a.AwaitsRoom() {
		return execution.NoRoom()
	} else if fault != nil {
		return fault
	}
	body := a.body
	a.body = []byte{}
	if len(body) != r.Size {
		return protocol.InvalidRequest.Faultf("the request announced %d bytes, and %d came", r.Size, len(body))
	}
	if r.Program == nil {
		r.Args = body
		return nil
	}
	// The offer's own fields stand, since the job was admitted by them.
	var program protocol.Program
	if err := protocol.Decode(body, &program); err != nil {
		return protocol.InvalidRequest.Faultf("%v", err)
	}
	r.Program.Code, r.Program.Modules, r.Program.Providers, r.Program.Input = program.Code, program.Modules, program.Providers, program.Input
	return r.Program.Validate()
}
