package scale

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/stats"
	"github.com/paddock/paddock/loadtest/internal/target"
	"github.com/paddock/paddock/loadtest/internal/workload"
)

// sized is a program at one size, with the tools that it declares and the lines that it must log.
type sized struct {
	workload.Workload
	declared []client.Provider
	logs     int
}

func logLines(n int) sized {
	template := fmt.Sprintf(`async () => { for (let k = 0; k < %d; k++) console.log("line", k); return SEED }`, n)
	return sized{Workload: workload.Workload{Template: template}, logs: n}
}

func declaredTools(n int) sized {
	many := client.Provider{Name: "many"}
	for i := range n {
		many.Tools = append(many.Tools, client.Func(fmt.Sprint("tool", i), "Adds its number.", func(_ context.Context, k int) (int, error) { return k + i, nil }))
	}
	template := fmt.Sprintf(`async () => await many.tool%d(SEED)`, n-1)
	return sized{Workload: workload.Workload{Template: template, Offset: n - 1}, declared: []client.Provider{many}}
}

// cost is one size's median time, and the memory that one run needs beyond a trivial program's.
type cost struct {
	Size int     `json:"size"`
	Ms   float64 `json:"ms"`
	// ChildMiB, which includes the helper, and NodeMiB are the growth of peak resident size, and CallerMiB is what the caller allocates.
	ChildMiB  float64 `json:"childMiB"`
	NodeMiB   float64 `json:"nodeMiB"`
	CallerMiB float64 `json:"callerMiB"`
}

func (c cost) memory() float64 { return c.ChildMiB + c.NodeMiB + c.CallerMiB }

type growthRow struct {
	What        string  `json:"what"`
	Small       cost    `json:"small"`
	Large       cost    `json:"large"`
	TimeRatio   float64 `json:"timeRatio"`
	MemoryRatio float64 `json:"memoryRatio"`
}

type growthResult []growthRow

func growth(ctx context.Context, cfg Config) (result, error) {
	plain := func(w func(int) workload.Workload) func(int) sized {
		return func(n int) sized { return sized{Workload: w(n)} }
	}
	var r growthResult
	for _, kind := range []struct {
		what  string
		small int
		at    func(int) sized
	}{
		{"rows", 5000, plain(workload.Rows)},
		{"calls in sequence", 500, plain(workload.Sequence)},
		{"calls at once", 500, plain(workload.Fanout)},
		{"log lines", 1000, logLines},
		{"declared tools", 500, declaredTools},
	} {
		row := growthRow{What: kind.what, Small: cost{Size: kind.small}, Large: cost{Size: 10 * kind.small}}
		for _, c := range []*cost{&row.Small, &row.Large} {
			fmt.Fprintln(cfg.Progress, c.Size, kind.what)
			if err := c.measure(ctx, cfg, kind.at(c.Size)); err != nil {
				return nil, fmt.Errorf("%d %s: %w", c.Size, kind.what, err)
			}
		}
		row.TimeRatio, row.MemoryRatio = stats.Ratio(row.Large.Ms, row.Small.Ms), stats.Ratio(row.Large.memory(), row.Small.memory())
		r = append(r, row)
	}
	return r, nil
}

// measure needs a fresh node, since a peak never falls.
func (c *cost) measure(ctx context.Context, cfg Config, program sized) error {
	t, err := target.Start(ctx, cfg.Spec.With("--max-console=4MiB"))
	if err != nil {
		return err
	}
	defer t.Close()
	var base cost
	// The first runs pay for what a node and a client set up once.
	for range 3 {
		if base, err = peaks(ctx, t, sized{Workload: workload.Trivial()}); err != nil {
			return err
		}
	}
	peak, err := peaks(ctx, t, program)
	if err != nil {
		return err
	}
	c.ChildMiB, c.NodeMiB, c.CallerMiB = max(peak.ChildMiB-base.ChildMiB, 0), max(peak.NodeMiB-base.NodeMiB, 0), max(peak.CallerMiB-base.CallerMiB, 0)

	providers := append(workload.Tools(), program.declared...)
	var times []float64
	for seed := range cfg.Samples {
		if err := alarm.Sleep(ctx, 30*time.Millisecond); err != nil {
			return err
		}
		began := time.Now()
		if err := program.run(ctx, t.Client, seed, providers); err != nil {
			return err
		}
		times = append(times, stats.Ms(time.Since(began)))
	}
	c.Ms = stats.Median(times)
	return nil
}

// peaks runs a program with one more call at its end, during which its child is still there to be read.
func peaks(ctx context.Context, t *target.Target, program sized) (cost, error) {
	var before, after runtime.MemStats
	read := make(chan cost, 1)
	probe := client.Func("read", "Reads peak memory.", func(context.Context, struct{}) (bool, error) {
		runtime.ReadMemStats(&after)
		node := t.Nodes[0].PID()
		c := cost{NodeMiB: proc.PeakResident(node), CallerMiB: float64(after.TotalAlloc-before.TotalAlloc) / proc.MiB}
		for _, role := range []proc.Role{proc.Child, proc.Helper} {
			largest := 0.0
			for _, pid := range proc.WithRole(node, role) {
				largest = max(largest, proc.PeakResident(pid))
			}
			c.ChildMiB += largest
		}
		read <- c
		return true, nil
	})
	providers := append(workload.Tools(), append(program.declared, client.Provider{Name: "probe", Tools: []client.Tool{probe}})...)
	program.Template = "const value = await (" + program.Template + ")(); await probe.read(); return value"
	runtime.ReadMemStats(&before)
	if err := program.run(ctx, t.Client, 0, providers); err != nil {
		return cost{}, err
	}
	return <-read, nil
}

func (s sized) run(ctx context.Context, c *client.Client, seed int, providers []client.Provider) error {
	result, err := c.Execute(ctx, client.Request{Code: s.Code(seed), Providers: providers})
	if err != nil {
		return err
	}
	if len(result.Logs) != s.logs {
		return fmt.Errorf("%w: %d log lines, want %d", workload.ErrWrong, len(result.Logs), s.logs)
	}
	return s.Check(seed, result.Value)
}

func (r growthResult) table() report.Table {
	t := report.Table{Title: "Ten times the size", Notes: []string{
		"Memory is beyond a trivial program's: the child's (with its helper's) and the node's peak resident size, and what the caller allocates.",
		"Its ratio is of the sum of the three.",
	}}
	t.Add("What", "Size", "Median ms", "Time ratio", "Child MiB", "Node MiB", "Caller MiB", "Memory ratio")
	for _, row := range r {
		s, l := row.Small, row.Large
		t.Add(row.What, s.Size, s.Ms, "", s.ChildMiB, s.NodeMiB, s.CallerMiB, "")
		t.Add("", l.Size, l.Ms, row.TimeRatio, l.ChildMiB, l.NodeMiB, l.CallerMiB, row.MemoryRatio)
	}
	return t
}
