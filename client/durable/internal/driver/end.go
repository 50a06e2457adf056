package driver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

const (
	// A write that is cut short is in doubt, so one in flight gets haltGrace to finish when the run is halted.
	// When the program has ended, it gets the wall timeout or drainLimit.
	haltGrace  = 2 * time.Second
	drainLimit = 5 * time.Minute
	// lastWords is how long a handler gets to return once its context has ended.
	lastWords = 500 * time.Millisecond
)

// HitLimit reports whether a fault might not come again under other limits.
func HitLimit(code protocol.Code) bool {
	return slices.Contains([]protocol.Code{protocol.Timeout, protocol.MemoryLimit, protocol.CallLimit, protocol.PayloadTooLarge}, code)
}

// judge halts the run unless its last job's result is the program's own.
func (d *driver) judge(result message.Result, a *attempt) {
	fault := result.Fault
	own := fault == nil || fault.Code == protocol.ProgramError
	switch {
	case own:
	case fault.Code == protocol.WorkerCrashed:
		d.halt(journal.Blocked, fault)
	case fault.Retryable() || errors.Is(fault, bridge.ErrClosed):
		d.halt(journal.Interrupted, fault)
	case fault.Code == protocol.Cancelled: // by an operator
		d.halt(journal.Failed, fault)
	case !a.started:
		d.halt(journal.Blocked, fault)
	}
	if a.live || d.halted != nil {
		return
	}
	switch divergence := a.onEnd(fault); {
	case divergence == nil:
		d.goLive(a)
	case own:
		d.halt(journal.Blocked, divergence)
	default: // this node's limits are lower than those under which the journal was written
		d.halt(journal.Blocked, fault)
	}
}

// conclude deals with the calls that are left, and says how the run stands.
func (d *driver) conclude(result message.Result) ending {
	fault := result.Fault
	unfinished := fault != nil && HitLimit(fault.Code) && result.FailedCall == 0
	d.finishing = true
	d.drain()
	if d.halted != nil {
		return *d.halted
	}
	for _, id := range slices.Sorted(maps.Keys(d.open)) {
		switch c := d.open[id]; {
		case unfinished && c.Waits != "":
			return ending{state: journal.Waiting, fault: Paused(d.State)}
		case !unfinished && c.Waits != journal.InDoubt && c.Starts == 0:
			d.settle(c, unperformed(c, "the program ended first"))
		}
	}
	switch {
	case d.anyInDoubt():
		return ending{state: journal.Waiting, fault: Paused(d.State)}
	case fault == nil:
		return ending{state: journal.Succeeded, value: result.Value}
	}
	if c := d.State.Call(result.FailedCall); c != nil && c.Outcome != nil && c.Outcome.Error != nil {
		fault.Call, fault.ToolCode = c.Number, c.Outcome.Error.Code
		if cause := d.panics[c.Number]; cause != nil {
			fault = fault.Wrapping(cause)
		}
	}
	return ending{state: journal.Failed, fault: fault}
}

// drain lets the writes in flight finish. A call that a person has approved runs even if the program has ended.
func (d *driver) drain() {
	wanted := func(c *call) bool { return d.halted == nil && c.Approved || c.phase == running && !c.readOnly }
	sift := func() (left int) {
		for _, c := range d.open {
			switch {
			case c.phase == held:
			case wanted(c):
				left++
			case c.phase == running:
				c.cancel()
			default:
				d.withdraw(c)
			}
		}
		return left
	}
	deadline := time.Now().Add(cmp.Or(d.State.Lease.Limits.WallTimeout, drainLimit))
	for hurried := false; sift() > 0 && time.Now().Before(deadline); {
		if d.halted != nil && !hurried {
			deadline, hurried = time.Now().Add(haltGrace), true
		}
		d.wait(deadline, nil)
	}
	if sift() == 0 {
		return
	}

	d.halt(journal.Interrupted, protocol.Timeout.Faultf("the program has ended, and its writes have not; resume the run to learn what waits"))
	for _, c := range d.open {
		if c.phase == running {
			c.cancel()
		}
	}
	for deadline = time.Now().Add(lastWords); sift() > 0 && time.Now().Before(deadline); {
		d.wait(deadline, nil)
	}
}

// Paused reports a run that waits.
func Paused(state *journal.State) *protocol.Fault {
	const shown = 5
	var names []string
	waiting := 0
	for _, c := range state.Numbered {
		if c.Waits == "" {
			continue
		}
		if waiting++; waiting <= shown {
			reason := "needs approval"
			if c.Waits == journal.InDoubt {
				reason = "may or may not have taken effect"
			}
			names = append(names, fmt.Sprintf("call %d (%s.%s) %s", c.Number, c.Provider, format.Clip(c.Tool, 80), reason))
		}
	}
	if waiting > shown {
		names = append(names, fmt.Sprintf("and %d more", waiting-shown))
	}
	return protocol.Paused.Faultf("run %s waits for a decision: %s", state.Run.ID, strings.Join(names, ", "))
}
