package durable

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/protocol"
)

// stored is a run as far as its journal has been read.
type stored struct {
	journal.State
	id      string
	journal *journal.Journal
	// heard is when the lease was last seen to be renewed, by this process's own clock.
	heard time.Time
	// grew is when a large commit was last seen to be under way, and unfinished its size then.
	grew       time.Time
	unfinished int
}

// load reads a run, which need not exist. It deletes one that has expired.
// Even with a fault, the run's journal has the version that was read.
func (r *Runner) load(ctx context.Context, id string) (*stored, *protocol.Fault) {
	for {
		s := &stored{id: id, journal: journal.Open(r.cfg.Store, id)}
		if fault := checkID(id); fault != nil {
			return s, fault
		}
		if fault := s.refresh(ctx); fault != nil {
			return s, fault
		}
		if expires := s.expires(); expires.IsZero() || time.Now().Before(expires) {
			return s, nil
		}
		if err := r.cfg.Store.Delete(ctx, id, s.journal.Version()); err != nil && !errors.Is(err, ErrConflict) {
			return s, nil // it is still there, and still true
		}
	}
}

// find is load, for a run that must exist.
func (r *Runner) find(ctx context.Context, id string) (*stored, *protocol.Fault) {
	s, fault := r.load(ctx, id)
	if fault == nil && s.Run == nil {
		fault = notFound(id)
	}
	return s, fault
}

func notFound(id string) *protocol.Fault {
	return protocol.RunNotFound.Faultf("the store has no run %s; check the id, and note that finished runs expire", id).
		WithOperator("check that this is the right store (--store)")
}

// refresh reads what is new.
func (s *stored) refresh(ctx context.Context) *protocol.Fault {
	commits, fault := s.journal.Read(ctx)
	return s.apply(ctx, commits, fault)
}

// append stores records, unless another process has written first. Either way it catches up.
func (s *stored) append(ctx context.Context, records ...journal.Record) (done bool, _ *protocol.Fault) {
	commits, done, fault := s.journal.Append(ctx, records)
	return done, s.apply(ctx, commits, fault)
}

func (s *stored) apply(ctx context.Context, commits []journal.Commit, fault *protocol.Fault) *protocol.Fault {
	switch {
	case fault != nil && ctx.Err() != nil:
		return bridge.CancelledBy(ctx)
	case fault != nil && errors.Is(fault, ErrConflict):
		return protocol.RunNotFound.Faultf("run %s has just been deleted", s.id)
	case fault != nil:
		return fault
	}
	if err := s.ApplyCommits(commits); err != nil {
		return journal.Corrupt(s.id, err)
	}
	if slices.ContainsFunc(commits, func(c journal.Commit) bool { return !c.IsDecision() }) {
		s.heard = time.Now()
	}
	if s.Run != nil && s.Run.ID != s.id {
		return protocol.InvalidRequest.Faultf("the journal under the id %s is that of run %q: it was copied, or the file system ignores case; use another id", s.id, s.Run.ID)
	}
	return nil
}

// await reads again after a moment, for a run that another process is writing.
func (s *stored) await(ctx context.Context) *protocol.Fault {
	if alarm.Sleep(ctx, 50*time.Millisecond) != nil {
		return protocol.RunBusy.Faultf("another process has run %s, and the caller gave up waiting: %v", s.id, context.Cause(ctx)).Wrapping(ctx.Err())
	}
	return s.refresh(ctx)
}

// leaseEnd is when the lease lapses unless it is renewed. The second measure is for an owner whose clock is ahead.
func (s *stored) leaseEnd() time.Time {
	if s.heard.Before(s.Renewed) {
		return s.heard.Add(s.Lease.Duration)
	}
	return s.Renewed.Add(s.Lease.Duration)
}

// isBeingWritten reports whether the journal ends in a large commit that has grown, or was finished, within the lease.
// On a slow link that takes longer than a lease, and its writer can renew only afterwards.
func (s *stored) isBeingWritten() bool {
	if size := s.journal.Unfinished(); size != s.unfinished && max(size, s.unfinished) >= minPart {
		s.grew, s.unfinished = time.Now(), size
	}
	return s.Release == nil && time.Since(s.grew) < s.Lease.Duration
}

// isLeased reports whether some process has the run.
func (s *stored) isLeased() bool { return s.Release == nil && time.Now().Before(s.leaseEnd()) }

// waitEnd is when a run that waits is given up, or zero.
func (s *stored) waitEnd() time.Time {
	if s.Release == nil || s.Release.State != journal.Waiting || s.Run.MaxWait == 0 || s.anyDecided() {
		return time.Time{}
	}
	return s.Renewed.Add(s.Run.MaxWait)
}

// expires is when the run is deleted unless something changes, or zero.
func (s *stored) expires() time.Time {
	switch {
	case s.Release == nil || s.Run.Retention == 0:
	case s.Release.State == journal.Succeeded || s.Release.State == journal.Failed:
		return s.Renewed.Add(s.Run.Retention)
	case !s.waitEnd().IsZero():
		return s.waitEnd().Add(s.Run.Retention)
	}
	return time.Time{}
}

func (s *stored) anyDecided() bool {
	return slices.ContainsFunc(s.Sent, (*journal.CallState).IsDecided)
}

// state says how a run that exists stands now, and why it has not succeeded.
func (s *stored) state() (State, *protocol.Fault) {
	switch {
	case s.isLeased():
		return Running, nil
	case s.Release == nil:
		return Interrupted, nil
	case s.Release.State != journal.Waiting:
		return State(s.Release.State), s.Release.Fault.Protocol()
	case s.anyDecided():
		return Ready, nil
	case !s.waitEnd().IsZero() && time.Now().After(s.waitEnd()):
		return Failed, protocol.Timeout.Faultf("run %s waited for a decision for more than %s; the call log says what took effect", s.id, s.Run.MaxWait).
			WithOperator("decide sooner, or raise MaxWait (--max-wait)")
	}
	return Waiting, nil
}
