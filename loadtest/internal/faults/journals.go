package faults

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/protocol"
)

// auditJournals holds each run's journal against what its handlers did.
func (l *ledger) auditJournals(ctx context.Context, runner *durable.Runner) Account {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := Account{Requests: len(l.entries), Faults: map[string]int{}, Violations: []string{}}
	for request, e := range l.entries {
		a.countHandlers(request, e)
		run, err := runner.Inspect(ctx, runID(request))
		switch {
		case err != nil:
			a.violation(&a.NoOutcome, request, err)
		case run.State != durable.Succeeded && run.State != durable.Waiting:
			a.violation(&a.NoOutcome, request, fmt.Sprintf("the run is %s: %v", run.State, run.Fault))
		case e.disagreement(request, run) != "":
			a.violation(&a.Wrong, request, e.disagreement(request, run))
		case run.State == durable.Waiting:
			a.Unknown++
		default:
			a.OK++
		}
	}
	return a
}

// disagreement says how a run that has succeeded or waits differs from the ledger, if it does.
func (e entry) disagreement(request int, run *durable.Detail) string {
	sum := 0
	for step, times := range e.handled {
		sum += answer(request, step)
		var call durable.Call // calls are numbered as their steps are
		if step < len(run.History) {
			call = run.History[step]
		}
		if recorded := call.Status == protocol.CallOK; call.Reason != durable.Unknown && recorded != (times > 0) {
			return fmt.Sprintf("step %d was handled %d times, and the journal has it as %q", step, times, call.Status)
		}
	}
	inDoubt := slices.ContainsFunc(run.History, func(c durable.Call) bool { return c.Reason == durable.Unknown })
	switch {
	case e.stray > 0:
		return "its handler got another request's call"
	case run.State == durable.Waiting && !inDoubt:
		return "it waits, and no call is in doubt"
	case run.State == durable.Succeeded && (string(run.Value) != strconv.Itoa(sum) || len(run.History) != steps):
		return fmt.Sprintf("it gave %s after %d calls, and not %d after %d", run.Value, len(run.History), sum, steps)
	}
	return ""
}
