package drive

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/stats"
	"github.com/paddock/paddock/loadtest/internal/target"
)

// Step is one load and what it cost.
type Step struct {
	Rate        float64 `json:"rate,omitempty"`
	Concurrency int     `json:"concurrency"`
	Tally
	// CPU is all that was used, over the right results alone.
	CPU         target.Usage `json:"cpuMsPerRun"`
	Memory      target.Usage `json:"memoryMiB"`
	MemoryExact bool         `json:"memoryExact"`
}

// Steps is a sweep.
type Steps []Step

// Sweep carries out timed plans in turn. It stops at the first with a wrong result, and returns the steps so far.
func Sweep(ctx context.Context, t *target.Target, plans []Plan, job Job) (Steps, error) {
	var steps Steps
	first := 0
	for _, plan := range plans {
		step := Step{Rate: plan.Rate, Concurrency: plan.Concurrency}
		// Reading memory stalls a process, so it is done once, late in the step.
		var sampling sync.WaitGroup
		sampling.Go(func() {
			if alarm.Sleep(ctx, plan.Duration*9/10) == nil {
				step.Memory, step.MemoryExact = t.Memory()
			}
		})
		plan.First = first
		before := t.CPU()
		tally, err := Run(ctx, plan, job)
		sampling.Wait()
		if err != nil {
			return steps, err
		}
		step.Tally, step.CPU = tally, t.CPU().Since(before, stats.Ratio(1000, float64(tally.OK)))
		steps, first = append(steps, step), first+tally.Arrivals
		if err := tally.WrongResults(); err != nil {
			return steps, err
		}
		if tally.OK == 0 {
			return steps, errors.Join(fmt.Errorf("no run succeeded at %s", plan), tally.Flawless())
		}
	}
	return steps, nil
}

// Tables lays out latency, and then cost.
func (steps Steps) Tables() []report.Table {
	latency, cost := report.Table{Title: "Latency of right results (ms)"}, report.Table{Title: "CPU per right result (ms), and proportional memory (MiB)"}
	latency.Add("Load", "Runs/s", "p50", "p90", "p99", "p99.9", "Max", "OK", "Wrong", "Dropped", "Faults")
	cost.Add("Load", "CPU: node", "children", "broker", "caller", "all", "Memory: node", "children", "broker", "caller")
	for _, s := range steps {
		load, l := Plan{Rate: s.Rate, Concurrency: s.Concurrency}, s.Latency
		latency.Add(load, s.PerSecond, l.P50, l.P90, l.P99, l.P999, l.Max, s.OK, s.Wrong, s.Dropped, report.Counts(s.Faults))
		if s.Rate > 0 {
			latency.Notes = append(latency.Notes, fmt.Sprintf("At %s, latency includes the generator's own lateness: p50 %s, p99 %s.",
				load, report.Number(s.Lag.P50), report.Number(s.Lag.P99)))
		}
		cells := []any{load, s.CPU.Node, s.CPU.Children, s.CPU.Broker, s.CPU.Caller, s.CPU.Total(), s.Memory.Node, s.Memory.Children, s.Memory.Broker, s.Memory.Caller}
		if s.Memory.Node == 0 { // the fleet runs elsewhere
			cost.Rows[0], cells = []string{"Load", "CPU: caller", "Memory: caller"}, []any{load, s.CPU.Caller, s.Memory.Caller}
		}
		cost.Add(cells...)
		if !s.MemoryExact {
			cost.Notes = []string{target.InexactMemory}
		}
	}
	if !proc.Available() {
		return []report.Table{latency}
	}
	return []report.Table{latency, cost}
}

// Chart plots latency against load.
func (steps Steps) Chart(title string) report.Chart {
	chart := report.Chart{Title: title, XLabel: "runs at once", Series: []string{"p50", "p90", "p99"}}
	for _, s := range steps {
		point := report.Point{X: float64(s.Concurrency), Ms: []float64{s.Latency.P50, s.Latency.P90, s.Latency.P99}}
		if s.Rate > 0 {
			chart.XLabel, point.X = "arrivals a second", s.Rate
		}
		if s.OK < s.Arrivals {
			point.Note = report.Number(100*float64(s.Arrivals-s.OK)/float64(s.Arrivals)) + "% failed"
		}
		if s.OK > 0 {
			chart.Points = append(chart.Points, point)
		}
	}
	return chart
}
