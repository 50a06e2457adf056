// Package faults kills parts of a fleet under load, and accounts for every request.
package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/drive"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/stats"
	"github.com/paddock/paddock/loadtest/internal/target"
	"github.com/paddock/paddock/protocol"
)

// program makes two calls in sequence and two at once. Its URLs need a helper between calls.
const program = `const step = (step) => ledger.step({ request: %d, step: Number(new URL("step:" + step).pathname) });
const sum = await step(0) + await step(1);
const [a, b] = await Promise.all([step(2), step(3)]);
return sum + a + b;`

// handlerTime keeps calls open long enough for kills to land inside them.
const handlerTime = 5 * time.Millisecond

// Config describes a run.
type Config struct {
	Runs, Concurrency int
	// Every is how many requests start between kills.
	Every int
	// Kinds lists what to kill: "child", "template", "helper", "node", "broker" or, with a Store, "caller".
	Kinds []string
	// Downtime is the most that a killed node or broker stays down.
	Downtime time.Duration
	// Seed fixes the kills: their order, victims and downtimes.
	Seed uint64
	// Store, if set, makes the runs durable: it is a directory, or [NATSStore]. Caller is then the
	// command that runs [Call], less that function's servers and store.
	Store    string
	Caller   []string
	Progress io.Writer
}

// Result is the account of a run.
type Result struct {
	Seed    uint64         `json:"seed"`
	Durable bool           `json:"durable,omitempty"`
	Killed  map[string]int `json:"killed"`
	Account
	Seconds float64       `json:"seconds"`
	Latency stats.Latency `json:"latencyMs"`
	// Unsettled says what was amiss with the fleet once the load had ended, if anything.
	Unsettled string `json:"unsettled,omitempty"`
}

// Run drives the fleet and strikes it. [Result.Err] says whether anything went wrong.
func Run(ctx context.Context, t *target.Target, cfg Config) (Result, error) {
	insideNode := func(kind string) bool { return kind != "node" && kind != "broker" && kind != "caller" }
	if slices.ContainsFunc(cfg.Kinds, insideNode) && !proc.Available() {
		return Result{}, errors.New("finding children, templates and helpers needs /proc; pass --kill node,broker")
	}
	r, l := Result{Seed: cfg.Seed, Durable: cfg.Store != "", Killed: map[string]int{}}, &ledger{entries: make([]entry, cfg.Runs)}
	for _, kind := range cfg.Kinds {
		r.Killed[kind] = 0
	}
	execute := func(ctx context.Context, request int) error { return l.execute(ctx, t.Client, request) }
	audit, pool := l.audit, &callers{ledger: l}
	defer pool.close()
	if r.Durable {
		runner, err := openRunner(ctx, nil, t.Conn, cfg.Store)
		if err != nil {
			return r, err
		}
		var servers []string
		for _, broker := range t.Brokers {
			servers = append(servers, broker.URL)
		}
		pool.command = append(slices.Clone(cfg.Caller), strings.Join(servers, ","), cfg.Store)
		for slot := range callerCount {
			if err := pool.start(slot); err != nil {
				return r, err
			}
		}
		execute, audit = pool.execute, func() Account { return l.auditJournals(ctx, runner) }
	}
	kills := schedule(cfg.Seed, cfg.Kinds, (cfg.Runs-1)/cfg.Every, cfg.Downtime)
	due := make(chan kill)
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for k := range due {
			killed, err := k.strike(groupCtx, t, pool)
			if r.Killed[k.kind] += killed; err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		defer close(due)
		plan := drive.Plan{Concurrency: cfg.Concurrency, Runs: cfg.Runs, Progress: cfg.Progress}
		tally, err := drive.Run(groupCtx, plan, func(ctx context.Context, request int) error {
			if request > 0 && request%cfg.Every == 0 {
				select {
				case due <- kills[request/cfg.Every-1]:
				case <-ctx.Done():
				}
			}
			return execute(ctx, request)
		})
		r.Seconds, r.Latency = tally.Seconds, tally.Latency
		return err
	})
	if err := group.Wait(); err != nil {
		return r, err
	}
	// The audit waits until the nodes are idle, so that an attempt that lingers has had its chance to call.
	if err := awaitIdle(ctx, t); err != nil {
		r.Unsettled = err.Error()
	}
	r.Account = audit()
	return r, ctx.Err()
}

