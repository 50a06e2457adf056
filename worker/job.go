package worker

import (
	"context"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/pool"
)

const (
	// The child's resident size is read every watchRunning, or every watchStopped while the run clock is stopped.
	watchRunning = 10 * time.Millisecond
	watchStopped = 100 * time.Millisecond
	// residentSlack leaves room, under the promised bound, for growth between two readings.
	residentSlack = 16 << 20
	// wrapUp is how long a child gets to end a job that is due to end.
	wrapUp = 250 * time.Millisecond
)

// job supervises one run or invocation in a child. It runs on its exchange's goroutine.
type job struct {
	x        *exchange
	child    *pool.Child
	limits   protocol.Limits
	outbound protocol.Outbound
	retain   bool

	audit audit
	calls calls
	clock runClock
	// framesSent counts frames to the child, and idleAt is the count at which the child last said that it waits.
	framesSent, idleAt int
	wallEnd, nextCheck time.Time
	// result is what the child has reported, and doneBy when it must follow that with the end of the job.
	result *protocol.Message
	doneBy time.Time
	done   bool
}

// run runs the job to its end, which ctx's fault may bring about. usable says
// that the child ended it in good order; otherwise the child is dead.
func (j *job) run(ctx context.Context, spec *pipe.Job) (result protocol.Message, usable bool) {
	cfg := &j.x.node.cfg
	spec.Bounds = pipe.Bounds{
		Message: j.x.bound, Response: min(cfg.MaxResponse, j.x.bound), Console: cfg.MaxConsole, Calls: cfg.MaxCalls, Handles: cfg.MaxHandles,
	}
	j.audit = audit{bounds: spec.Bounds, mayFetch: j.outbound == protocol.OutboundCaller || j.outbound == protocol.OutboundNative, mayRetain: j.retain}
	j.calls = calls{job: j}
	began := time.Now()
	j.clock = runClock{cpu: j.child.CPU, cpuSeen: j.child.CPU(), since: began}
	j.wallEnd, j.nextCheck = began.Add(j.limits.WallTimeout), began.Add(min(watchRunning, j.limits.Timeout, j.limits.WallTimeout))
	j.write(&pipe.Frame{Job: spec})

	fault := j.supervise(ctx)
	if !j.done {
		j.kill()
	}
	j.calls.abandon()
	j.x.node.telemetry.ran(time.Since(began))
	switch {
	case fault != nil:
		return protocol.Message{Fault: fault}, false
	case !j.done && len(j.result.Handles) > 0:
		return protocol.Message{Fault: protocol.Timeout.Faultf("the program was still running %s after it returned, so its handles cannot be kept", pipe.Grace)}, false
	}
	return *j.result, j.done
}

// supervise returns nil once j.result stands.
func (j *job) supervise(ctx context.Context) *protocol.Fault {
	x := j.x
	for !j.done {
		now := time.Now()
		if !j.doneBy.IsZero() && !now.Before(j.doneBy) {
			return nil
		}
		j.calls.dispatch()
		j.clock.set(j.idleAt == j.framesSent && j.calls.onlyAwaitCaller(), now)
		if !now.Before(j.nextCheck) {
			if fault := j.check(now); fault != nil {
				return fault
			}
		}
		if x.flush(now, j.nextCheck); x.gone || x.cancelled {
			return errCancelled
		}

		// Answers stay where they are until the child has read the earlier ones.
		roomForAnswers := j.child.Backlog() < pipe.Credit
		var fetched <-chan protocol.Message
		if roomForAnswers {
			fetched = j.calls.fetched
		}
		select {
		case frame, alive := <-j.child.Frames():
			if !alive {
				return j.died(ctx)
			}
			if err := j.onFrame(frame); err != nil {
				x.node.cfg.Logger.Error("a child broke the protocol", "cause", err)
				return protocol.WorkerCrashed.Faultf("the child process broke the protocol (%v) and was stopped", err)
			}
		case data := <-x.inbox:
			j.calls.onAnswers(x.receive(data, roomForAnswers))
			for range len(x.inbox) {
				j.calls.onAnswers(x.receive(<-x.inbox, j.child.Backlog()+j.calls.answerBytes < pipe.Credit))
			}
		case result := <-fetched:
			j.calls.onFetched(result)
		case <-x.alarm.C:
		case <-ctx.Done():
			return causeOf(ctx)
		}
	}
	return nil
}

// check enforces the clocks and the memory limit, and sets the time of the next check.
func (j *job) check(now time.Time) *protocol.Fault {
	left := j.limits.Timeout - j.clock.read(now)
	switch {
	case left <= 0:
		return protocol.Timeout.Faultf("the program ran for more than %s, not counting waits for tools; do less, or raise --timeout", j.limits.Timeout)
	case !now.Before(j.wallEnd):
		return protocol.Timeout.Faultf("the job took more than %s, waits for tools included; raise --wall-timeout", j.limits.WallTimeout)
	case j.child.Growth() > j.limits.Memory*3/2+residentSlack:
		return j.outOfMemory()
	}
	wait := min(watchRunning, left)
	if j.clock.stopped() {
		wait = min(watchStopped, max(left, time.Millisecond))
	}
	j.nextCheck = now.Add(min(wait, j.wallEnd.Sub(now)))
	return nil
}

func (j *job) outOfMemory() *protocol.Fault {
	return protocol.MemoryLimit.Faultf("the program needed more than %s of memory; hold less at a time, or raise --memory",
		format.Size(j.limits.Memory))
}

func (j *job) died(ctx context.Context) *protocol.Fault {
	death := j.child.Death()
	switch {
	case ctx.Err() != nil:
		return causeOf(ctx)
	case j.result != nil && j.result.Fault != nil:
		return j.result.Fault
	case death.OutOfMemory:
		return j.outOfMemory()
	}
	j.x.node.cfg.Logger.Warn("a child died during a job", "cause", death.Cause)
	return protocol.WorkerCrashed.Faultf("the child process %s; the call log says what took effect", death.Cause)
}

func (j *job) write(frame *pipe.Frame) {
	j.framesSent++
	j.child.Send(frame)
}

func (j *job) onFrame(frame *pipe.Frame) error {
	for i := range frame.Messages {
		m, err := j.audit.admit(&frame.Messages[i])
		if err != nil {
			return err
		}
		switch m.Kind {
		case protocol.KindCall, protocol.KindFetch:
			if err := j.calls.add(m); err != nil {
				return err
			}
		case protocol.KindAbort:
			j.calls.abort(m.ID)
		case protocol.KindResult:
			j.result, j.doneBy = &m, time.Now().Add(wrapUp)
			if m.Fault == nil {
				j.doneBy = j.doneBy.Add(pipe.Grace)
			}
		default:
			j.x.sendSoon(m)
		}
	}
	if frame.Done && j.result == nil {
		return errNoResult
	}
	j.idleAt, j.done = frame.Idle, frame.Done
	return nil
}

// kill kills the child, passes on the logs that it had written, and waits for it to be gone.
func (j *job) kill() {
	j.child.Kill()
	defer j.child.Discard()
	timeout := time.NewTimer(wrapUp)
	defer timeout.Stop()
	for {
		select {
		case frame, alive := <-j.child.Frames():
			if !alive {
				return
			}
			for i := range frame.Messages {
				if m, err := j.audit.admit(&frame.Messages[i]); err == nil && m.Kind == protocol.KindLog {
					j.x.sendSoon(m)
				}
			}
		case <-timeout.C:
			return
		}
	}
}
