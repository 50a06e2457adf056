package worker

import (
	"crypto/subtle"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/execution"
)

// closedLife is how long a closed execution still answers, so that callers learn at once, and why. At most maxRecent are kept.
const closedLife = 30 * time.Second

const reasonShutdown = "its node shut down"

// retained is an execution that callers can reach by its id.
type retained struct {
	*execution.Execution
	// id is a bearer secret.
	id string
	// limits are its first step's, and the defaults of the others.
	limits protocol.Limits

	mu sync.Mutex
	// releasedBy is the reply subject of the release that closed it, which may be sent again.
	releasedBy string
}

func (r *retained) is(id string) bool {
	return subtle.ConstantTimeCompare([]byte(id), []byte(r.id)) == 1
}

func (r *retained) release(reply string) *protocol.Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	wasOpen := r.Close("it was released")
	if wasOpen {
		r.releasedBy = reply
	}
	if r.releasedBy != reply {
		return execution.CauseOf(r.Lifetime())
	}
	return nil
}

// executions is the table of a node's retained executions, and owns the subscription of each.
// A closing execution calls back into the table, so none is closed while the lock is held.
type executions struct {
	nc        *nats.Conn
	subjects  protocol.Subjects
	onRequest func(*nats.Msg, *retained)

	mu       sync.Mutex
	open     map[*retained]*nats.Subscription
	closed   []closedExecution // oldest first
	draining bool
	// keep is how many closed executions still answer.
	keep int
}

type closedExecution struct {
	sub    *nats.Subscription
	forget *time.Timer
}

// retain makes an execution reachable, and returns its id. onClose is called when it closes.
func (t *executions) retain(e *execution.Execution, limits protocol.Limits, onClose func()) string {
	r := &retained{Execution: e, id: uuid.NewString(), limits: limits}
	t.mu.Lock()
	e.Retain(func() {
		onClose()
		t.markClosed(r)
	})
	sub, err := t.nc.Subscribe(t.subjects.Execution(r.id), func(m *nats.Msg) { t.onRequest(m, r) })
	t.open[r] = sub
	draining := t.draining
	t.mu.Unlock()
	if err != nil || draining {
		e.Close(reasonShutdown)
	}
	return r.id
}

func (t *executions) markClosed(r *retained) {
	t.mu.Lock()
	defer t.mu.Unlock()
	sub := t.open[r]
	delete(t.open, r)
	t.closed = append(t.closed, closedExecution{sub, time.AfterFunc(closedLife, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.forgetOldest(1 + slices.IndexFunc(t.closed, func(c closedExecution) bool { return c.sub == sub }))
	})})
	t.forgetOldest(len(t.closed) - t.keep)
}

// forgetOldest needs the lock.
func (t *executions) forgetOldest(count int) {
	for range count {
		t.closed[0].forget.Stop()
		_ = t.closed[0].sub.Unsubscribe() // it fails only on a closed connection
		t.closed[0] = closedExecution{}
		t.closed = t.closed[1:]
	}
}

func (t *executions) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open)
}

// drain closes each execution as soon as it is idle, and any that is retained later.
func (t *executions) drain() {
	t.mu.Lock()
	t.draining = true
	open := slices.Collect(maps.Keys(t.open))
	t.mu.Unlock()
	for _, r := range open {
		r.CloseWhenIdle(reasonShutdown)
	}
}

// close stops answering for the executions, which have all closed or are closing.
func (t *executions) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.keep = 0
	t.forgetOldest(len(t.closed))
}
