package scale

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/loadtest/internal/drive"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/target"
	"github.com/paddock/paddock/loadtest/internal/workload"
)

// crowdResult is the memory of many idle programs on one node. Each is charged
// its share of all children, spares included, of the template and the helpers, and of the node's growth.
type crowdResult struct {
	what          string
	Count         int     `json:"count"`
	Seconds       float64 `json:"secondsToGather"`
	ChildrenMiB   float64 `json:"childrenMiB"`
	TemplatesMiB  float64 `json:"templatesMiB"`
	HelpersMiB    float64 `json:"helpersMiB"`
	NodeGrowthMiB float64 `json:"nodeGrowthMiB"`
	EachMiB       float64 `json:"eachMiB"`
	Exact         bool    `json:"memoryExact"`
}

// weigh runs gather, and measures what the crowd that it leaves has added.
func weigh(t *target.Target, what string, count int, gather func() error) (crowdResult, error) {
	// The node's proportional size would hide its growth: it falls as more children share its code.
	node := t.Nodes[0].PID()
	before := proc.Resident(node)
	began := time.Now()
	if err := gather(); err != nil {
		return crowdResult{}, err
	}
	r := crowdResult{what: what, Count: count, Seconds: time.Since(began).Seconds(), Exact: true}
	size := func(role proc.Role) float64 {
		mib, exact := proc.Proportional(proc.WithRole(node, role)...)
		r.Exact = r.Exact && exact
		return mib
	}
	r.ChildrenMiB, r.TemplatesMiB, r.HelpersMiB = size(proc.Child), size(proc.Template), size(proc.Helper)
	r.NodeGrowthMiB = max(proc.Resident(node)-before, 0)
	r.EachMiB = (r.ChildrenMiB + r.TemplatesMiB + r.HelpersMiB + r.NodeGrowthMiB) / float64(count)
	return r, nil
}

func waiting(ctx context.Context, cfg Config) (result, error) {
	t, err := target.Start(ctx, cfg.Spec.With(fmt.Sprint("--slots=", cfg.Crowd)))
	if err != nil {
		return nil, err
	}
	defer t.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	entered, open := make(chan struct{}, cfg.Crowd), make(chan struct{})
	providers := []client.Provider{{Name: "gate", Tools: []client.Tool{
		client.Func("wait", "Returns its input once the crowd is measured.", func(ctx context.Context, n int) (int, error) {
			entered <- struct{}{}
			select {
			case <-open:
			case <-ctx.Done():
			}
			return n, ctx.Err()
		}),
	}}}
	jobs, ctx := errgroup.WithContext(ctx)
	r, err := weigh(t, "Jobs that wait on a tool", cfg.Crowd, func() error {
		for i := range cfg.Crowd {
			jobs.Go(func() error {
				result, err := t.Client.Execute(ctx, client.Request{Code: fmt.Sprintf("return await gate.wait(%d) + 1", i), Providers: providers})
				if err != nil {
					return err
				}
				return workload.Expect(result.Value, i+1)
			})
		}
		for i := range cfg.Crowd {
			select {
			case <-entered:
			case <-ctx.Done():
				return fmt.Errorf("only %d of %d jobs reached their tool", i, cfg.Crowd)
			}
		}
		return nil
	})
	close(open)
	return r, errors.Join(err, jobs.Wait())
}

func retained(ctx context.Context, cfg Config) (result, error) {
	t, err := target.Start(ctx, cfg.Spec.With(fmt.Sprint("--max-retained=", cfg.Crowd), "--slots=16"))
	if err != nil {
		return nil, err
	}
	defer t.Close()
	forEach := func(job drive.Job) error {
		tally, err := drive.Run(ctx, drive.Plan{Concurrency: 4, Runs: cfg.Crowd, Progress: cfg.Progress}, job)
		return errors.Join(err, tally.Flawless())
	}
	handles := make([]client.Handle, cfg.Crowd)
	r, err := weigh(t, "Retained executions", cfg.Crowd, func() error {
		return forEach(func(ctx context.Context, i int) (err error) {
			handles[i], err = retainAdder(ctx, t.Client, i)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	// All must have been alive when they were weighed.
	return r, forEach(func(ctx context.Context, i int) error { return invokeAdder(ctx, t.Client, handles[i], i, 1) })
}

func (r crowdResult) table() report.Table {
	t := report.Table{Title: r.what + ", on one node (proportional memory, MiB)"}
	t.Add("Count", "Gathered in (s)", "Children", "Template", "Helpers", "Node's resident growth", "Each")
	t.Add(r.Count, r.Seconds, r.ChildrenMiB, r.TemplatesMiB, r.HelpersMiB, r.NodeGrowthMiB, r.EachMiB)
	if !r.Exact {
		t.Notes = []string{target.InexactMemory}
	}
	return t
}
