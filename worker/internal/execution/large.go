package execution

import (
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/transit"
)

// largeRecord is a record that the child is writing, and that the node does not read before it has the room.
type largeRecord struct {
	size        int
	reservation *transit.Reservation
	// granted is signalled once there is room. It is nil from when the record is being read.
	granted chan struct{}
	since   time.Time
}

func (l *largeRecord) waits() bool { return l.granted != nil }

// onComing asks for the room to read a record.
func (s *step) onComing(size int) {
	// The result's own reservation could be what a later call waits for, so only the job's credit bounds those.
	if s.outcome.Reservation != nil {
		s.child.Proceed()
		return
	}
	granted := make(chan struct{}, 1)
	s.coming = largeRecord{size: size, reservation: s.outbound.New(), granted: granted, since: time.Now()}
	s.coming.reservation.Ask(size, func() { alarm.Wake(granted) })
}

func (s *step) onGranted() {
	s.coming.granted = nil
	if !s.doneBy.IsZero() {
		s.doneBy = s.doneBy.Add(time.Since(s.coming.since))
	}
	s.child.Proceed()
}

func (s *step) awaitsRoom() bool {
	return s.coming.waits() || s.caller.AwaitsRoom() || s.calls.native.awaitsRoom()
}

// NoRoom is the fault of a job whose time ran out while it waited for room.
func NoRoom() *protocol.Fault {
	return protocol.Timeout.Faultf("the job ran out of time while it waited for the node to have memory for a large value; send less at a time").
		WithOperator("raise --max-transit")
}

// releaseRead gives back the room of the answers that the child has read, which lets more come.
func (s *step) releaseRead() {
	if s.child.Backlog() == 0 && s.calls.backlog() == 0 {
		s.calls.native.releaseFinished()
		s.caller.Consumed()
	}
}

// skipComing deals with a large record of a child whose step is over, and reports whether more can be read.
func (s *step) skipComing(size int) bool {
	if size > s.audit.bounds.Console+pipe.Slack {
		return false // it is no log
	}
	s.child.Proceed()
	return true
}
