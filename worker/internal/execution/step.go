package execution

import (
	"context"
	"errors"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/hop"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/pool"
	"github.com/paddock/paddock/worker/internal/transit"
)

const (
	// The limits are checked every watchBusy, or every watchWaiting while the program only waits for its caller.
	watchBusy    = 10 * time.Millisecond
	watchWaiting = 100 * time.Millisecond
	// residentSlack allows, under the promised bound, for growth between two readings.
	residentSlack = 16 << 20
	// wrapUp is how long a child gets to end a step that is due to end.
	wrapUp = 250 * time.Millisecond
)

// step supervises one run or invocation. It runs on one goroutine, which also keeps its caller's link alive.
type step struct {
	child  *pool.Child
	caller Caller
	limits protocol.Limits
	// session has a program that does not end interrupted, not killed.
	session bool

	audit audit
	calls *calls
	clock *runClock

	outbound *transit.Budget
	coming   largeRecord

	// sent counts records to the child, and idleAt is the count at which the child last said that it waits.
	sent, idleAt int
	// wakeAt is when that wait ends by itself, or zero.
	wakeAt             time.Time
	wallEnd, nextCheck time.Time
	// outcome has the result once the child has reported one. It must follow that with the end of the step by doneBy.
	outcome Outcome
	doneBy  time.Time
	done    bool
}

func newStep(cfg *Config, child *pool.Child, granted grant, spec Step) *step {
	bounds := cfg.Bounds
	bounds.Message = spec.Caller.MaxMessage()
	bounds.Response = min(bounds.Response, bounds.Message)
	native, now := granted.outbound == protocol.OutboundNative, time.Now()
	return &step{
		child: child, caller: spec.Caller, limits: spec.Limits, session: granted.session, outbound: cfg.Outbound,
		audit:   audit{bounds: bounds, mayFetch: native || granted.outbound == protocol.OutboundCaller, mayRetain: granted.handles},
		calls:   newCalls(cfg, spec, native),
		clock:   newRunClock(child, now),
		wallEnd: now.Add(spec.Limits.WallTimeout), nextCheck: now.Add(min(watchBusy, spec.Limits.Timeout, spec.Limits.WallTimeout)),
	}
}

// run runs the step to its end. orderly says that the child is fit for another; otherwise the child is dead.
func (s *step) run(ctx context.Context, job *pipe.Job) (_ Outcome, orderly bool) {
	job.Bounds, job.Limits = s.audit.bounds, s.limits
	s.sent++
	s.child.Start(job)

	fault := s.supervise(ctx)
	s.calls.abandon()
	orderly = s.done
	if fault == nil && !orderly && len(s.outcome.Handles) > 0 {
		fault = protocol.Timeout.Faultf("the program was still running %s after it returned, so its handles cannot be kept", pipe.Grace)
	}
	if fault == nil && !orderly && s.outcome.Fault == nil {
		s.caller.SendSoon(message.Log{Level: "warn", Text: "[the program was still running " + pipe.Grace.String() + " after it returned, and was stopped; await its work before returning]"})
	}
	switch {
	case orderly:
	case s.session && (fault == nil || fault.Code != protocol.MemoryLimit && fault.Code != protocol.WorkerCrashed):
		fault = s.locate(fault, s.interrupt(forSession))
		orderly = s.done
	case fault != nil && fault.Code == protocol.Timeout:
		fault = s.locate(fault, s.interrupt(forPosition))
	}
	if !orderly {
		s.kill()
	}
	s.coming.reservation.Release()
	if fault != nil {
		s.outcome.Result = message.Result{Fault: fault}
	}
	return s.outcome, orderly
}

// supervise returns nil once the child's result stands.
func (s *step) supervise(ctx context.Context) *protocol.Fault {
	var wake alarm.Alarm
	for !s.done {
		now := time.Now()
		if !s.doneBy.IsZero() && !now.Before(s.doneBy) && !s.coming.waits() {
			return nil
		}
		s.deliverAnswers()
		s.releaseRead()
		s.reportIdle()
		if s.outcome.Fault == nil {
			s.calls.start(ctx)
		}
		s.clock.set(s.activity(), s.wakeAt, now)
		if !now.Before(s.nextCheck) {
			if fault := s.check(now); fault != nil {
				return fault
			}
		}
		next, fault := s.caller.Flush(now)
		if fault != nil {
			return fault
		}
		if s.nextCheck.Before(next) {
			next = s.nextCheck
		}
		wake.Set(next, now)

		var fetched <-chan hop.Outcome
		if s.acceptsAnswers() {
			fetched = s.calls.fetched()
		}
		select {
		case frame, alive := <-s.child.Frames():
			if !alive {
				return s.died(ctx)
			}
			if err := s.onFrame(frame); err != nil {
				s.outcome.Violation = err.Error()
				return protocol.WorkerCrashed.Faultf("the child process broke the protocol (%v) and was stopped", err)
			}
		case packet := <-s.caller.Packets():
			s.calls.onAnswers(s.caller.Receive(packet, s.acceptsAnswers()))
			for range len(s.caller.Packets()) {
				s.calls.onAnswers(s.caller.Receive(<-s.caller.Packets(), s.acceptsAnswers()))
			}
		case outcome := <-fetched:
			s.calls.onFetched(outcome)
		case <-s.coming.granted:
			s.onGranted()
		case <-s.child.Drained():
		case <-wake.C:
		case <-ctx.Done():
			return CauseOf(ctx)
		}
	}
	return nil
}

