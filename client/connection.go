package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client/internal/dispatch"
	"github.com/paddock/paddock/internal/link"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// connection is a client's use of its NATS connection: one inbox, which it shares out among requests.
type connection struct {
	nc         *nats.Conn
	subjects   protocol.Subjects
	maxMessage int
	// inbox is the stem of every request's reply subject.
	inbox string
	sub   *nats.Subscription
	fleet dispatch.Fleet
	flow  link.Flow
	// changed is when the connection last went down or came back.
	changed atomic.Pointer[time.Time]

	// closed tells requests to end, and inUse counts those that have yet to.
	closed    chan struct{}
	inUse     sync.WaitGroup
	closeOnce sync.Once

	mu        sync.RWMutex
	mailboxes map[string]*mailbox // by subject
	opened    uint64
}

// mailbox is one request's reply subject, and the messages that have come there.
type mailbox struct {
	subject  string
	messages chan *nats.Msg
}

// A job's packets are sent again if its mailbox is full. The answers of a whole fleet are not.
const (
	jobMailbox   = 256
	fleetMailbox = 1 << 14
)

func connect(nc *nats.Conn, cfg Config) (_ *connection, err error) {
	c := &connection{nc: nc, maxMessage: cmp.Or(cfg.MaxMessage, message.MaxBound), closed: make(chan struct{}), mailboxes: map[string]*mailbox{}}
	if c.subjects, err = protocol.NewSubjects(cfg.Prefix); err != nil {
		return nil, err
	}
	if c.inbox, err = c.subjects.NewInbox(cmp.Or(cfg.Inbox, userName(nc))); err != nil && cfg.Inbox == "" {
		c.inbox, err = c.subjects.NewInbox("anonymous")
	}
	if err != nil {
		return nil, err
	}
	if c.sub, err = nc.Subscribe(c.inbox+"*", c.route); err != nil {
		return nil, fmt.Errorf("subscribing to the client's inbox: %w", err)
	}
	// Every job's packets share this subscription.
	_ = c.sub.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, 256<<20)
	if nc.IsConnected() {
		// The server tells an account's lower max_payload only after the handshake, and closes a connection that exceeds it.
		_ = nc.FlushTimeout(time.Second)
	}
	c.changed.Store(new(time.Time))
	go c.watch(nc.StatusChanged(nats.CONNECTED, nats.RECONNECTING))
	return c, nil
}

// userName is the name under which a connection logged in, if it did so with a password.
func userName(nc *nats.Conn) string {
	if nc.Opts.User != "" {
		return nc.Opts.User
	}
	for _, server := range append([]string{nc.Opts.Url}, nc.Opts.Servers...) {
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		if u, err := url.Parse(server); err == nil {
			// A lone name in a URL is a token, which must never reach a subject.
			if _, hasPassword := u.User.Password(); hasPassword {
				return u.User.Username()
			}
		}
	}
	return ""
}

func (c *connection) watch(changes chan nats.Status) {
	defer c.nc.RemoveStatusListener(changes)
	for {
		select {
		case _, open := <-changes:
			if !open {
				return
			}
			c.changed.Store(new(time.Now()))
		case <-c.closed:
			return
		}
	}
}

func (c *connection) state() dispatch.Connection {
	state := dispatch.Connection{Connected: c.nc.IsConnected(), Closed: c.nc.IsClosed(), Changed: *c.changed.Load()}
	if err := c.nc.LastError(); errors.Is(err, nats.ErrPermissionViolation) {
		state.Denied = err
	}
	return state
}

// maxPacket is the largest message that this client can send and receive in one packet.
func (c *connection) maxPacket() int { return protocol.MessageBound(c.maxMessage, c.nc.MaxPayload()) }

// jobBound is the largest message of a job that a node has started.
func (c *connection) jobBound(started message.Started) int {
	if started.MaxFragmented > 0 {
		return min(c.maxMessage, started.MaxFragmented)
	}
	if started.MaxMessage > 0 {
		return min(c.maxPacket(), started.MaxMessage)
	}
	return c.maxPacket()
}

// openMailbox gives a request a reply subject. The request must close it, and must end promptly once c.closed is.
func (c *connection) openMailbox(size int) (*mailbox, *protocol.Fault) {
	box := &mailbox{messages: make(chan *nats.Msg, size)}
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.closed:
		return nil, errClosed()
	default:
	}
	c.opened++
	box.subject = c.inbox + strconv.FormatUint(c.opened, 36)
	c.mailboxes[box.subject] = box
	c.inUse.Add(1)
	return box, nil
}

func (c *connection) closeMailbox(box *mailbox) {
	defer c.inUse.Done()
	c.mu.Lock()
	delete(c.mailboxes, box.subject)
	c.mu.Unlock()
	for range len(box.messages) {
		c.dismiss((<-box.messages).Reply)
	}
}

// route runs in the subscription's callback, so it must not block.
func (c *connection) route(m *nats.Msg) {
	c.mu.RLock()
	box := c.mailboxes[m.Subject]
	c.mu.RUnlock()
	if box == nil {
		c.dismiss(m.Reply) // an attempt at a job that is over
		return
	}
	select {
	case box.messages <- m:
	default:
	}
}

// dismiss tells a node to drop an attempt. If this is lost, the attempt's next heartbeat prompts another.
func (c *connection) dismiss(attempt string) {
	_ = c.tell(attempt, protocol.Encode(nil, &protocol.Packet{Notice: protocol.NoticeClose}))
}

// tell publishes a packet to an attempt. Whatever matters is sent again until acknowledged.
func (c *connection) tell(attempt string, packet []byte) error {
	if !c.subjects.IsAttempt(attempt) || !c.nc.IsConnected() {
		return nil
	}
	return c.nc.Publish(attempt, packet)
}

// close ends every request, and returns once their nodes have been told. A process often exits next.
func (c *connection) close() {
	c.closeOnce.Do(func() {
		c.mu.Lock()
		close(c.closed)
		c.mu.Unlock()
		c.inUse.Wait()
		_ = c.sub.Unsubscribe() // it fails only on a closed connection
		if c.nc.IsConnected() {
			_ = c.nc.FlushTimeout(cancelWait)
		}
	})
}
