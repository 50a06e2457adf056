// Package drive generates load and tallies what comes of it, in memory that
// does not grow with the number of runs.
package drive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/stats"
	"github.com/paddock/paddock/protocol"
)

// patience is when a job's context ends. Every fault is due long before.
const patience = time.Minute

// Job does one run and checks it. An error that is no *protocol.Fault is a wrong result.
type Job func(ctx context.Context, seed int) error

// Plan describes a load. It ends after Duration or Runs, whichever is set.
type Plan struct {
	// Rate is arrivals a second, whatever becomes of earlier ones. Zero means a
	// closed loop, in which each of Concurrency lanes waits for its last run.
	Rate float64
	// Concurrency bounds the runs outstanding. An arrival beyond it is dropped, and counted.
	Concurrency int
	Duration    time.Duration
	Runs        int
	// First is the first seed.
	First int
	// Progress, if set, gets a line every two seconds.
	Progress io.Writer
}

func (p Plan) String() string {
	if p.Rate > 0 {
		return report.Number(p.Rate) + "/s"
	}
	return fmt.Sprint(p.Concurrency, " at once")
}

func (p Plan) over(started int, elapsed time.Duration) bool {
	if p.Runs > 0 {
		return started >= p.Runs
	}
	// A machine that stalls for the whole of a short plan must still make a run.
	return started > 0 && elapsed >= p.Duration
}

// Tally is what came of a plan. Each arrival is one of OK, Wrong, Faults and Dropped.
type Tally struct {
	Arrivals int            `json:"arrivals"`
	OK       int            `json:"ok"`
	Wrong    int            `json:"wrong"`
	Faults   map[string]int `json:"faults"`
	Dropped  int            `json:"dropped"`
	// Seconds lasts until the last outcome. PerSecond is of right results, and for a
	// timed plan only of those within its time: a backlog drains with no load on it.
	Seconds   float64 `json:"seconds"`
	PerSecond float64 `json:"perSecond"`
	// Latency is of the right results and FaultLatency of the faults, both from
	// the intended start. Lag is the part of them by which the generator was late.
	Latency      stats.Latency `json:"latencyMs"`
	FaultLatency stats.Latency `json:"faultLatencyMs"`
	Lag          stats.Latency `json:"lagMs"`

	firstWrong, firstFault error
}

// WrongResults returns an error if any result was wrong.
func (t Tally) WrongResults() error {
	if t.Wrong > 0 {
		return fmt.Errorf("%d of %d results were wrong; the first: %w", t.Wrong, t.Arrivals, t.firstWrong)
	}
	return nil
}

// Flawless returns an error if any run was wrong or ended in a fault.
func (t Tally) Flawless() error {
	if t.Wrong == 0 && t.firstFault != nil {
		return fmt.Errorf("runs failed (%s); the first: %w", report.Counts(t.Faults), t.firstFault)
	}
	return t.WrongResults()
}

type driver struct {
	Plan
	job     Job
	began   time.Time
	running sync.WaitGroup

	mu                     sync.Mutex
	tally                  Tally
	inTime                 int
	latency, faulting, lag stats.Histogram
}

// Run carries out a plan, and waits for every run. Its only error is the context's.
func Run(ctx context.Context, plan Plan, job Job) (Tally, error) {
	d := &driver{Plan: plan, job: job, began: time.Now(), tally: Tally{Faults: map[string]int{}}}
	defer d.showProgress()()
	if plan.Rate > 0 {
		d.openLoop(ctx)
	} else {
		d.closedLoop(ctx)
	}
	d.running.Wait()
	t := d.tally
	t.Seconds = time.Since(d.began).Seconds()
	if t.PerSecond = stats.Ratio(float64(t.OK), t.Seconds); plan.Duration > 0 {
		t.PerSecond = float64(d.inTime) / plan.Duration.Seconds()
	}
	t.Latency, t.FaultLatency, t.Lag = d.latency.Latency(), d.faulting.Latency(), d.lag.Latency()
	return t, ctx.Err()
}

func (d *driver) closedLoop(ctx context.Context) {
	var started atomic.Int64
	for range d.Concurrency {
		d.running.Go(func() {
			for ctx.Err() == nil {
				i := int(started.Add(1) - 1)
				if d.over(i, time.Since(d.began)) {
					return
				}
				d.run(ctx, i, time.Now())
			}
		})
	}
}

func (d *driver) openLoop(ctx context.Context) {
	outstanding := make(chan struct{}, d.Concurrency)
	for i := 0; ; i++ {
		due := time.Duration(float64(i) / d.Rate * float64(time.Second))
		intended := d.began.Add(due)
		if d.over(i, due) || alarm.Sleep(ctx, time.Until(intended)) != nil {
			return
		}
		select {
		case outstanding <- struct{}{}:
			d.running.Go(func() {
				d.run(ctx, i, intended)
				<-outstanding
			})
		default:
			d.mu.Lock()
			d.tally.Arrivals++
			d.tally.Dropped++
			d.mu.Unlock()
		}
	}
}

func (d *driver) run(ctx context.Context, i int, intended time.Time) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	late := time.Since(intended)
	err := d.job(ctx, d.First+i)
	took := time.Since(intended)

	d.mu.Lock()
	defer d.mu.Unlock()
	t := &d.tally
	t.Arrivals++
	d.lag.Add(late)
	if fault, isFault := errors.AsType[*protocol.Fault](err); isFault {
		d.faulting.Add(took)
		if t.Faults[string(fault.Code)]++; t.firstFault == nil {
			t.firstFault = err
		}
	} else if err == nil {
		d.latency.Add(took)
		if t.OK++; intended.Add(took).Sub(d.began) <= d.Duration {
			d.inTime++
		}
	} else if t.Wrong++; t.firstWrong == nil {
		t.firstWrong = err
	}
}

func (d *driver) showProgress() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var showing sync.WaitGroup
	showing.Go(func() {
		for d.Progress != nil && alarm.Sleep(ctx, 2*time.Second) == nil {
			d.mu.Lock()
			line := fmt.Sprintf("%s, %.0f s: %d ok, p50 %s ms, %d wrong, %d dropped, faults: %s", d.Plan, time.Since(d.began).Seconds(),
				d.tally.OK, report.Number(stats.Ms(d.latency.Quantile(.5))), d.tally.Wrong, d.tally.Dropped, report.Counts(d.tally.Faults))
			d.mu.Unlock()
			fmt.Fprintln(d.Progress, report.Plain(line))
		}
	})
	return func() {
		cancel()
		showing.Wait()
	}
}
