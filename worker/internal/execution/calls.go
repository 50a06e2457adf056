package execution

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/paddock/paddock/internal/hop"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/transit"
)

// calls carries a step's tool calls and fetches to whoever performs them, a
// bounded number at a time, and gathers their answers for the child.
type calls struct {
	caller      Caller
	maxInFlight int
	// native performs the fetches, or is nil if the caller does.
	native *fetcher
	// script is set in a durable run.
	script *script

	waiting  []waitingCall
	inFlight flights
	// credit is the size of every call that is waiting or in flight.
	credit int

	answers     []message.Answer
	answerBytes int
}

type waitingCall struct {
	message.Call
	// reservation holds a large call.
	reservation *transit.Reservation
}

func newCalls(cfg *Config, spec Step, nativeFetch bool) *calls {
	c := &calls{caller: spec.Caller, maxInFlight: cfg.MaxInFlight}
	if spec.Durable != nil {
		c.script = new(script)
	}
	if nativeFetch {
		c.native = newFetcher(cfg, spec.RunID, spec.Caller.MaxMessage())
	}
	return c
}

// add takes a call and, unless it fails, its reservation.
func (c *calls) add(call message.Call, reservation *transit.Reservation) error {
	size := call.Size()
	if c.credit > 0 && c.credit+size > pipe.Credit {
		return errors.New("more calls than its credit allows")
	}
	c.credit += size
	if c.script != nil {
		c.sendAtOnce(call, reservation)
		return nil
	}
	// A call that waits for answers, or for a web server, must not keep others from its room. The job's credit covers it.
	if c.inFlight.len()+len(c.waiting) >= c.maxInFlight || call.HTTP != nil && c.native != nil && size <= pipe.Credit {
		reservation.Release()
		reservation = nil
	}
	c.waiting = append(c.waiting, waitingCall{call, reservation})
	return nil
}

// start starts the calls whose turn has come. ctx carries the span of any native fetch.
func (c *calls) start(ctx context.Context) {
	for len(c.waiting) > 0 && c.inFlight.len() < c.maxInFlight {
		call, reservation := c.waiting[0].Call, c.waiting[0].reservation
		switch {
		case call.HTTP == nil || c.native == nil:
			c.caller.SendLarge(call, reservation)
		case c.caller.Confirmed():
			c.caller.Send(c.native.start(ctx, call, reservation))
		default:
			return // an attempt that the caller has not chosen must have no effects
		}
		c.inFlight.add(call)
		c.waiting[0] = waitingCall{}
		c.waiting = c.waiting[1:]
	}
}

// onlyAwaitCaller reports whether some call is open, and none but the caller is needed for any.
func (c *calls) onlyAwaitCaller() bool {
	return !c.native.busy() && c.inFlight.len()+len(c.waiting) > 0
}

func (c *calls) onAnswers(answers []message.Answer) {
	if c.script != nil {
		c.script.add(answers)
		return
	}
	for _, answer := range answers {
		f := c.inFlight.get(answer.ID)
		if f == nil || f.isFetch && c.native != nil {
			continue
		}
		if size, bound := answer.Size(), c.caller.MaxMessage(); size > bound {
			answer = message.Answer{ID: answer.ID, Error: &protocol.CallError{Message: protocol.TooLarge("the answer", size, bound).Message, TooLarge: true}}
		}
		c.settle(answer, f.size)
	}
}

// fetched delivers the outcomes of native fetches, for onFetched.
func (c *calls) fetched() <-chan hop.Outcome {
	if c.native == nil {
		return nil
	}
	return c.native.outcomes
}

func (c *calls) onFetched(outcome hop.Outcome) {
	c.caller.SendSoon(c.native.finish(outcome))
	c.settle(outcome.Answer, c.inFlight.get(outcome.Answer.ID).size)
}

func (c *calls) settle(answer message.Answer, callSize int) {
	c.inFlight.remove(answer.ID)
	c.credit -= callSize
	c.answers = append(c.answers, answer)
	c.answerBytes += answer.Size()
}

// backlog is the size of the answers that the child has not been given.
func (c *calls) backlog() int {
	if c.script != nil {
		return c.script.size
	}
	return c.answerBytes
}

func (c *calls) takeAnswers() []message.Answer {
	if c.script != nil {
		c.followScript()
	}
	answers := c.answers
	c.answers, c.answerBytes = nil, 0
	return answers
}

func (c *calls) abort(id int) {
	// Ids only rise, so the queue is sorted.
	if i, found := slices.BinarySearchFunc(c.waiting, id, func(call waitingCall, id int) int { return cmp.Compare(call.ID, id) }); found {
		c.caller.SendSoon(c.waiting[i].Record(protocol.CallNotStarted))
		c.settle(message.Answer{ID: id, Error: &protocol.CallError{Message: "aborted"}}, c.waiting[i].Size())
		c.waiting[i].reservation.Release()
		c.waiting = slices.Delete(c.waiting, i, i+1)
		return
	}
	f := c.inFlight.get(id)
	if f == nil || !f.isFetch || f.aborted {
		return
	}
	f.aborted = true
	if c.native != nil {
		c.native.abort(id)
	} else {
		c.caller.Send(message.Abort{ID: id})
	}
}

// abandon ends native fetches, and tells the caller of the calls that it has not heard of.
func (c *calls) abandon() {
	if c.native.busy() {
		c.native.abortAll()
	}
	for c.native.busy() {
		c.onFetched(<-c.fetched())
	}
	c.native.releaseFinished()
	for _, call := range c.waiting {
		call.reservation.Release()
		c.caller.SendSoon(call.Record(protocol.CallNotStarted))
	}
}
