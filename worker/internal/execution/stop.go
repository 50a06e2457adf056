package execution

import (
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
)

// locateCPU is the processor time that a child gets to say where its program is. V8
// answers at its next check for interrupts, which a long built-in does not reach.
const locateCPU = 10 * time.Millisecond

// locate adds the program's position to a fault, if the child tells it in time.
// The step is over by now, so nothing else that the child does has an effect.
func (s *step) locate(fault *protocol.Fault) {
	cpuEnd, end := s.child.CPU()+locateCPU, time.Now().Add(wrapUp)
	s.child.AskPosition()
	if s.coming.waits() {
		return // it cannot be heard behind its large record
	}
	poll := time.NewTicker(2 * time.Millisecond)
	defer poll.Stop()
	for {
		select {
		case frame, alive := <-s.child.Frames():
			if alive && frame.Coming > 0 {
				s.coming.size, s.coming.granted = frame.Coming, make(chan struct{})
			}
			if !alive || frame.Done || s.coming.waits() {
				return
			}
			s.forwardLogs(frame)
			if at := frame.Position; at != nil {
				limit := s.audit.bounds.FaultText()
				fault.Module, fault.Stack = format.Clip(at.Module, limit), format.Clip(at.Stack, limit)
				fault.Line, fault.Column = at.Line, at.Column
				return
			}
		case now := <-poll.C:
			if now.After(end) || s.child.CPU() > cpuEnd {
				return
			}
		}
	}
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
