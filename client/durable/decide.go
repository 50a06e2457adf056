package durable

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// Verdict is what someone decides about a call that waits.
type Verdict string

// The verdicts on a call that waits for [Approval].
const (
	// Approve lets that one call run, with that very input.
	Approve Verdict = journal.Approve
	// Deny throws a tool error in the program, with the code DENIED and the decision's Reason.
	Deny Verdict = journal.Deny
)

// The verdicts on a call whose outcome is [Unknown].
const (
	// Succeed gives the program the decision's Value.
	Succeed Verdict = journal.Succeed
	// Fail throws a tool error in the program, with the decision's Reason.
	Fail Verdict = journal.Fail
	// Again runs the call once more, with the same idempotency key.
	Again Verdict = journal.Again
)

const maxBy, maxReason = 256, 4 << 10

// Decision ends a call's wait.
type Decision struct {
	Verdict Verdict
	// By names who decided. It is required, and recorded as it is given.
	By string
	// Reason is required for [Fail], and Value for [Succeed]. A fetch's value is a response, as [Call] describes it.
	Reason string
	Value  json.RawMessage
	// Time is set when the decision is stored.
	Time time.Time
}

// Decide records a decision on the calls with these numbers, and returns those calls. With no number, [Approve]
// and [Deny] take every call that waits for approval. If any call does not wait for this verdict, none is decided.
//
// Deciding runs nothing. A process that has the run acts on it within a lease; otherwise [Runner.Resume] does.
func (r *Runner) Decide(ctx context.Context, id string, decision Decision, calls ...int) ([]Call, error) {
	if fault := decision.check(len(calls)); fault != nil {
		return nil, fault
	}
	s, fault := r.find(ctx, id)
	if fault != nil {
		return nil, fault
	}
	if len(calls) == 0 {
		for _, c := range s.waiting() {
			if c.Reason == Approval {
				calls = append(calls, c.Number)
			}
		}
	}
	calls = slices.Compact(slices.Sorted(slices.Values(calls)))
	for done := false; !done && fault == nil; {
		var records []journal.Record
		if (s.isBeingWritten() || s.isLeased()) && s.journal.Torn() {
			fault = s.await(ctx) // its owner is in the middle of a commit
		} else if records, fault = s.decisionRecords(decision, calls); fault == nil {
			done, fault = s.append(ctx, records...)
		}
	}
	if fault != nil {
		return nil, fault
	}
	decided := make([]Call, len(calls))
	for i, number := range calls {
		decided[i] = newCall(s.Numbered[number-1], "")
	}
	return decided, nil
}

func (d Decision) check(calls int) *protocol.Fault {
	invalid := protocol.InvalidRequest.Faultf
	switch {
	case !slices.Contains([]Verdict{Approve, Deny, Succeed, Fail, Again}, d.Verdict):
		return invalid("%q is no verdict; use Approve, Deny, Succeed, Fail or Again", format.Clip(string(d.Verdict), 80))
	case strings.TrimSpace(d.By) == "" || len(d.By) > maxBy:
		return invalid("a decision must say who made it (By, --by), in at most %d bytes", maxBy)
	case len(d.Reason) > maxReason:
		return invalid("the reason is %d bytes, and may be at most %d", len(d.Reason), maxReason)
	case d.Verdict == Fail && d.Reason == "":
		return invalid("failing a call needs a Reason (--error), which is the error that the program is given")
	case d.Verdict == Succeed && !json.Valid(d.Value):
		return invalid(`the value is not JSON; write, for example, {"id": 7}, "text" with its quotes, or null`)
	case d.Verdict != Succeed && d.Value != nil:
		return invalid("only the verdict Succeed takes a Value; an approval cannot change a call's input")
	case len(d.Value) > message.DefaultBound:
		return protocol.PayloadTooLarge.Faultf("the value is %s, and a decision takes at most %s; give only what the program needs",
			format.Size(int64(len(d.Value))), format.Size(message.DefaultBound))
	case calls == 0 && d.Verdict.answers() == Unknown:
		return invalid("name the call whose outcome this is")
	}
	return nil
}

func (v Verdict) answers() Reason {
	if v == Approve || v == Deny {
		return Approval
	}
	return Unknown
}

func (s *stored) decisionRecords(d Decision, calls []int) (records []journal.Record, _ *protocol.Fault) {
	state, _ := s.state()
	if len(calls) == 0 {
		return nil, protocol.NotWaiting.Faultf("no call of run %s waits for approval; the run's state is %s", s.id, state)
	}
	if state == Interrupted && s.Release == nil {
		// This ends the lapsed lease, so that its owner cannot record another outcome.
		records = append(records, journal.Record{Release: &journal.Release{State: journal.Interrupted}})
	}
	waits := s.waits()
	for _, number := range calls {
		if number < 1 || number > len(s.Numbered) {
			return nil, protocol.NotWaiting.Faultf("run %s has no call %d; it has made %d", s.id, number, len(s.Numbered))
		}
		c := s.Numbered[number-1]
		if reason := waits(c); reason != d.Verdict.answers() {
			return nil, protocol.NotWaiting.Faultf("call %d of run %s %s; nothing was decided", number, s.id, whyNot(c, reason))
		}
		if c.Provider == journal.FetchProvider && d.Verdict == Succeed && !isResponse(d.Value) {
			return nil, protocol.InvalidRequest.Faultf(`call %d is a fetch, so its value is a response, such as {"status": 200, "body": "text"}`, number)
		}
		records = append(records, journal.Record{Decision: &journal.Decision{
			Call: c.ID, Verdict: string(d.Verdict), By: journal.Text(d.By), Time: time.Now().UTC(), Reason: journal.Text(d.Reason), Value: journal.Text(d.Value),
		}})
	}
	return records, nil
}

func isResponse(value []byte) bool {
	var response journal.HTTP
	return json.Unmarshal(value, &response) == nil && response.Status >= 200 && response.Status <= 999 && len(response.Headers)%2 == 0
}

func whyNot(c *journal.CallState, reason Reason) string {
	switch {
	case reason == Approval:
		return "has not run, and waits for approval: approve or deny it"
	case reason == Unknown:
		return "may have taken effect: resolve it with its value, with an error, or by ordering it again"
	case len(c.Decisions) > 0:
		last := c.Decisions[len(c.Decisions)-1]
		return fmt.Sprintf("has been decided already (%s, by %q at %s)", last.Verdict, last.By, last.Time.Format(time.RFC3339))
	}
	return "does not wait for a decision"
}
