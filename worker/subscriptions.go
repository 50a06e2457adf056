package worker

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/protocol"
)

const (
	// idleSettle is the least time between joining and leaving a group.
	idleSettle = 10 * time.Millisecond
	// The connection's last error is looked at every refusalPoll, and refused subscriptions are tried again after refusalRetry.
	refusalPoll  = 250 * time.Millisecond
	refusalRetry = 2 * time.Second
)

// subscription is one that the node has or lacks as it chooses.
type subscription struct {
	nc             *nats.Conn
	subject, group string
	handler        nats.MsgHandler
	sub            *nats.Subscription
}

// set subscribes or unsubscribes. It fails only on a closed connection.
func (s *subscription) set(wanted bool) (err error) {
	switch {
	case wanted && s.sub == nil:
		if s.sub, err = s.nc.QueueSubscribe(s.subject, s.group, s.handler); err == nil && s.group == "" {
			_ = s.sub.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, 256<<20) // every job's packets share it
		}
	case !wanted && s.sub != nil && s.group == "":
		err, s.sub = s.sub.Unsubscribe(), nil
	case !wanted && s.sub != nil:
		// Offers already on their way are still answered. One that is lost is made again by its caller.
		err, s.sub = s.sub.Drain(), nil
	}
	return err
}

// subscriptions are a node's own, beside those of its retained executions. One goroutine changes them.
//
// A server can refuse one at any time: at the start, on a reconnect, or when it reloads its configuration. The
// node only borrows its connection, whose handlers are not its own, so it learns of that from the last error.
type subscriptions struct {
	nc                         *nats.Conn
	packets, status, run, idle subscription

	// seen is the last error that has been dealt with.
	seen    error
	refusal atomic.Pointer[error]
	// refused is the first subscription that was denied, and retryAt when to try again.
	refused *subscription
	retryAt time.Time
}

func (n *Node) newSubscriptions() *subscriptions {
	return &subscriptions{
		nc: n.nc, seen: n.nc.LastError(),
		packets: subscription{nc: n.nc, subject: n.subjects.Attempts(n.id) + "*", handler: n.onPacket},
		status:  subscription{nc: n.nc, subject: n.subjects.Status(), handler: n.onOffer},
		run:     subscription{nc: n.nc, subject: n.subjects.Run(), group: protocol.QueueGroup, handler: n.onOffer},
		idle:    subscription{nc: n.nc, subject: n.subjects.Idle(), group: protocol.QueueGroup, handler: n.onOffer},
	}
}

func (s *subscriptions) err() error {
	if refusal := s.refusal.Load(); refusal != nil {
		return *refusal
	}
	return nil
}

// newDenial returns the connection's last error, if that is a denied subscription which has not been seen.
func (s *subscriptions) newDenial() error {
	err := s.nc.LastError()
	isNew := !errors.Is(err, s.seen)
	s.seen = err
	if isNew && errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), "Subscription to") {
		return err
	}
	return nil
}

// tooMany holds until the next reconnect, since the server says nothing when it has room again.
func (s *subscriptions) tooMany() bool { return errors.Is(s.seen, nats.ErrMaxSubscriptionsExceeded) }

// renew subscribes afresh, to what matters most first, and notes any refusal. It fails only on a closed connection.
// Unless all is set, it keeps a working subscription to packets, so that jobs lose none.
func (s *subscriptions) renew(now time.Time, all bool) error {
	for _, sub := range []*subscription{&s.idle, &s.run, &s.status, &s.packets} {
		if all || sub != &s.packets || sub == s.refused {
			_ = sub.set(false)
		}
	}
	s.refused, s.retryAt = nil, now.Add(refusalRetry)
	var refusal error
	for _, sub := range []*subscription{&s.packets, &s.run, &s.status, &s.idle} {
		if s.refused == &s.packets && sub.group != "" {
			continue
		}
		if err := sub.set(true); err != nil {
			return fmt.Errorf("subscribing to %s: %w", sub.subject, err)
		}
		if s.nc.IsConnected() {
			_ = s.nc.FlushTimeout(time.Second) // a refusal that is late is found by the next poll
		}
		if denial := s.newDenial(); denial != nil && s.refused == nil {
			s.refused = sub
			refusal = fmt.Errorf("the NATS user may not act as a worker: %w; give it the worker's permissions in deploy/nats.conf", denial)
		}
	}
	if s.tooMany() {
		refusal = fmt.Errorf("NATS refuses the node's subscriptions: %w; allow four, and one for each retained execution, and restart the node", s.seen)
	}
	s.refusal.Store(&refusal)
	return nil
}

// poll renews the subscriptions if one may have been refused, or may now be allowed.
func (s *subscriptions) poll(now time.Time) {
	hadTooMany := s.tooMany()
	changed := s.newDenial() != nil || s.tooMany() != hadTooMany
	if changed || s.refused != nil && now.After(s.retryAt) {
		_ = s.renew(now, changed)
	}
}

// join sets the groups that the node is in. Without its packets, it could serve no job.
func (s *subscriptions) join(run, idle bool) {
	hears := s.refused != &s.packets
	_ = s.run.set(hears && run)
	if s.refused != &s.idle {
		_ = s.idle.set(hears && idle)
	}
}

func (s *subscriptions) close() {
	for _, sub := range []*subscription{&s.idle, &s.run, &s.status, &s.packets} {
		_ = sub.set(false)
	}
}

// listen subscribes to the node's subjects. The function that it returns waits
// for the node to have left its groups, which it does on draining, and unsubscribes.
func (n *Node) listen() (stop func(), err error) {
	s := n.subscriptions
	var keeper sync.WaitGroup
	stop = func() {
		keeper.Wait()
		s.close()
	}
	if err := s.renew(time.Now(), true); err != nil {
		return stop, err
	}
	if s.refused != nil && s.refused != &s.idle {
		return stop, s.err()
	}
	keeper.Go(n.keepSubscribed)
	return stop, nil
}

// keepSubscribed has the node in the run group while it can run jobs, and in the
// idle group while it also has a free slot. It returns once the node is draining.
func (n *Node) keepSubscribed() {
	s := n.subscriptions
	poll := time.NewTicker(refusalPoll)
	defer poll.Stop()
	for wasAble, wasAllowed := true, true; ; {
		draining, failure, refusal := n.draining.Err() != nil, n.pool.Err(), s.err()
		able, allowed := failure == nil, refusal == nil
		s.join(able && !draining, able && !draining && n.admission.HasFreeSlot())
		switch {
		case draining:
			return
		case wasAble && !able:
			n.cfg.Logger.Error("cannot start a child", "error", failure)
		case able && !wasAble:
			n.cfg.Logger.Info("children start again")
		}
		switch {
		case wasAllowed && !allowed:
			n.cfg.Logger.Warn("a subscription is refused", "error", refusal)
		case allowed && !wasAllowed:
			n.cfg.Logger.Info("subscriptions are allowed again")
		}
		wasAble, wasAllowed = able, allowed
		select {
		case <-n.admission.Changed():
			time.Sleep(idleSettle)
		case <-n.pool.Changed():
			time.Sleep(idleSettle)
		case now := <-poll.C:
			s.poll(now)
		case <-n.draining.Done():
		}
	}
}