// newRequest returns a request whose handler reports each call to record, as it starts.
func newRequest(request int, record func(claimed, step int)) client.Request {
	type call struct {
		Request int `json:"request"`
		Step    int `json:"step"`
	}
	step := client.Func("step", "Records a call.", func(ctx context.Context, in call) (int, error) {
		record(in.Request, in.Step)
		return answer(in.Request, in.Step), alarm.Sleep(ctx, handlerTime)
	})
	return client.Request{Code: fmt.Sprintf(program, request), Providers: []client.Provider{{Name: "ledger", Tools: []client.Tool{step}}}}
}

// execute sends one request. Execute does not see the deadline: an outcome that only cancelling brings is no outcome.
func (l *ledger) execute(ctx context.Context, c *client.Client, request int) error {
	done := make(chan error, 1)
	go func() {
		result, err := c.Execute(context.WithoutCancel(ctx), newRequest(request, func(claimed, step int) { l.handle(request, claimed, step) }))
		if ctx.Err() == nil {
			l.settle(request, result, err)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func awaitIdle(ctx context.Context, t *target.Target) error {
	var dead []error
	for _, broker := range t.Brokers {
		dead = append(dead, alive("broker", broker.Process))
	}
	for _, node := range t.Nodes {
		dead = append(dead, alive("node", node.Process))
	}
	if err := errors.Join(dead...); err != nil {
		return err
	}
	for deadline := time.Now().Add(3 * protocol.Silence); ; {
		nodes, _ := t.Client.Nodes(ctx) // an error is a fleet of no nodes
		held := 0
		for _, node := range nodes {
			held += node.Busy + node.Queued
		}
		if len(nodes) == len(t.Nodes) && held == 0 {
			return nil
		}
		if time.Now().After(deadline) || alarm.Sleep(ctx, 100*time.Millisecond) != nil {
			return fmt.Errorf("%s after the last outcome, %d of %d nodes answer, and they hold %d jobs", 3*protocol.Silence, len(nodes), len(t.Nodes), held)
		}
	}
}

// Err is nil if every request is accounted for, and the run was a real trial.
func (r Result) Err() error {
	switch {
	case len(r.Violations) > 0:
		return fmt.Errorf("the account does not balance: %s", r.Violations[0])
	case r.Unsettled != "":
		return errors.New(r.Unsettled)
	case r.OK == 0:
		return errors.New("no request succeeded, so the run shows nothing")
	}
	for kind, killed := range r.Killed {
		if killed == 0 {
			return fmt.Errorf("no %s was killed, so the run shows too little; raise --runs or lower --every", kind)
		}
	}
	return nil
}

// Tables lays out the account.
func (r Result) Tables() []report.Table {
	t := report.Table{Title: fmt.Sprintf("Faults, seed %d", r.Seed), Notes: r.Violations}
	t.Add("What", "Count")
	t.Add("processes killed", report.Counts(r.Killed))
	t.Add("requests", fmt.Sprintf("%d in %s s", r.Requests, report.Number(r.Seconds)))
	t.Add("right results", fmt.Sprintf("%d (p50 %s ms, p99 %s ms)", r.OK, report.Number(r.Latency.P50), report.Number(r.Latency.P99)))
	if r.Durable {
		t.Add("runs that wait for an unknown outcome", r.Unknown)
	} else {
		t.Add("faults that a kill explains", report.Counts(r.Faults))
	}
	t.Add("handler runs", r.Handlers)
	t.Add("requests with no outcome", r.NoOutcome)
	t.Add("requests with several outcomes", r.ManyOutcomes)
	t.Add("wrong outcomes", r.Wrong)
	t.Add("handlers that ran twice", r.HandledTwice)
	return []report.Table{t}
}
