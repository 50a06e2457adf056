package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/drive"
	"github.com/paddock/paddock/loadtest/internal/fleet"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/stats"
	"github.com/paddock/paddock/loadtest/internal/target"
	"github.com/paddock/paddock/loadtest/internal/workload"
	"github.com/paddock/paddock/protocol"
)

const checkpoints = 20

// checkpoint is the node, its templates and its helpers at rest.
type checkpoint struct {
	Runs        int     `json:"runs"`
	PerSecond   float64 `json:"perSecond"`
	ResidentMiB float64 `json:"residentMiB"`
	// HeapGoalMiB follows the live heap, without the sawtooth of collections.
	HeapGoalMiB float64 `json:"heapGoalMiB"`
	Goroutines  int     `json:"goroutines"`
	Descriptors int     `json:"descriptors"`
	Templates   group   `json:"templates"`
	Helpers     group   `json:"helpers"`
}

// group is the processes of one role. Their number varies with the load, so the other figures are the highest of any one.
type group struct {
	Count       int     `json:"count"`
	ResidentMiB float64 `json:"residentMiB"`
	Descriptors int     `json:"descriptors"`
}

func readGroup(node int, role proc.Role) (g group) {
	for _, pid := range proc.WithRole(node, role) {
		g.Count++
		g.ResidentMiB, g.Descriptors = max(g.ResidentMiB, proc.Resident(pid)), max(g.Descriptors, proc.Descriptors(pid))
	}
	return g
}

type enduranceResult struct {
	Checkpoints []checkpoint `json:"checkpoints"`
	Seconds     float64      `json:"seconds"`
	// Rising names what did not stay flat.
	Rising []string `json:"rising"`
}

func endurance(ctx context.Context, cfg Config) (result, error) {
	t, err := target.Start(ctx, cfg.Spec)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	var r enduranceResult
	job, done := mixedJob(t.Client), 0
	for i := 1; i <= checkpoints; i++ {
		tally, err := drive.Run(ctx, drive.Plan{Concurrency: 4, Runs: cfg.Runs*i/checkpoints - done, First: done}, job)
		if err = errors.Join(err, tally.Flawless()); err != nil {
			return nil, fmt.Errorf("after %d runs: %w", done, err)
		}
		done, r.Seconds = done+tally.OK, r.Seconds+tally.Seconds
		c, err := readNode(ctx, t.Nodes[0])
		if err != nil {
			return nil, err
		}
		c.Runs, c.PerSecond = done, tally.PerSecond
		r.Checkpoints = append(r.Checkpoints, c)
		fmt.Fprintf(cfg.Progress, "%d of %d runs, %.0f/s: %.1f MiB, %d goroutines, %d descriptors\n", done, cfg.Runs, c.PerSecond, c.ResidentMiB, c.Goroutines, c.Descriptors)
	}
	r.Rising = rising(r.Checkpoints)
	return r, nil
}

// mixedJob takes the paths on which a node could leak: of 100 runs, ten call tools, one throws, and one is retained.
func mixedJob(c *client.Client) drive.Job {
	trivial, calls := workload.Trivial().On(c), workload.Sequence(3).On(c)
	return func(ctx context.Context, seed int) error {
		switch {
		case seed%10 == 1:
			return calls(ctx, seed)
		case seed%100 == 2:
			result, err := c.Execute(ctx, client.Request{Code: fmt.Sprintf(`console.log(%d); throw new Error("on purpose")`, seed)})
			if !errors.Is(err, protocol.ProgramError) || len(result.Logs) != 1 {
				return errors.Join(fmt.Errorf("%w: want a program's error and one log line", workload.ErrWrong), err)
			}
			return nil
		case seed%100 == 3:
			handle, err := retainAdder(ctx, c, seed)
			if err != nil {
				return err
			}
			return errors.Join(invokeAdder(ctx, c, handle, seed, 1), c.Release(ctx, handle.ExecutionID))
		}
		return trivial(ctx, seed)
	}
}

func readNode(ctx context.Context, node *fleet.Node) (c checkpoint, err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// Long enough for the last children to be reaped and the spares refilled.
	if err := alarm.Sleep(ctx, 150*time.Millisecond); err != nil {
		return c, err
	}
	c.ResidentMiB, c.Descriptors = proc.Resident(node.PID()), proc.Descriptors(node.PID())
	c.Templates, c.Helpers = readGroup(node.PID(), proc.Template), readGroup(node.PID(), proc.Helper)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, node.AdminURL()+"/metrics", nil)
	if err != nil {
		return c, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return c, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(io.LimitReader(response.Body, 4<<20))
	gauge := func(name string) float64 {
		_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, parseErr := strconv.ParseFloat(text, 64)
		if parseErr != nil {
			err = errors.Join(err, fmt.Errorf("the node's /metrics has no %s", name))
		}
		return value
	}
	c.Goroutines, c.HeapGoalMiB = int(gauge("go_goroutines")), gauge("go_memstats_next_gc_bytes")/proc.MiB
	return c, err
}

// rising compares the second quarter with the last. The first is left for caches to fill.
func rising(all []checkpoint) []string {
	names, quarter := []string{}, len(all)/4
	for _, gauge := range []struct {
		name string
		read func(checkpoint) float64
	}{
		{"resident memory", func(c checkpoint) float64 { return c.ResidentMiB }},
		{"heap goal", func(c checkpoint) float64 { return c.HeapGoalMiB }},
		{"goroutines", func(c checkpoint) float64 { return float64(c.Goroutines) }},
		{"descriptors", func(c checkpoint) float64 { return float64(c.Descriptors) }},
		{"templates", func(c checkpoint) float64 { return float64(c.Templates.Count) }},
		{"template memory", func(c checkpoint) float64 { return c.Templates.ResidentMiB }},
		{"template descriptors", func(c checkpoint) float64 { return float64(c.Templates.Descriptors) }},
		{"helpers", func(c checkpoint) float64 { return float64(c.Helpers.Count) }},
		{"helper memory", func(c checkpoint) float64 { return c.Helpers.ResidentMiB }},
		{"helper descriptors", func(c checkpoint) float64 { return float64(c.Helpers.Descriptors) }},
	} {
		var values []float64
		for _, c := range all {
			values = append(values, gauge.read(c))
		}
		early, late := stats.Median(values[quarter:2*quarter]), stats.Median(values[len(values)-quarter:])
		if late-early > max(early/10, 2) {
			names = append(names, gauge.name)
		}
	}
	return names
}

func (r enduranceResult) table() report.Table {
	t := report.Table{Title: fmt.Sprintf("Endurance: the node at rest, over %s s of runs", report.Number(r.Seconds))}
	t.Add("Runs", "Runs/s", "Resident MiB", "Heap goal MiB", "Goroutines", "Descriptors",
		"Templates", "MiB", "Descriptors", "Helpers", "MiB", "Descriptors")
	for _, c := range r.Checkpoints {
		t.Add(c.Runs, c.PerSecond, c.ResidentMiB, c.HeapGoalMiB, c.Goroutines, c.Descriptors,
			c.Templates.Count, c.Templates.ResidentMiB, c.Templates.Descriptors, c.Helpers.Count, c.Helpers.ResidentMiB, c.Helpers.Descriptors)
	}
	t.Notes = []string{
		"For templates and helpers, the resident size and the descriptors are the highest of any one.",
		"Rose by more than 10%, and by more than 2, from the second quarter's median to the last's: " + cmp.Or(strings.Join(r.Rising, ", "), "nothing") + ".",
	}
	return t
}
