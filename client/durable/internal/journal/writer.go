package journal

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/protocol"
)

// Writer commits the records of the process that has the lease, on a goroutine of its own. Records
// that are added during one commit share the next. With none to write, it renews the lease.
type Writer struct {
	journal *Journal
	lease   time.Duration
	// ctx is for the store. It ends only when the owner will wait no longer.
	ctx    context.Context
	cancel context.CancelFunc

	wake, changed, stop, stopped chan struct{}

	mu      sync.Mutex
	pending []Record
	added   int
	status  Status
}

// Status is how far a [Writer] has come.
type Status struct {
	// Stored counts the records that are committed, and Size is the journal's.
	Stored int
	Size   int64
	// Renewed is when the last commit that succeeded was begun.
	Renewed time.Time
	// Decisions are those that others have committed since the last Status.
	Decisions []*Decision
	// Fault says why nothing more is committed. It is RUN_BUSY if the lease is lost.
	Fault *protocol.Fault
}

// NewWriter takes over a journal, whose last commit took the lease and was begun at the time renewed. It must be closed.
func NewWriter(ctx context.Context, j *Journal, lease time.Duration, renewed time.Time) *Writer {
	w := &Writer{
		journal: j, lease: lease, status: Status{Size: j.Size(), Renewed: renewed},
		wake: make(chan struct{}, 1), changed: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	w.ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go w.run()
	return w
}

// Add queues a record for the next commit, and returns what [Status.Stored] will be once it is stored.
func (w *Writer) Add(record Record) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, record)
	w.added++
	return w.added
}

// Flush has a commit made as soon as possible.
func (w *Writer) Flush() { alarm.Wake(w.wake) }

// Changed is signalled when the status has.
func (w *Writer) Changed() <-chan struct{} { return w.changed }

// Status returns the status.
func (w *Writer) Status() Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	status := w.status
	w.status.Decisions = nil
	return status
}

func (w *Writer) run() {
	defer close(w.stopped)
	heartbeat := time.NewTimer(w.lease / 4)
	defer heartbeat.Stop()
	for {
		select {
		case <-w.wake:
		case <-heartbeat.C:
		case <-w.stop:
			return
		}
		began := time.Now()
		if !w.commit() {
			return
		}
		heartbeat.Reset(w.lease/4 - time.Since(began)) // a lease counts from the start of a commit
	}
}

// commit stores what is pending, or sets the fault and leaves it pending.
func (w *Writer) commit() (ok bool) {
	defer alarm.Wake(w.changed)
	w.mu.Lock()
	records := slices.Clip(w.pending)
	w.mu.Unlock()
	for {
		began := time.Now()
		others, stored, fault := w.journal.Append(w.ctx, records)
		if stored {
			others = others[1:]
		}
		decisions, fault := w.readOthers(others, fault)

		w.mu.Lock()
		w.status.Decisions = append(w.status.Decisions, decisions...)
		w.status.Fault, w.status.Size = fault, w.journal.Size()
		if stored {
			w.pending = w.pending[len(records):]
			w.status.Stored += len(records)
			w.status.Renewed = began
		}
		w.mu.Unlock()
		if stored || fault != nil {
			return fault == nil
		}
	}
}

// readOthers returns the decisions in commits that are not ours. Anything else there ends our lease.
func (w *Writer) readOthers(commits []Commit, fault *protocol.Fault) (decisions []*Decision, _ *protocol.Fault) {
	lost := fault != nil && (fault.Code != protocol.StoreFailed || errors.Is(fault, ErrConflict))
	for _, commit := range commits {
		lost = lost || !commit.IsDecision()
		for _, record := range commit.Records {
			if record.Decision != nil {
				decisions = append(decisions, record.Decision)
			}
		}
	}
	if lost {
		return nil, protocol.RunBusy.Faultf("another process has taken over or deleted run %s while this one was stalled; resume it to learn its outcome", w.journal.id)
	}
	return decisions, fault
}

// Close commits what is pending, with one more try after a failure of the store. Once hurry is
// closed, or after such a failure, it waits only briefly.
func (w *Writer) Close(hurry <-chan struct{}) Status {
	const briefly = 3 * time.Second
	defer w.cancel()
	close(w.stop)
	limit := time.AfterFunc(briefly, func() {
		select {
		case <-hurry:
			w.cancel()
		case <-w.ctx.Done():
		}
	})
	defer limit.Stop()
	<-w.stopped
	if fault := w.status.Fault; fault != nil {
		if fault.Code == protocol.RunBusy {
			return w.Status()
		}
		defer time.AfterFunc(briefly, w.cancel).Stop()
	}
	w.commit()
	return w.Status()
}
