package client

import (
	"context"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// maxLoggedError bounds a call's error in the call log.
const maxLoggedError = 1 << 10

// host performs one job's calls, and keeps its logs and call log. Its methods
// run on the exchange's goroutine; each call has a goroutine of its own.
type host struct {
	providers []Provider
	transport http.RoundTripper
	onEvent   func(Event)

	client *Client
	// ctx is the parent of every handler's, and ends with the job.
	ctx    context.Context
	cancel context.CancelFunc
	bound  int
	tools  map[toolKey]*Tool

	result Result
	calls  map[int]*call // unanswered

	// finished is signalled when ended has calls in it.
	finished chan struct{}
	mu       sync.Mutex
	ended    []*call
}

// call is a tool call or fetch that the caller performs.
type call struct {
	id int
	// entry is its index in the call log.
	entry int
	began time.Time
	abort context.CancelFunc
	// reached says that its handler has been entered, so that it may have had effects.
	reached atomic.Bool

	// These are set before the call is added to host.ended.
	answer protocol.Message
	status protocol.CallStatus
	took   time.Duration
}

func (h *host) open(ctx context.Context, c *Client) {
	h.client, h.bound, h.finished = c, c.bound(), make(chan struct{}, 1)
	h.ctx, h.cancel = context.WithCancel(ctx)
}

// start takes the node's first message, and returns the job's message bound.
func (h *host) start(m *protocol.Message) int {
	if m.MaxMessage > 0 {
		h.bound = min(h.bound, m.MaxMessage)
	}
	h.ctx = underNodeSpan(h.ctx, m.Trace)
	return h.bound
}

// handle takes a message from the node. over says that the job has already ended.
func (h *host) handle(m *protocol.Message, over bool) {
	switch m.Kind {
	case protocol.KindLog:
		line := Log{Level: m.Level, Text: m.Text}
		h.result.Logs = append(h.result.Logs, line)
		if h.onEvent != nil {
			h.onEvent(Event{Log: new(line)})
		}
	case protocol.KindRecord:
		h.settle(h.enter(m), m.Status, time.Duration(m.Elapsed), m.Text)
	case protocol.KindAbort:
		if c := h.calls[m.ID]; c != nil && c.abort != nil {
			c.abort()
		}
	case protocol.KindCall, protocol.KindFetch:
		if entry := h.enter(m); over || h.ctx.Err() != nil {
			h.settle(entry, protocol.CallNotStarted, 0, "")
		} else {
			h.perform(m, entry)
		}
	}
}

// enter adds a call to the call log, and returns its index.
func (h *host) enter(m *protocol.Message) int {
	record := m.Record("")
	h.result.Calls = append(h.result.Calls, Call{Provider: record.Provider, Tool: record.Tool, Input: string(record.Value)})
	return len(h.result.Calls) - 1
}

func (h *host) settle(entry int, status protocol.CallStatus, took time.Duration, failure string) {
	logged := &h.result.Calls[entry]
	logged.Status, logged.Duration, logged.Error = status, took, format.Clip(failure, maxLoggedError)
	if h.onEvent != nil {
		h.onEvent(Event{CallEnded: new(*logged)})
	}
}

func (h *host) perform(m *protocol.Message, entry int) {
	if h.onEvent != nil {
		h.onEvent(Event{CallStarted: new(h.result.Calls[entry])})
	}
	c := &call{id: m.ID, entry: entry, began: time.Now()}
	if h.calls == nil {
		h.calls = map[int]*call{}
	}
	h.calls[c.id] = c
	ctx, work := h.ctx, h.fetch
	if m.Kind == protocol.KindFetch {
		ctx, c.abort = context.WithCancel(ctx)
	} else {
		work = h.resolve(m.Provider, m.Tool).run
	}
	go func() {
		growStack()
		// Deferred, so that even a handler that calls runtime.Goexit is answered.
		defer func() {
			if c.status == "" {
				c.fail(protocol.CallFailed, &protocol.CallError{Message: "the tool's handler exited without returning"})
			}
			if c.status != protocol.CallOK && ctx.Err() != nil {
				c.status = c.interrupted()
			}
			if c.took = time.Since(c.began); c.abort != nil {
				c.abort()
			}
			h.mu.Lock()
			h.ended = append(h.ended, c)
			h.mu.Unlock()
			select {
			case h.finished <- struct{}{}:
			default:
			}
		}()
		work(ctx, c, m)
	}()
}

// growStack has a new goroutine's stack grown once, while it is empty, rather
// than several times in the middle of decoding.
//
//go:noinline
func growStack() {
	var frame [10 << 10]byte
	runtime.KeepAlive(&frame)
}

func (c *call) fail(status protocol.CallStatus, failure *protocol.CallError) {
	c.status, c.answer = status, protocol.Message{Error: failure}
}

// interrupted is the status of a call that was cancelled.
func (c *call) interrupted() protocol.CallStatus {
	if c.reached.Load() {
		return protocol.CallUnknown
	}
	return protocol.CallNotStarted
}

// collect logs the calls that have ended, and returns their answers.
func (h *host) collect() []protocol.Message {
	h.mu.Lock()
	ended := h.ended
	h.ended = nil
	h.mu.Unlock()
	answers := make([]protocol.Message, 0, len(ended))
	for _, c := range ended {
		delete(h.calls, c.id)
		var failure string
		if c.answer.Error != nil {
			failure = c.answer.Error.Message
		}
		h.settle(c.entry, c.status, c.took, failure)
		// Once the job is cancelled, the program must not go on as if its tools had merely failed.
		if h.ctx.Err() == nil {
			c.answer.Kind, c.answer.ID = protocol.KindAnswer, c.id
			answers = append(answers, c.answer)
		}
	}
	return answers
}

// close cancels the calls still running, and completes the call log.
func (h *host) close() *Result {
	h.cancel()
	h.collect()
	unanswered := slices.SortedFunc(maps.Values(h.calls), func(a, b *call) int { return a.entry - b.entry })
	for _, c := range unanswered {
		h.settle(c.entry, c.interrupted(), time.Since(c.began), "")
	}
	return new(h.result)
}
