// Package host performs one job's calls, and keeps its logs and its call log. A durable
// run keeps those in its journal instead, and uses only [Call.Perform].
//
// A Host belongs to the goroutine that keeps the job alive, so its methods run no
// code of the application's. Calls have goroutines of their own, and events are queued.
package host

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// maxLoggedError bounds a call's error in the call log.
const maxLoggedError = 1 << 10

// Performer performs a call, and returns what the program is to be given. It runs
// whatever can have an effect through [Call.Act].
type Performer func(context.Context, *Call) Outcome

// Outcome is a [Performer]'s answer, with what the call log adds to it.
type Outcome struct {
	Answer     message.Answer
	HTTPStatus int
	Panic      *message.Panic
}

// Unanswered is the outcome of a call until its performer returns. It stands if that calls runtime.Goexit.
var Unanswered = Outcome{Answer: message.Answer{Error: &protocol.CallError{Message: "the tool's handler exited without returning"}}}

// Entry is an entry of the call log.
type Entry struct {
	message.Record
	// Number is its place in the log, from 1.
	Number int
	Panic  *message.Panic
}

// Peer is the caller's side of a job, as the goroutine that keeps the job alive sees it. No method may block.
type Peer interface {
	// Receive takes a message from the node. over says that the job's result came with it.
	Receive(m message.Message, over bool)
	// Finished is signalled when Collect has something to do.
	Finished() <-chan struct{}
	// Collect returns the answers to send.
	Collect() []message.Answer
}

// Host is the [Peer] of a job that is not durable.
type Host struct {
	perform Performer
	events  *Events
	// ctx is the parent of every call's, and ends with the job.
	ctx    context.Context
	cancel context.CancelFunc

	logs    []message.Log
	warned  map[string]bool
	entries []Entry
	// open has the unanswered calls, and failed the numbers of those answered with an error, both by id.
	open   map[int]*Call
	failed map[int]int
	// expected has the numbers of the native fetches that the node has announced and not recorded, by id.
	expected map[int]int

	// finished is signalled when ended has calls in it.
	finished chan struct{}
	mu       sync.Mutex
	ended    []*Call
}

// New returns a host whose calls run under ctx. events may be nil.
func New(ctx context.Context, perform Performer, events *Events) *Host {
	h := &Host{perform: perform, events: events, warned: map[string]bool{}, open: map[int]*Call{}, failed: map[int]int{}, expected: map[int]int{}, finished: make(chan struct{}, 1)}
	h.ctx, h.cancel = context.WithCancel(ctx)
	return h
}

// Receive implements [Peer].
func (h *Host) Receive(m message.Message, over bool) {
	switch m := m.(type) {
	case message.Log:
		h.logs = append(h.logs, m)
		h.events.logged(m)
	case message.Pending:
		m.Status = protocol.CallUnknown // until its record comes
		h.expected[m.ID] = h.enter(message.Record(m)).Number
	case message.Record:
		h.record(m)
	case message.Abort:
		// The fetch is still answered.
		if c := h.open[m.ID]; c != nil && c.abort != nil {
			c.abort()
		}
	case message.Call:
		if over || h.ctx.Err() != nil {
			h.record(m.Record(protocol.CallNotStarted))
		} else {
			h.call(m)
		}
	}
}

// record logs a call that is not to be performed here.
func (h *Host) record(record message.Record) {
	number, ok := h.expected[record.ID]
	if !ok {
		h.settle(h.enter(record))
		return
	}
	delete(h.expected, record.ID)
	if record.Error != "" {
		h.failed[record.ID] = number
	}
	h.settle(Entry{Record: record, Number: number})
}

func (h *Host) call(request message.Call) {
	entry := h.enter(request.Record(""))
	c := &Call{Call: request, Number: entry.Number, ctx: h.ctx, began: time.Now()}
	if request.HTTP != nil {
		c.ctx, c.abort = context.WithCancel(h.ctx)
	}
	h.open[c.ID] = c
	go h.run(c, h.events.started(entry))
}

// run is a call's goroutine. Any OnEvent has seen the start of a call before it is performed.
func (h *Host) run(c *Call, announced <-chan struct{}) {
	growStack()
	outcome := Unanswered
	began := time.Now()
	defer func() {
		c.finish(outcome, time.Since(began))
		h.mu.Lock()
		h.ended = append(h.ended, c)
		h.mu.Unlock()
		alarm.Wake(h.finished)
	}()
	if announced != nil {
		select {
		case <-announced:
			began = time.Now()
		case <-c.ctx.Done():
			outcome.Answer.Error = &protocol.CallError{Message: c.ctx.Err().Error()}
			return
		}
	}
	outcome = h.perform(context.WithValue(c.ctx, callKey{}, c), c)
}

// growStack has a new goroutine's stack grown once, while it is empty, rather
// than several times in the middle of decoding.
//
//go:noinline
func growStack() {
	var frame [10 << 10]byte
	runtime.KeepAlive(&frame)
}

// Finished implements [Peer].
func (h *Host) Finished() <-chan struct{} { return h.finished }

// Collect logs the calls that have ended, and returns their answers.
func (h *Host) Collect() []message.Answer {
	if len(h.open) > 1 {
		runtime.Gosched() // answers that are nearly ready can share a packet
	}
	h.mu.Lock()
	ended := h.ended
	h.ended = nil
	h.mu.Unlock()
	answers := make([]message.Answer, 0, len(ended))
	for _, c := range ended {
		delete(h.open, c.ID)
		entry, answer := h.entries[c.Number-1], c.outcome.Answer
		entry.Status, entry.Elapsed, entry.HTTPStatus, entry.Panic = c.status, c.took, c.outcome.HTTPStatus, c.outcome.Panic
		if answer.Error != nil {
			entry.Error, entry.ErrorCode = answer.Error.Message, answer.Error.Code
			h.failed[c.ID] = c.Number
		}
		h.settle(entry)
		h.logWarnings(c)
		answer.ID = c.ID
		answers = append(answers, answer)
	}
	// Once the job is cancelled, the program must not go on as if its tools had merely failed.
	if h.ctx.Err() != nil {
		return nil
	}
	return answers
}

// FailedCall returns the entry of the call with this id, if it was answered with an error.
func (h *Host) FailedCall(id int) (Entry, bool) {
	number, ok := h.failed[id]
	if !ok {
		return Entry{}, false
	}
	return h.entries[number-1], true
}

// Close cancels the calls still running, and returns the logs and the completed call log.
func (h *Host) Close() ([]message.Log, []Entry) {
	h.cancel()
	h.Collect()
	for _, c := range slices.SortedFunc(maps.Values(h.open), func(a, b *Call) int { return a.Number - b.Number }) {
		entry := h.entries[c.Number-1]
		entry.Status, entry.Elapsed = c.settle(Unanswered), time.Since(c.began)
		h.settle(entry)
		h.logWarnings(c)
	}
	for _, number := range slices.Sorted(maps.Values(h.expected)) {
		h.settle(h.entries[number-1])
	}
	return h.logs, h.entries
}

func (h *Host) logWarnings(c *Call) {
	for _, text := range c.Warnings() {
		if !h.warned[text] {
			h.warned[text] = true
			h.Receive(message.Log{Level: "warn", Text: text}, false)
		}
	}
}

func (h *Host) enter(record message.Record) Entry {
	entry := Entry{Record: record, Number: len(h.entries) + 1}
	h.entries = append(h.entries, entry)
	return entry
}

func (h *Host) settle(entry Entry) {
	entry.Error = format.Clip(entry.Error, maxLoggedError)
	h.entries[entry.Number-1] = entry
	h.events.ended(entry)
}
