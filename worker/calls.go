package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/hop"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
)

// calls carries a job's tool calls and fetches to whoever performs them, a
// bounded number at a time, and their answers back to the child.
type calls struct {
	job *job

	waiting  []protocol.Message
	inFlight map[int]*flight
	// credit is the size of every call that is waiting or in flight.
	credit int

	// natives counts native fetches in flight, which report on fetched.
	natives  int
	fetched  chan protocol.Message
	fetchers sync.WaitGroup
	// large admits as many large response bodies at a time as fit the credit.
	large chan struct{}

	answers     []protocol.Message
	answerBytes int
}

type flight struct {
	size    int
	isFetch bool
	aborted bool

	// Only a native fetch has these.
	cancel context.CancelFunc
	record protocol.Message
	began  time.Time
}

func (c *calls) add(m protocol.Message) error {
	size := m.Size()
	if c.credit > 0 && c.credit+size > pipe.Credit {
		return errors.New("more calls than its credit allows")
	}
	c.credit += size
	c.waiting = append(c.waiting, m)
	return nil
}

// dispatch hands the child its answers, and starts the calls whose turn has come.
func (c *calls) dispatch() {
	x := c.job.x
	for len(c.answers) > 0 {
		batch := c.answers[:min(len(c.answers), protocol.MaxBatch)]
		c.job.write(&pipe.Frame{Messages: batch})
		clear(batch)
		c.answers, c.answerBytes = c.answers[len(batch):], 0
	}
	if failed := c.job.result != nil && c.job.result.Fault != nil; failed {
		return
	}
	for len(c.waiting) > 0 && len(c.inFlight) < x.node.cfg.MaxInFlight {
		m := c.waiting[0]
		f := &flight{size: m.Size(), isFetch: m.Kind == protocol.KindFetch}
		switch {
		case !f.isFetch || c.job.outbound != protocol.OutboundNative:
			x.send(m)
		case x.confirmed:
			c.fetchNatively(m, f)
		default:
			return // an attempt that the caller has not chosen must have no effects
		}
		if c.inFlight == nil {
			c.inFlight = map[int]*flight{}
		}
		c.inFlight[m.ID] = f
		c.waiting[0], c.waiting = protocol.Message{}, c.waiting[1:]
	}
}

// onlyAwaitCaller reports whether a call is open with the caller, and no native fetch runs.
func (c *calls) onlyAwaitCaller() bool { return c.natives == 0 && len(c.inFlight) > 0 }

func (c *calls) onAnswers(messages []protocol.Message) {
	for _, m := range messages {
		if f := c.inFlight[m.ID]; m.Kind == protocol.KindAnswer && f != nil && f.cancel == nil {
			if size := m.Size(); size > c.job.x.bound {
				m = protocol.Message{ID: m.ID, Error: &protocol.CallError{Message: protocol.TooLarge("the answer", size, c.job.x.bound).Message, TooLarge: true}}
			}
			c.answer(m, f.size)
		}
	}
}

func (c *calls) answer(m protocol.Message, callSize int) {
	delete(c.inFlight, m.ID)
	c.credit -= callSize
	m.Kind = protocol.KindAnswer
	c.answers = append(c.answers, m)
	c.answerBytes += m.Size()
}

func (c *calls) abort(id int) {
	// Ids only rise, so the queue is sorted.
	if i, found := slices.BinarySearchFunc(c.waiting, id, func(m protocol.Message, id int) int { return m.ID - id }); found {
		c.job.x.sendSoon(c.waiting[i].Record(protocol.CallNotStarted))
		c.answer(protocol.Message{ID: id, Error: &protocol.CallError{Message: "aborted"}}, c.waiting[i].Size())
		c.waiting = slices.Delete(c.waiting, i, i+1)
		return
	}
	f := c.inFlight[id]
	if f == nil || !f.isFetch || f.aborted {
		return
	}
	if f.aborted = true; f.cancel != nil {
		f.cancel()
	} else {
		c.job.x.send(protocol.Message{Kind: protocol.KindAbort, ID: id})
	}
}

func (c *calls) fetchNatively(m protocol.Message, f *flight) {
	x := c.job.x
	if c.fetched == nil {
		c.fetched, c.large = make(chan protocol.Message), make(chan struct{}, max(pipe.Credit/x.bound, 1))
	}
	ctx, cancel := context.WithCancel(x.ctx)
	f.cancel, f.record, f.began = cancel, m.Record(protocol.CallUnknown), time.Now()
	c.natives++
	c.fetchers.Go(func() {
		defer cancel()
		ctx, end := hop.StartSpan(ctx, x.node.telemetry.tracer, m.HTTP)
		isLarge := false
		answer := hop.Do(ctx, x.node.transport, &m, x.bound, hop.BeforeLargeBody(func() error {
			select {
			case c.large <- struct{}{}:
				isLarge = true
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}))
		end(&answer)
		c.fetched <- answer
		if isLarge {
			<-c.large
		}
	})
}

func (c *calls) onFetched(answer protocol.Message) {
	f := c.inFlight[answer.ID]
	switch {
	case answer.Error == nil:
		f.record.Status = protocol.CallOK
	case !f.aborted:
		f.record.Status, f.record.Text = protocol.CallFailed, format.Clip(answer.Error.Message, 256)
	}
	f.record.Elapsed = int64(time.Since(f.began))
	c.job.x.sendSoon(f.record)
	c.natives--
	c.answer(answer, f.size)
}

// abandon ends native fetches, and tells the caller of the calls that it has not heard of.
func (c *calls) abandon() {
	if c.natives > 0 {
		for f := range maps.Values(c.inFlight) {
			if f.cancel != nil {
				f.aborted = true
				f.cancel()
			}
		}
		for c.natives > 0 {
			c.onFetched(<-c.fetched)
		}
	}
	c.fetchers.Wait()
	for i := range c.waiting {
		c.job.x.sendSoon(c.waiting[i].Record(protocol.CallNotStarted))
	}
}