// acceptsAnswers leaves answers where they are until the child has read the earlier ones.
func (s *step) acceptsAnswers() bool { return s.child.Backlog()+s.calls.backlog() < pipe.Credit }

func (s *step) deliverAnswers() {
	if answers := s.calls.takeAnswers(); len(answers) > 0 {
		s.sent += len(answers)
		s.child.Answer(answers)
	}
}

func (s *step) activity() activity {
	switch {
	case s.coming.waits():
		return awaitingCaller // the room is taken by values that are on their way to callers
	case s.idleAt != s.sent:
		return working
	case s.calls.onlyAwaitCaller(), s.audit.succeeded: // the grace has its own bound
		return awaitingCaller
	}
	return sleeping
}

// check enforces the clocks and the memory limit, and sets the time of the next check.
func (s *step) check(now time.Time) *protocol.Fault {
	left := s.limits.Timeout - s.clock.read()
	switch {
	case !now.Before(s.wallEnd) && s.awaitsRoom(), left <= 0 && s.activity() == sleeping && s.calls.native.awaitsRoom():
		return NoRoom()
	case left <= 0:
		return protocol.Timeout.Faultf("the program ran for more than %s, not counting waits for tools; do less", s.limits.Timeout).
			WithOperator("raise --timeout")
	case !now.Before(s.wallEnd):
		return protocol.Timeout.Faultf("the job took more than %s, waits for tools included; wait for less, or make independent calls at once", s.limits.WallTimeout).
			WithOperator("raise --wall-timeout")
	case s.child.Growth() > s.limits.Memory*3/2+residentSlack:
		return s.outOfMemory()
	}
	wait := watchBusy
	if s.activity() == awaitingCaller && (s.wakeAt.IsZero() || s.wakeAt.Sub(now) > watchWaiting) {
		wait = watchWaiting
	}
	s.nextCheck = now.Add(min(wait, max(left, time.Millisecond), s.wallEnd.Sub(now)))
	return nil
}

func (s *step) outOfMemory() *protocol.Fault {
	return protocol.MemoryLimit.Faultf("the program needed more than %s of memory; hold less at a time", format.Size(s.limits.Memory)).
		WithOperator("raise --memory")
}

func (s *step) died(ctx context.Context) *protocol.Fault {
	death := s.child.Death()
	switch {
	case ctx.Err() != nil:
		return CauseOf(ctx)
	case s.outcome.Fault != nil:
		return s.outcome.Fault
	case death.OutOfMemory:
		return s.outOfMemory()
	}
	s.outcome.Crash = death.Cause
	return protocol.WorkerCrashed.Faultf("the child process %s; the call log says what took effect", death.Cause)
}

func (s *step) onFrame(frame *pipe.Frame) error {
	if frame.Coming > 0 {
		s.onComing(frame.Coming)
		return nil
	}
	// Any large record is the first. Only a call or a result keeps its room.
	reservation := s.coming.reservation
	s.coming = largeRecord{}
	defer func() { reservation.Release() }()
	for _, m := range frame.Messages {
		if err := s.audit.admit(m); err != nil {
			return err
		}
		switch m := m.(type) {
		case message.Call:
			if err := s.calls.add(m, reservation); err != nil {
				return err
			}
			reservation = nil
		case message.Abort:
			s.calls.abort(m.ID)
		case message.Record, message.Log:
			s.caller.SendSoon(m)
		case message.Result:
			s.onResult(m)
			s.outcome.Reservation.Release()
			s.outcome.Reservation, reservation = reservation, nil
		}
	}
	if frame.Done && !s.audit.succeeded && !s.audit.failed {
		return errors.New("it ended the job without a result")
	}
	s.idleAt, s.done, s.wakeAt = frame.Idle, frame.Done, time.Time{}
	if script := s.calls.script; script != nil {
		script.sleep = frame.Sleep
	} else if frame.Sleep > 0 {
		s.wakeAt = time.Now().Add(frame.Sleep)
	}
	return nil
}

func (s *step) onResult(result message.Result) {
	result.Fault = withAdvice(result.Fault)
	s.outcome.Result = result
	switch {
	case result.Fault != nil:
		s.doneBy = time.Now().Add(wrapUp)
	case s.calls.script == nil: // a durable run's caller keeps the grace
		s.doneBy = time.Now().Add(wrapUp + pipe.Grace)
	}
}
