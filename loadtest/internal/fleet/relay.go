package fleet

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Relay is a slow link to a broker. It counts what it carries, and can be cut.
type Relay struct {
	// URL is where a client connects.
	URL string

	listener           net.Listener
	carried, connected atomic.Int64
	mu                 sync.Mutex
	conns              []net.Conn
}

// NewRelay returns a relay that carries this many bytes a second in each direction of each
// connection, or with zero as many as it can. It must be closed.
func (b *Broker) NewRelay(rate int) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{URL: "nats://" + listener.Addr().String(), listener: listener}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", strings.TrimPrefix(b.URL, "nats://"))
			if err != nil {
				_ = near.Close()
				continue
			}
			r.connected.Add(1)
			r.mu.Lock()
			r.conns = append(r.conns, near, far)
			r.mu.Unlock()
			go r.carry(near, far, rate)
			go r.carry(far, near, rate)
		}
	}()
	return r, nil
}

func (r *Relay) carry(from, to net.Conn, rate int) {
	defer to.Close()
	buffer := make([]byte, 256<<10)
	if rate > 0 {
		buffer = buffer[:min(max(rate/100, 1), len(buffer))]
	}
	// free is when the link has sent all that it was given. The slack makes up for sleeps that run long.
	const slack = 2 * time.Millisecond
	for free := time.Now(); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if rate > 0 {
			free = time.Now().Add(max(time.Until(free), -slack) + time.Duration(n)*time.Second/time.Duration(rate))
			time.Sleep(time.Until(free))
		}
		r.carried.Add(int64(n))
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// Carried is the bytes so far, in both directions together.
func (r *Relay) Carried() int { return int(r.carried.Load()) }

// Connections counts those made so far. More than one for each client means that it has reconnected.
func (r *Relay) Connections() int { return int(r.connected.Load()) }

// Cut drops the connections, with all that is on its way.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.conns = nil
}

// Close is [Relay.Cut] for good.
func (r *Relay) Close() {
	_ = r.listener.Close()
	r.Cut()
}
