package worker

import (
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/protocol"
)

// idleSettle is the least time between joining and leaving a group.
const idleSettle = 10 * time.Millisecond

// group is the node's membership of a queue group.
type group struct {
	nc      *nats.Conn
	subject string
	handler nats.MsgHandler
	sub     *nats.Subscription
}

// set joins or leaves. It fails only on a closed connection.
func (g *group) set(member bool) (err error) {
	switch {
	case member && g.sub == nil:
		g.sub, err = g.nc.QueueSubscribe(g.subject, protocol.QueueGroup, g.handler)
	case !member && g.sub != nil:
		// Offers already on their way are still answered. One that is lost is made again by its caller.
		err = g.sub.Drain()
		g.sub = nil
	}
	return err
}

// keepMembership has the node in the run group while it can run jobs, and in the
// idle group while it also has a free slot. It returns once the node is draining.
func (n *Node) keepMembership(run, idle *group) {
	for wasAble := true; ; {
		draining, failure := n.draining.Err() != nil, n.pool.Err()
		able := failure == nil
		_ = run.set(able && !draining)
		_ = idle.set(able && !draining && n.admission.HasFreeSlot())
		switch {
		case draining:
			return
		case wasAble && !able:
			n.cfg.Logger.Error("cannot start a child", "error", failure)
		case able && !wasAble:
			n.cfg.Logger.Info("children start again")
		}
		wasAble = able
		select {
		case <-n.admission.Changed():
		case <-n.pool.Changed():
		case <-n.draining.Done():
			continue
		}
		time.Sleep(idleSettle)
	}
}
