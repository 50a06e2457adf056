package execution

import (
	"cmp"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
)

// patience is the processor time, and the time in all, that a child gets to end a step which its node has ended.
// V8 stops a program at its next check for interrupts, which a long built-in does not reach.
type patience struct{ cpu, wall time.Duration }

var (
	// forPosition is for a child that is about to be killed anyway.
	forPosition = patience{10 * time.Millisecond, wrapUp}
	// forSession is for one whose variables would be lost.
	forSession = patience{time.Second, 3 * time.Second}
)

// interrupt has the child end the step, which sets done if it does so in time, and returns where the program was, if it says.
// The step is over by now, so nothing else that the child does has an effect.
func (s *step) interrupt(p patience) (at *pipe.Position) {
	cpuEnd, end := s.child.CPU()+p.cpu, time.Now().Add(p.wall)
	s.child.Interrupt()
	s.child.Preempt()
	poll := time.NewTicker(2 * time.Millisecond)
	defer poll.Stop()
	for !s.done {
		select {
		case frame, alive := <-s.child.Frames():
			if !alive || s.onLateFrame(frame) != nil {
				return at
			}
			at = cmp.Or(at, frame.Position)
		case <-s.coming.granted:
			s.onGranted()
		case packet := <-s.caller.Packets():
			s.caller.Receive(packet, false)
		case now := <-poll.C:
			if now.After(end) || s.child.CPU() > cpuEnd {
				return at
			}
			_, _ = s.caller.Flush(now) // the step has its fault already
			s.child.Preempt()
		}
	}
	return at
}

// onLateFrame passes on logs, and that calls were not started.
func (s *step) onLateFrame(frame *pipe.Frame) error {
	if frame.Coming > 0 {
		s.onComing(frame.Coming)
		return nil
	}
	s.coming.reservation.Release()
	s.coming = largeRecord{}
	for _, m := range frame.Messages {
		if _, isResult := m.(message.Result); isResult {
			continue
		}
		if err := s.audit.admit(m); err != nil {
			return err
		}
		switch m := m.(type) {
		case message.Call:
			s.caller.SendSoon(m.Record(protocol.CallNotStarted))
		case message.Record, message.Log:
			s.caller.SendSoon(m)
		}
	}
	s.done = frame.Done
	return nil
}

// locate returns a fault with the program's position, if that is known.
func (s *step) locate(fault *protocol.Fault, at *pipe.Position) *protocol.Fault {
	if at == nil || fault == nil || fault.Code != protocol.Timeout {
		return fault
	}
	located, limit := *fault, s.audit.bounds.FaultText()
	located.Module, located.Stack = format.Clip(at.Module, limit), format.Clip(at.Stack, limit)
	located.Line, located.Column = at.Line, at.Column
	return &located
}

// kill kills the child, passes on the logs that it had written, and waits for it to be gone.
func (s *step) kill() {
	s.child.Kill()
	defer s.child.Discard()
	if s.coming.waits() && !s.skipComing(s.coming.size) {
		return
	}
	timeout := time.NewTimer(wrapUp)
	defer timeout.Stop()
	for {
		select {
		case frame, alive := <-s.child.Frames():
			if !alive || frame.Coming > 0 && !s.skipComing(frame.Coming) {
				return
			}
			s.forwardLogs(frame)
		case <-timeout.C:
			return
		}
	}
}

func (s *step) forwardLogs(frame *pipe.Frame) {
	for _, m := range frame.Messages {
		if line, ok := m.(message.Log); ok && s.audit.admit(line) == nil {
			s.caller.SendSoon(line)
		}
	}
}
