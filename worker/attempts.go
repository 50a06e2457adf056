package worker

import (
	"sync"

	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/admission"
)

const (
	// spareAttempts is how many attempts a node keeps open beyond its slots and queue:
	// for requests being authorised, waiting invocations, and results not yet acknowledged.
	spareAttempts = 8192
	// spareBytes is what those may hold, beyond one request for each slot and place in the queue.
	spareBytes = 64 << 20
)

// attempts is the table of a node's open attempts, which bounds their number and their memory.
type attempts struct {
	maxOpen  int
	maxBytes int64

	mu        sync.RWMutex
	bySubject map[string]*openAttempt
	// byReply recognises an offer that is repeated.
	byReply map[string]*attempt
	// bytes is the size of requests that have not started, and of results that are not acknowledged and have no reservation.
	bytes int64
	// givenUp has the reply subjects of attempts whose callers fell silent, by the attempt's subject.
	givenUp recent[string]
	// batch counts the attempts opened since the last wait.
	batch *sync.WaitGroup
	shut  bool
}

type openAttempt struct {
	*attempt
	bytes int
	batch *sync.WaitGroup
}

// newAttempts takes the size of the largest request that comes in one packet.
func newAttempts(cfg Config, maxWhole int) *attempts {
	jobs := cfg.Slots + cfg.Queue
	return &attempts{
		maxOpen: jobs + spareAttempts, maxBytes: int64(jobs)*int64(maxWhole) + spareBytes,
		bySubject: map[string]*openAttempt{}, byReply: map[string]*attempt{}, batch: new(sync.WaitGroup),
	}
}

// isRepeat reports whether an attempt is already answering on this reply subject.
func (t *attempts) isRepeat(reply string) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byReply[reply] != nil
}

// open adds an attempt whose request has this size, or says why the node cannot take it.
func (t *attempts) open(a *attempt, bytes int) *protocol.Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.shut:
		return admission.ErrDraining
	case len(t.bySubject) >= t.maxOpen || t.bytes > t.maxBytes:
		return protocol.QueueOverflow.Faultf("the node has too many requests open; try again later").
			WithOperator("add nodes")
	}
	t.bySubject[a.subject], t.byReply[a.reply] = &openAttempt{a, bytes, t.batch}, a
	t.bytes += int64(bytes)
	t.batch.Add(1)
	return nil
}

// hold sets how many bytes an attempt counts for.
func (t *attempts) hold(a *attempt, bytes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := t.bySubject[a.subject]
	t.bytes += int64(bytes - entry.bytes)
	entry.bytes = bytes
}

// allowRepeat lets the caller offer the same request to this node again.
func (t *attempts) allowRepeat(a *attempt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byReply[a.reply] == a {
		delete(t.byReply, a.reply)
	}
}

// giveUp remembers an attempt's caller, so that it can be told if it returns.
func (t *attempts) giveUp(a *attempt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.givenUp.add(a.subject, a.reply)
}

func (t *attempts) close(a *attempt) {
	t.allowRepeat(a)
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := t.bySubject[a.subject]
	delete(t.bySubject, a.subject)
	t.bytes -= int64(entry.bytes)
	entry.batch.Done()
}

// find returns the open attempt on a subject, or else the reply subject of one that was given up.
func (t *attempts) find(subject string) (open *attempt, givenUpReply string) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if reply, ok := t.givenUp.get(subject); ok {
		return nil, reply
	}
	if entry := t.bySubject[subject]; entry != nil {
		return entry.attempt, ""
	}
	return nil, ""
}

// shutOut has open refuse from now on.
func (t *attempts) shutOut() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.shut = true
}

// wait waits for the attempts that are open now.
func (t *attempts) wait() {
	t.mu.Lock()
	batch := t.batch
	t.batch = new(sync.WaitGroup)
	t.mu.Unlock()
	batch.Wait()
}
