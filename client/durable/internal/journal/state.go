package journal

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// The reasons for which a call waits.
const (
	ForApproval = "approval"
	InDoubt     = "unknown"
)

// State is what a journal's records add up to.
type State struct {
	// Run is nil if there is no such run.
	Run              *Run
	Created, Updated time.Time

	// Lease is the latest, and Renewed is when its owner last committed. Release is nil until it has ended.
	Lease   *Lease
	Renewed time.Time
	Release *Release
	// Origin, Ask and Policy add up those of every lease.
	Origin int64
	Ask    []string
	Policy bool

	// Sent has the calls that have ids, in their order. Numbered is the call log: it has the unsent ones too, and no random values.
	Sent, Numbered []*CallState
	Outcomes       []*Outcome
	Logs           []Log
	// Warned has the texts of those logs that are warnings from handlers. Each stands once.
	Warned map[string]bool
	// Idle says that the program has been seen to make no further call with these outcomes.
	Idle bool
	// Torn says that a commit which might have started calls has been lost, and that nobody has put them in doubt yet.
	Torn bool

	byID map[int]*CallState
}

// CallState is what has become of a call.
type CallState struct {
	Call
	// Number is its place in the call log, from 1, or zero for a random value.
	Number int
	// Starts counts the times that its handler may have run, since anyone last ordered it again.
	Starts int
	// Waits is the reason for which it waits, if it does.
	Waits string
	// Approved says that someone has ordered it to run. Verdict is set if someone has given its outcome instead.
	Approved  bool
	Verdict   *Decision
	Decisions []*Decision
	// DecidedAfterTear says that it was still waiting when the last commit was torn.
	DecidedAfterTear bool
	Outcome          *Outcome
}

// Call returns the call with this id, or nil.
func (s *State) Call(id int) *CallState { return s.byID[id] }

// ApplyCommits adds commits. After an error, the State is of no further use.
func (s *State) ApplyCommits(commits []Commit) error {
	for _, commit := range commits {
		for _, record := range commit.Records {
			if err := s.Apply(record); err != nil {
				return fmt.Errorf("commit %d %w", commit.Number, err)
			}
		}
		if s.Lease == nil {
			return fmt.Errorf("commit %d starts no run", commit.Number)
		}
		if s.Created.IsZero() {
			s.Created = commit.Time
		}
		s.Updated = commit.Time
		if !commit.IsDecision() {
			s.Renewed = commit.Time
		}
	}
	return nil
}

// IsDecision reports whether a commit only decides calls, which anyone may do while another has the lease.
func (c Commit) IsDecision() bool {
	return len(c.Records) > 0 && !slices.ContainsFunc(c.Records, func(r Record) bool { return r.Decision == nil && !r.Torn })
}

// Apply adds one record.
func (s *State) Apply(r Record) error {
	switch {
	case r.Torn:
		s.onTear()
	case (r.Run == nil) == (s.Run == nil):
		return errors.New("is not part of this run")
	case r.Run != nil:
		s.Run, s.Warned, s.byID = r.Run, map[string]bool{}, map[int]*CallState{}
	case r.Lease != nil:
		s.onLease(r.Lease)
	case r.Release != nil:
		s.abandon()
		s.Release, s.Idle = r.Release, s.Idle || r.Release.Idle
	case r.Checked:
		s.Torn = false
	case r.Log != nil:
		s.Logs = append(s.Logs, *r.Log)
	case r.Warning != "":
		s.Logs = append(s.Logs, Log{Level: "warn", Text: r.Warning})
		s.Warned[r.Warning] = true
	case r.Call != nil:
		return s.onCall(*r.Call)
	case r.Outcome != nil && r.Outcome.Call == 0:
		s.Outcomes, s.Idle = append(s.Outcomes, r.Outcome), false
	default:
		return s.onChange(r)
	}
	return nil
}

// onTear notes a lost commit. Only a process with the lease starts calls.
func (s *State) onTear() {
	s.Torn = s.Torn || s.Lease != nil && s.Release == nil
	for _, c := range s.Sent {
		c.DecidedAfterTear = false
	}
}

func (s *State) onLease(lease *Lease) {
	s.abandon()
	s.Lease, s.Release, s.Policy = lease, nil, s.Policy || lease.Policy
	s.Ask = append(s.Ask, lease.Ask...)
	if lease.Origin != 0 {
		s.Origin = lease.Origin
	}
}

// abandon puts in doubt the calls that were running when a lease ended, unless they can be repeated.
func (s *State) abandon() {
	for _, c := range s.Sent {
		if c.IsExposed() {
			c.Waits = InDoubt
		}
	}
}

func (s *State) onCall(call Call) error {
	c := &CallState{Call: call}
	if call.ID != 0 {
		if len(s.Sent) > 0 && call.ID <= s.Sent[len(s.Sent)-1].ID {
			return fmt.Errorf("has call %d out of order", call.ID)
		}
		s.Sent, s.byID[call.ID] = append(s.Sent, c), c
	}
	if call.Provider != "" {
		s.Numbered = append(s.Numbered, c)
		c.Number = len(s.Numbered)
	}
	return nil
}

// onChange adds a record about a call that has been made.
func (s *State) onChange(r Record) error {
	id := max(r.Ask, r.Doubt, r.Start, r.Unstart)
	if r.Decision != nil {
		id = r.Decision.Call
	} else if r.Outcome != nil {
		id = r.Outcome.Call
	}
	c := s.byID[id]
	switch {
	case c == nil:
		return errors.New("has a record about no call")
	case r.Decision != nil:
		c.decide(r.Decision, s.Torn)
	case c.Outcome != nil:
		return fmt.Errorf("changes call %d after its outcome", id)
	case r.Ask != 0:
		c.Waits = ForApproval
	case r.Doubt != 0:
		c.Waits, c.Starts = InDoubt, max(c.Starts, 1)
	case r.Start != 0:
		c.Starts++
	case r.Unstart != 0:
		c.Starts--
	default:
		c.Outcome, c.Waits, c.Verdict = r.Outcome, "", nil
		s.Outcomes, s.Idle = append(s.Outcomes, r.Outcome), false
	}
	return nil
}

func (c *CallState) decide(d *Decision, afterTear bool) {
	c.Decisions = append(c.Decisions, d)
	if c.Outcome != nil {
		return // the program withdrew the call at the same moment
	}
	c.Waits, c.DecidedAfterTear = "", afterTear
	if d.Verdict == Approve || d.Verdict == Again {
		c.Approved, c.Starts = true, 0
	} else {
		c.Verdict = d
	}
}

// IsExposed reports whether the call would be in doubt if the lease ended now.
func (c *CallState) IsExposed() bool {
	return c.Starts > 0 && c.Outcome == nil && c.Verdict == nil && !c.Repeatable
}

// IsDecided reports whether someone has ended the call's wait, and the run has yet to act on that.
func (c *CallState) IsDecided() bool {
	return c.Outcome == nil && c.Waits == "" && (c.Verdict != nil || c.Approved && c.Starts == 0)
}
