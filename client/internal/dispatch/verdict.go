package dispatch

import (
	"time"

	"github.com/paddock/paddock/protocol"
)

// verdict returns the fault that ends the search, or nil while there is hope.
func (d *Dispatch) verdict(now time.Time, conn Connection) *protocol.Fault {
	quiet, home := now.Sub(d.lastAnswer), d.request.Subject
	switch {
	case d.fleetIsFull(now):
		return d.refusals.last
	case conn.Closed:
		return protocol.NoWorkers.Faultf("the NATS connection is closed")
	case !conn.Connected && quiet >= protocol.Silence:
		return protocol.NoWorkers.Faultf("the NATS server has been unreachable for %s", protocol.Silence).
			WithOperator("check that the NATS server runs")
	case d.request.Pinned && d.tooOld != nil && d.tooOld.Code != protocol.NoWorkers:
		return d.tooOld
	case quiet < d.patience() || now.Before(d.noVerdictBefore):
		return nil
	case d.request.Pinned && d.request.Session:
		return protocol.ExecutionNotFound.Faultf("no node holds this session, so its variables are gone: it has expired or been released, " +
			"or its node has stopped; nothing ran, so start a new session")
	case d.request.Pinned:
		return protocol.ExecutionNotFound.Faultf("no node holds this execution: it is unknown, released or expired; " +
			"running its program again creates a new one, and repeats that program's calls")
	case d.tooOld != nil && d.handedBack == d.tooOld:
		return d.tooOld
	case d.state == Absent:
		return d.noWorkers("no node listens on %s", home).
			WithOperator("start one with `paddock worker`, or check --prefix and `paddock status`")
	case conn.Denied != nil:
		return d.noWorkers("no node answered on %s, and the server said: %v", home, conn.Denied).
			WithOperator("check the NATS user and --inbox")
	}
	return d.noWorkers("no node answered on %s within %s", home, noAnswer).
		WithOperator("check that one runs")
}

// patience is how long the current state may last without an answer.
func (d *Dispatch) patience() time.Duration {
	switch {
	case d.state != Absent:
		return noAnswer
	case d.request.Pinned:
		return noExecution
	}
	return noNodes
}

func (d *Dispatch) noWorkers(format string, args ...any) *protocol.Fault {
	fault := protocol.NoWorkers.Faultf(format, args...)
	if d.handedBack != nil {
		fault.Message += " (one handed the job back: " + d.handedBack.Message + ")"
	}
	return fault
}

// searchedEnough reports whether this search alone has shown the fleet to be full.
func (d *Dispatch) searchedEnough(now time.Time) bool {
	enough := maxRefusals
	if d.request.need().large {
		enough = maxLargeRefusals
	}
	return d.refusals.count >= enough || d.refusals.count > 0 && now.Sub(d.refusals.first) >= fullPatience
}

func (d *Dispatch) fleetIsFull(now time.Time) bool {
	if d.searchedEnough(now) {
		return true
	}
	confirmed := d.refusals.count >= maxOverloadRefusals || d.refusals.count > 0 && d.fleet.noneIdle(now)
	return confirmed && d.fleet.isFull(d.request.need(), now)
}
