package admission_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/paddock/paddock/worker/internal/admission"
)

func enter(t *testing.T, c *admission.Controller, slots int) *admission.Ticket {
	t.Helper()
	ticket, fault := c.Enter(admission.Job{Memory: int64(slots), MayWait: true})
	if fault != nil {
		t.Fatal(fault)
	}
	return ticket
}

func granted(t *admission.Ticket) bool {
	select {
	case <-t.Granted():
		return true
	default:
		return false
	}
}

func TestSmallJobsPassALargeOneUntilOnlyTheyAreInItsWay(t *testing.T) {
	c := admission.New(admission.Config{Slots: 4, Queue: 8, SlotMemory: 1})
	earlier := enter(t, c, 2)
	large, passer := enter(t, c, 4), enter(t, c, 1)
	if granted(large) || !granted(passer) || !c.HasFreeSlot() {
		t.Fatal("a small job waits beside free slots")
	}
	earlier.Leave()
	late := enter(t, c, 1)
	if granted(late) || c.HasFreeSlot() {
		t.Fatal("a small job passed one whose turn had come")
	}
	passer.Leave()
	if !granted(large) || granted(late) {
		t.Fatal("the large job did not start next")
	}
}

func TestAJobThatCanPassNeedsNoPlaceInTheQueue(t *testing.T) {
	c := admission.New(admission.Config{Slots: 2, Queue: 1, SlotMemory: 1})
	enter(t, c, 1)
	enter(t, c, 2)
	if ticket, fault := c.Enter(admission.Job{Memory: 1}); fault != nil || !granted(ticket) {
		t.Errorf("got %v", fault)
	}
}

func TestNoJobStarvesAndSlotsAreNeverOversold(t *testing.T) {
	const slots, longest, queue = 8, 5, 6
	type job struct {
		ticket              *admission.Ticket
		slots, left, waited int
	}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		c := admission.New(admission.Config{Slots: slots, Queue: queue, SlotMemory: 1})
		var jobs []*job
		for range 1000 {
			for range 4 {
				j := &job{slots: 1, left: 1 + random.IntN(longest)}
				if random.IntN(20) == 0 {
					j.slots += random.IntN(slots)
				}
				if j.ticket, _ = c.Enter(admission.Job{Memory: int64(j.slots), MayWait: true}); j.ticket != nil {
					jobs = append(jobs, j)
				}
			}
			busy := 0
			for _, j := range jobs {
				if granted(j.ticket) {
					busy += j.slots
					j.left--
				} else {
					j.waited++
				}
				// Each job ahead of it waits for those before it, and then for those that passed it.
				if j.waited > queue*2*longest {
					t.Fatalf("seed %d: a job of %d slots starves", seed, j.slots)
				}
			}
			if counted, _ := c.Load(); busy > slots || busy != counted {
				t.Fatalf("seed %d: %d slots are in use, and %d are counted", seed, busy, counted)
			}
			jobs = slices.DeleteFunc(jobs, func(j *job) bool {
				if j.left == 0 {
					j.ticket.Leave()
				}
				return j.left == 0
			})
		}
	}
}

func TestCapacityToRetainOutlivesItsTicketOnlyIfKept(t *testing.T) {
	c := admission.New(admission.Config{Slots: 4, Retained: 1, SlotMemory: 1})
	retaining := admission.Job{Memory: 1, Retain: true}
	first, _ := c.Enter(retaining)
	release := first.Keep().Release
	first.Leave()
	if _, fault := c.Enter(retaining); fault == nil {
		t.Fatal("two executions fit a capacity of one")
	}
	release()
	for range 2 {
		ticket, fault := c.Enter(retaining)
		if fault != nil {
			t.Fatal(fault)
		}
		ticket.Leave()
	}
}
