package admission_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/worker/internal/admission"
)

func TestSessionsNeverHoldMoreThanTheirMemory(t *testing.T) {
	const budget, worstCase = 1000, 200
	type session struct {
		ticket  *admission.Ticket
		holding *admission.Holding
		holds   int64
	}
	random := rand.New(rand.NewPCG(1, 2))
	c := admission.New(admission.Config{Slots: 8, Queue: 8, SlotMemory: 1, Retained: 100, RetainedMemory: budget})
	var sessions []*session
	var peak int64
	for range 20_000 {
		i := random.IntN(len(sessions) + 1)
		if i == len(sessions) {
			sessions = append(sessions, new(session))
		}
		switch s := sessions[i]; {
		case random.IntN(20) == 0:
			if s.ticket != nil {
				s.ticket.Leave()
			}
			if s.holding != nil {
				s.holding.Release()
			}
			sessions = slices.Delete(sessions, i, i+1)
		case s.ticket == nil:
			s.ticket, _ = c.Enter(admission.Job{Memory: 1, Retain: s.holding == nil, Holding: s.holding, WorstCase: worstCase, MayWait: true})
		case granted(s.ticket):
			s.holding, s.holds = s.ticket.Keep(), 1+random.Int64N(worstCase)
			s.holding.Set(s.holds, 0, time.Time{})
			s.ticket.Leave()
			s.ticket = nil
		}
		var most int64
		for _, s := range sessions {
			if s.ticket != nil && granted(s.ticket) {
				most += worstCase
			} else {
				most += s.holds
			}
		}
		if peak = max(peak, most); most > budget || most != c.RetainedMemory() {
			t.Fatalf("they may hold %d, and are charged %d", most, c.RetainedMemory())
		}
	}
	if peak < budget*9/10 {
		t.Errorf("they never came near the budget: %d", peak)
	}
}

func TestNewSessionsLeaveRoomForOldOnesAndPlainJobs(t *testing.T) {
	c := admission.New(admission.Config{Slots: 4, Queue: 4, SlotMemory: 1, Retained: 100, RetainedMemory: 100})
	var last *admission.Holding
	count := 0
	for ; ; count++ {
		ticket, fault := c.Enter(admission.Job{Memory: 1, Retain: true, WorstCase: 20})
		if fault != nil {
			break
		}
		last = ticket.Keep()
		last.Set(4, 0, time.Time{})
		ticket.Leave()
	}
	if count != 19 {
		t.Errorf("the node took %d", count)
	}
	if step, fault := c.Enter(admission.Job{Memory: 1, Holding: last, WorstCase: 20}); fault != nil || !granted(step) || !granted(enter(t, c, 1)) {
		t.Errorf("a step or a plain job could not start: %v", fault)
	}
}

func TestEachOldTemplateIsChargedOnce(t *testing.T) {
	c := admission.New(admission.Config{Slots: 4, SlotMemory: 1, Retained: 4, RetainedMemory: 100})
	for _, origin := range []int64{1, 1, 2, 3} {
		ticket, _ := c.Enter(admission.Job{Memory: 1, Retain: true, WorstCase: 20})
		ticket.Keep().Set(1, 10, time.Unix(origin, 0))
		ticket.Leave()
	}
	if got := c.RetainedMemory(); got != 4+2*10 {
		t.Errorf("they are charged %d", got)
	}
}
