package durable

import (
	"context"
	"iter"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/protocol"
)

// Watch yields every run, and then each again when its state or its waiting calls change, until ctx ends.
// It is how an application learns that a run is [Waiting], and finds the [Ready] and [Interrupted] ones to resume.
//
// It polls the store five times in a lease, and may miss a state that does not last. It deletes the runs that have expired.
// After yielding a failure of the store, it goes on.
func (r *Runner) Watch(ctx context.Context) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		w := watcher{runner: r}
		for {
			changed, fault := w.poll(ctx)
			for _, run := range changed {
				if ctx.Err() != nil || !yield(run, nil) {
					return
				}
			}
			if ctx.Err() != nil || fault != nil && !yield(Summary{}, fault) || alarm.Sleep(ctx, r.cfg.Lease/5) != nil {
				return
			}
		}
	}
}

// watcher reads a journal again only when that has grown, or time may have changed its state.
type watcher struct {
	runner *Runner
	runs   map[string]watched
}

type watched struct {
	Summary
	// mark is the store's number for the journal's length.
	mark int64
	// running is kept while a process has the run, so that only what is new is read.
	running *stored
	recheck time.Time
}

// poll returns the runs that are new or have changed.
func (w *watcher) poll(ctx context.Context) (changed []Summary, _ *protocol.Fault) {
	marks, err := w.runner.cfg.Store.List(ctx)
	if err != nil {
		return nil, protocol.StoreFailed.Faultf("cannot list the durable runs: %v", err).Wrapping(err)
	}
	if w.runs == nil {
		w.runs = map[string]watched{}
	}
	maps.DeleteFunc(w.runs, func(id string, _ watched) bool { _, listed := marks[id]; return !listed })
	for id, mark := range marks {
		before, known := w.runs[id]
		if known && before.mark == mark && before.running == nil && (before.recheck.IsZero() || time.Now().Before(before.recheck)) {
			continue
		}
		now, fault := w.read(ctx, id, before.running)
		if fault != nil {
			delete(w.runs, id)
			return changed, fault
		}
		now.mark = mark
		w.runs[id] = now
		// A run that is at rest both times, and has grown, has been somewhere else in between.
		if now.State != "" && (now.State != before.State || now.Waiting != before.Waiting || now.State != Running && now.Size != before.Size) {
			changed = append(changed, now.Summary)
		}
	}
	return changed, nil
}

func (w *watcher) read(ctx context.Context, id string, s *stored) (watched, *protocol.Fault) {
	var fault *protocol.Fault
	if s == nil || s.refresh(ctx) != nil {
		s, fault = w.runner.load(ctx, id)
	}
	switch {
	case fault != nil && isUnreadable(s, fault):
		return watched{Summary: Summary{ID: id, State: Unreadable, Size: s.journal.Size(), Fault: fault}}, nil
	case fault != nil || s.Run == nil:
		return watched{}, fault
	}
	run := watched{Summary: s.summary(), recheck: s.expires()}
	switch {
	case run.State == Waiting:
		run.recheck = s.waitEnd()
	case s.Release == nil && (run.State == Running || s.heard.Before(s.Renewed)):
		run.running = s
	}
	return run, nil
}

// sweepSometimes keeps a store that nobody lists from growing for ever. On average it looks at two runs for each that ends.
func (r *Runner) sweepSometimes(ctx context.Context) {
	const every, sample = 32, 64
	if rand.N(every) != 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	marks, _ := r.cfg.Store.List(ctx) // a failure only puts it off
	left := sample
	for id := range marks { // in random order
		if left--; left < 0 || ctx.Err() != nil {
			return
		}
		_, _ = r.load(ctx, id)
	}
}
