package worker

import (
	"cmp"
	"crypto/subtle"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/admission"
	"github.com/paddock/paddock/worker/internal/execution"
	"github.com/paddock/paddock/worker/internal/pool"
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
	// session says that it takes further programs.
	session bool
	holding *admission.Holding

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

// retain keeps an execution, on the capacity that its job's ticket has reserved.
func (n *Node) retain(e *execution.Execution, limits protocol.Limits, session bool, ticket *admission.Ticket) *retained {
	r := &retained{Execution: e, id: uuid.NewString(), limits: limits, session: session, holding: ticket.Keep()}
	n.executions.add(r, n.cfg.idleLimit(session))
	return r
}

// add makes an execution reachable.
func (t *executions) add(r *retained, idleLimit time.Duration) {
	t.mu.Lock()
	r.Retain(execution.Retention{
		Session: r.session, IdleLimit: idleLimit,
		OnIdle: func(f pool.Footprint) { r.holding.Set(cmp.Or(f.Own, worstCase(r.limits.Memory)), f.Shared, f.Origin) },
		OnClose: func() {
			r.holding.Release()
			t.markClosed(r)
		},
	})
	sub, err := t.nc.Subscribe(t.subjects.Execution(r.id), func(m *nats.Msg) { t.onRequest(m, r) })
	t.open[r] = sub
	draining := t.draining
	t.mu.Unlock()
	if err != nil || draining {
		r.Close(reasonShutdown)
	}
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
