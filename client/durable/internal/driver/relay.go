package driver

import (
	"sync"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/message"
)

// relay passes messages between a job's goroutine and the driver, and makes neither wait.
// It is a host.Peer. The node's bounds on calls and console output bound what it holds.
type relay struct {
	// news is for the driver, and finished for the job.
	news, finished chan struct{}

	mu       sync.Mutex
	messages []message.Message
	answers  []message.Answer
	// over says that no more calls should start. result is set once the job's goroutine has ended.
	over   bool
	result *message.Result
}

func newRelay() *relay { return &relay{news: make(chan struct{}, 1), finished: make(chan struct{}, 1)} }

func (r *relay) Receive(m message.Message, over bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages, r.over = append(r.messages, m), r.over || over
	alarm.Wake(r.news)
}

func (r *relay) Finished() <-chan struct{} { return r.finished }

func (r *relay) Collect() []message.Answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	answers := r.answers
	r.answers = nil
	return answers
}

func (r *relay) end(result message.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.over, r.result = true, &result
	alarm.Wake(r.news)
}

func (r *relay) send(answers []message.Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers = append(r.answers, answers...)
	alarm.Wake(r.finished)
}

func (r *relay) take() (messages []message.Message, over bool, result *message.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	messages, r.messages = r.messages, nil
	return messages, r.over, r.result
}
