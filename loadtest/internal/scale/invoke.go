package scale

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/drive"
	"github.com/paddock/paddock/loadtest/internal/fleet"
	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/stats"
	"github.com/paddock/paddock/loadtest/internal/target"
	"github.com/paddock/paddock/loadtest/internal/workload"
)

const (
	echoSubject = "paddock-load.echo"
	// responderTimeout bounds the start of the process that echoes.
	responderTimeout = 30 * time.Second
	// pipelineDepth is how many requests are outstanding when they are pipelined.
	pipelineDepth = 16
	invokeRounds  = 5
)

// Respond echoes bare requests until ctx ends or the broker goes.
func Respond(ctx context.Context, url string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	nc, err := nats.Connect(url, nats.Timeout(responderTimeout), nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { cancel() }))
	if err != nil {
		return err
	}
	defer nc.Close()
	if _, err := nc.Subscribe(echoSubject, func(m *nats.Msg) { _ = m.Respond(m.Data) }); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// pair is a figure for an invocation, and the same for a bare request.
type pair struct {
	Invocation float64 `json:"invocation"`
	Bare       float64 `json:"bare"`
}

type invokeResult struct {
	SequenceMs pair `json:"sequenceMs"`
	Pipelined  pair `json:"pipelinedPerSecond"`
}

func invoke(ctx context.Context, cfg Config) (result, error) {
	t, err := target.Start(ctx, cfg.Spec)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	responder := exec.CommandContext(ctx, cfg.Responder[0], slices.Concat(cfg.Responder[1:], []string{t.Brokers[0].URL})...)
	exited, err := fleet.Spawn(responder)
	if err != nil {
		return nil, err
	}
	defer func() {
		_ = responder.Process.Kill()
		<-exited //nolint:errcheck // It was killed, so its error says nothing.
	}()
	bare := func(ctx context.Context, seed int) error {
		reply, err := t.Conn.RequestWithContext(ctx, echoSubject, strconv.AppendInt(nil, int64(seed), 10))
		if err != nil {
			return err
		}
		return workload.Expect(reply.Data, seed)
	}
	starting, cancel := context.WithTimeout(ctx, responderTimeout)
	defer cancel()
	for errors.Is(bare(starting, 0), nats.ErrNoResponders) {
		if err := alarm.Sleep(starting, 10*time.Millisecond); err != nil {
			return nil, fmt.Errorf("waiting for the responder: %w", err)
		}
	}
	handle, err := retainAdder(ctx, t.Client, 1)
	if err != nil {
		return nil, err
	}
	invocation := func(ctx context.Context, seed int) error { return invokeAdder(ctx, t.Client, handle, 1, seed) }

	var r invokeResult
	if r.SequenceMs, err = inTurns(ctx, cfg, 1, invocation, bare, func(t drive.Tally) float64 { return t.Latency.P50 }); err != nil {
		return nil, err
	}
	r.Pipelined, err = inTurns(ctx, cfg, pipelineDepth, invocation, bare, func(t drive.Tally) float64 { return t.PerSecond })
	return r, err
}

// inTurns returns each job's median figure over the rounds that follow one to warm up.
func inTurns(ctx context.Context, cfg Config, depth int, invocation, bare drive.Job, figure func(drive.Tally) float64) (pair, error) {
	var figures [2][]float64
	runs := max(cfg.Invocations/invokeRounds, 1)
	for round := range 1 + invokeRounds {
		for i, job := range []drive.Job{invocation, bare} {
			tally, err := drive.Run(ctx, drive.Plan{Concurrency: depth, Runs: runs, First: round * runs}, job)
			if err = errors.Join(err, tally.Flawless()); err != nil {
				return pair{}, err
			}
			figures[i] = append(figures[i], figure(tally))
		}
	}
	return pair{stats.Median(figures[0][1:]), stats.Median(figures[1][1:])}, nil
}

// retainAdder retains a function that adds addend to its argument.
func retainAdder(ctx context.Context, c *client.Client, addend int) (client.Handle, error) {
	result, err := c.Execute(ctx, client.Request{Code: fmt.Sprintf("return { add: (n) => n + %d }", addend), RetainHandles: true})
	if err != nil {
		return client.Handle{}, err
	}
	return result.Handle("/add")
}

func invokeAdder(ctx context.Context, c *client.Client, handle client.Handle, addend, n int) error {
	result, err := c.Invoke(ctx, client.Invocation{Handle: handle, Args: []any{n}})
	if err != nil {
		return err
	}
	return workload.Expect(result.Value, n+addend)
}

func (r invokeResult) table() report.Table {
	t := report.Table{Title: "An invocation of a retained handle, beside a bare NATS request"}
	t.Add("How", "Invocation", "Bare request", "Ratio")
	s, p := r.SequenceMs, r.Pipelined
	t.Add("in sequence (median ms)", s.Invocation, s.Bare, stats.Ratio(s.Invocation, s.Bare))
	t.Add(fmt.Sprintf("%d outstanding (a second)", pipelineDepth), p.Invocation, p.Bare, stats.Ratio(p.Invocation, p.Bare))
	return t
}
