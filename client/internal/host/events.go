package host

import (
	"sync"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/message"
)

// Event is something that happened in a job. Exactly one exported field is set.
type Event struct {
	Log            *message.Log
	Started, Ended *Entry

	delivered chan struct{}
}

// Events carries a job's events to the goroutine that shows them, so that a slow one
// cannot hold up the host. The node's bounds on console output and calls bound the queue.
// A nil *Events drops everything.
type Events struct {
	ready chan struct{}

	mu    sync.Mutex
	queue []Event
}

// NewEvents returns an empty queue.
func NewEvents() *Events { return &Events{ready: make(chan struct{}, 1)} }

// Deliver calls show with each event in order, until done is closed and none is left.
func (q *Events) Deliver(done <-chan struct{}, show func(Event)) {
	for over := false; !over; {
		select {
		case <-q.ready:
		case <-done:
			over = true
		}
		q.mu.Lock()
		batch := q.queue
		q.queue = nil
		q.mu.Unlock()
		for _, event := range batch {
			show(event)
			if event.delivered != nil {
				close(event.delivered)
			}
		}
	}
}

func (q *Events) logged(line message.Log) {
	if q != nil {
		q.add(Event{Log: new(line)})
	}
}

// started returns a channel that is closed once the event has been shown, or nil.
func (q *Events) started(entry Entry) <-chan struct{} {
	if q == nil {
		return nil
	}
	event := Event{Started: new(entry), delivered: make(chan struct{})}
	q.add(event)
	return event.delivered
}

func (q *Events) ended(entry Entry) {
	if q != nil {
		q.add(Event{Ended: new(entry)})
	}
}

func (q *Events) add(event Event) {
	q.mu.Lock()
	q.queue = append(q.queue, event)
	q.mu.Unlock()
	alarm.Wake(q.ready)
}
