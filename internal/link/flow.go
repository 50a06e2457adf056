package link

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxPushed bounds what all links of a connection have pushed, except for messages of up to alwaysPushed bytes.
	maxPushed    = 128 << 10
	alwaysPushed = 1 << 10

	// maxWindow is what all transfers to a connection share. NATS drops one that has 64 MiB waiting.
	maxWindow = 4 << 20
	// minWindow is where the window for one peer starts.
	minWindow = 16 << 10
	// A fragment below usualFragment wastes bytes on its envelope. Only a crowd of transfers goes below it, to fit crowdWindow.
	maxFragment   = 256 << 10
	usualFragment = 8 << 10
	minFragment   = 1 << 10
	crowdWindow   = 128 << 10

	// queueDelay is how long transfers may make other packets wait. With under emptyQueue of that, the window doubles.
	queueDelay = 50 * time.Millisecond
	emptyQueue = 10 * time.Millisecond
	// maxRoundTrip keeps pings and heartbeats in time, even if a path was first measured behind the queues of others.
	maxRoundTrip = time.Second

	// What is known of a path is dropped after pathLife, once it has no transfer. Above maxPaths, that is done for all.
	pathLife = 30 * time.Second
	maxPaths = 1024
)

// Flow paces all links of one NATS connection. The zero value is ready, and it is safe for concurrent use.
type Flow struct {
	pushed atomic.Int64

	mu        sync.Mutex
	paths     map[string]*path
	transfers int
}

// path is what has been learnt of the network from one peer. Its window follows
// the delay, since NATS gives no other sign of a queue before it drops the connection.
type path struct {
	born      time.Time
	transfers int
	window    int
	// base is the shortest round trip seen, and delivered counts bytes.
	base      time.Duration
	delivered int
}

func (f *Flow) mayPush(size int) bool { return f.pushed.Load()+int64(size) <= maxPushed }

// transfer is one incoming value's share in a flow.
type transfer struct {
	flow      *Flow
	path      *path
	roundTrip time.Duration
}

func (f *Flow) begin(peer string, now time.Time) *transfer {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.paths == nil {
		f.paths = map[string]*path{}
	}
	if len(f.paths) > maxPaths {
		maps.DeleteFunc(f.paths, func(_ string, p *path) bool { return p.transfers == 0 })
	}
	p := f.paths[peer]
	if p == nil || p.transfers == 0 && now.Sub(p.born) > pathLife {
		p = &path{born: now, window: minWindow}
		f.paths[peer] = p
	}
	p.transfers++
	f.transfers++
	return &transfer{flow: f, path: p, roundTrip: p.base}
}

func (t *transfer) end() {
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	t.path.transfers--
	t.flow.transfers--
}

// mark is a path's state when a fragment was wanted.
type mark struct {
	at        time.Time
	delivered int
}

// allowance returns how many bytes the transfer may have on their way, and in fragments of which size.
// It may always have one fragment, so that no transfer waits for another.
func (t *transfer) allowance(now time.Time) (window, fragment int, _ mark) {
	f, p := t.flow, t.path
	f.mu.Lock()
	defer f.mu.Unlock()
	window = min(p.window/p.transfers, maxWindow/f.transfers)
	least := min(max(crowdWindow/f.transfers, minFragment), usualFragment)
	return window, min(max(window/4, least), maxFragment), mark{now, p.delivered}
}

func (t *transfer) onDelivered(size int, wanted mark, now time.Time) {
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	p := t.path
	t.roundTrip = max(now.Sub(wanted.at), time.Microsecond)
	if p.base == 0 || t.roundTrip < p.base {
		p.base = t.roundTrip
	}
	p.delivered += size
	// This much came in one round trip, which gives the rate, and so the window that would have the delay that is allowed.
	came, allowed := p.delivered-wanted.delivered, min(p.base+queueDelay, maxRoundTrip)
	fitting := int(min(float64(came)*allowed.Seconds()/t.roundTrip.Seconds(), 2*float64(came)))
	switch {
	case t.roundTrip > allowed:
		p.window = min(p.window, fitting)
	case t.roundTrip < p.base+emptyQueue:
		p.window = max(p.window, 2*came)
	default:
		p.window = max(p.window, fitting)
	}
	p.window = min(max(p.window, minWindow), maxWindow)
}

// onLoss starts afresh, since NATS loses packets when a connection moves, perhaps to a server far away.
func (t *transfer) onLoss() {
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	t.path.window, t.path.base = minWindow, 0
}
