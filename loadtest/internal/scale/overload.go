package scale

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/paddock/paddock/loadtest/internal/drive"
	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/stats"
	"github.com/paddock/paddock/loadtest/internal/target"
	"github.com/paddock/paddock/loadtest/internal/workload"
)

// overloadRounds is how often overload and peak take turns, so that a drift in the machine's speed falls on both.
const overloadRounds = 7

type overloadResult struct {
	// Steps are the closed loops that find the peak, and then twice its rate and the better loop in turn.
	Steps drive.Steps `json:"steps"`
	// Peak, Kept and FaultMs are medians over the rounds.
	Peak    float64 `json:"peakPerSecond"`
	Kept    float64 `json:"kept"`
	FaultMs float64 `json:"faultMs"`
}

func overload(ctx context.Context, cfg Config) (result, error) {
	t, err := target.Start(ctx, cfg.Spec)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	job, slots := workload.Trivial().On(t.Client), t.Status[0].Slots
	closed := func(n int) drive.Plan {
		return drive.Plan{Concurrency: n, Duration: cfg.Duration, Progress: cfg.Progress}
	}
	var r overloadResult
	if r.Steps, err = drive.Sweep(ctx, t, []drive.Plan{closed(min(2*runtime.GOMAXPROCS(0), slots)), closed(slots)}, job); err != nil {
		return nil, err
	}
	before := slices.MaxFunc(r.Steps, func(a, b drive.Step) int { return cmp.Compare(a.PerSecond, b.PerSecond) })
	var peaks, kept, faultMs []float64
	for range overloadRounds {
		if before.PerSecond == 0 { // a plan would take that rate for a closed loop
			return nil, fmt.Errorf("no run ended within %s, so there is no peak to double; raise --duration", cfg.Duration)
		}
		twice := drive.Plan{Rate: 2 * before.PerSecond, Concurrency: 10_000, Duration: cfg.Duration, Progress: cfg.Progress}
		steps, err := drive.Sweep(ctx, t, []drive.Plan{twice, closed(before.Concurrency)}, job)
		if err != nil {
			return nil, err
		}
		over, after := steps[0], steps[1]
		peak := (before.PerSecond + after.PerSecond) / 2
		peaks, kept, faultMs = append(peaks, peak), append(kept, over.PerSecond/peak), append(faultMs, over.FaultLatency.P50)
		r.Steps, before = append(r.Steps, steps...), after
	}
	r.Peak, r.Kept, r.FaultMs = stats.Median(peaks), stats.Median(kept), stats.Median(faultMs)
	return r, nil
}

func (r overloadResult) table() report.Table {
	t := r.Steps.Tables()[0]
	t.Title = "Twice a node's capacity (latency in ms)"
	t.Notes = append(t.Notes,
		fmt.Sprintf("A fault takes %s ms at the median.", report.Number(r.FaultMs)),
		fmt.Sprintf("The node keeps %.0f%% of its peak of %s a second.", 100*r.Kept, report.Number(r.Peak)))
	return t
}
