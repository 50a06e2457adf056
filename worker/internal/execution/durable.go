package execution

import (
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/worker/internal/transit"
)

// In a durable run the caller decides all that enters the program, and in which order.
// The node cannot tell a replay from a first run, and must add nothing that depends on timing.

// script is a durable run's answers that the child has yet to be given. On replay they arrive before their calls do.
type script struct {
	answers []message.Answer
	size    int

	// sleep is what the child last said of its next timer. reported is the count of records at which the caller last heard of it.
	sleep    time.Duration
	reported int
}

// scriptCost has a floor, which bounds the number of answers.
func scriptCost(answer message.Answer) int { return answer.Size() + 128 }

func (s *script) add(answers []message.Answer) {
	for _, answer := range answers {
		s.answers = append(s.answers, answer)
		s.size += scriptCost(answer)
	}
}

// sendAtOnce lets no call wait its turn here, since a run pauses with all the calls that need approval.
func (c *calls) sendAtOnce(call message.Call, reservation *transit.Reservation) {
	c.inFlight.add(call)
	if len(c.script.answers) > 0 && reservation == nil {
		c.caller.SendSoon(call) // the program need not wait for the caller
	} else {
		c.caller.SendLarge(call, reservation)
	}
}

// followScript takes answers in order, up to one whose call the program has not made.
func (c *calls) followScript() {
	for s := c.script; len(s.answers) > 0; s.answers = s.answers[1:] {
		answer, callSize := s.answers[0], 0
		if f := c.inFlight.get(answer.ID); f != nil {
			callSize = f.size
		} else if answer.ID != 0 {
			return
		}
		c.settle(answer, callSize)
		s.size -= scriptCost(answer)
		s.answers[0] = message.Answer{}
	}
}

// reportIdle tells the caller, once, that the program has taken all that it can and waits.
func (s *step) reportIdle() {
	script := s.calls.script
	if script == nil || s.idleAt != s.sent || script.reported == s.sent {
		return
	}
	script.reported = s.sent
	s.caller.Send(message.Idle{Answers: s.sent - 1, Sleep: script.sleep.Microseconds(), Returned: s.audit.succeeded})
}
