package compare

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/stats"
	"github.com/paddock/paddock/loadtest/internal/target"
	"github.com/paddock/paddock/loadtest/internal/workload"
)

// Paddock is a broker and a node of one build, with this process as their caller. It has a process per job in every mode.
func Paddock(ctx context.Context, name string, spec target.Spec) Contender {
	return Contender{Name: name, Ours: true, Start: func(_ Mode, lanes int) (Runner, error) {
		t, err := target.Start(ctx, spec)
		if err != nil {
			return nil, err
		}
		if sandbox := t.Status[0].Sandbox; sandbox != "on" {
			t.Close()
			return nil, fmt.Errorf("the comparison counts only with the sandbox on, and the node reports %q", sandbox)
		}
		return &paddockRunner{t, lanes, workload.Tools()}, nil
	}}
}

type paddockRunner struct {
	*target.Target
	lanes     int
	providers []client.Provider
}

// Take must stay step for step like take in peers/caller.mjs.
func (r *paddockRunner) Take(ctx context.Context, turn Turn) (Answer, error) {
	var mu sync.Mutex
	var answer Answer
	runNext := func() error {
		mu.Lock()
		i := len(answer.Values)
		answer.Values = append(answer.Values, json.RawMessage(nil))
		mu.Unlock()
		code := workload.Workload{Template: turn.Template}.Code(turn.First + i)
		began := time.Now()
		result, err := r.Client.Execute(ctx, client.Request{Code: code, Providers: r.providers})
		took := time.Since(began)
		mu.Lock()
		defer mu.Unlock()
		answer.Values[i], answer.Ms = result.Value, append(answer.Ms, stats.Ms(took))
		return err
	}
	began := time.Now()
	for range turn.Samples {
		if err := alarm.Sleep(ctx, turn.Pause); err != nil {
			return answer, err
		}
		if err := runNext(); err != nil {
			return answer, err
		}
	}
	var lanes errgroup.Group
	for range r.lanes {
		lanes.Go(func() (err error) {
			for owed := turn.Duration > 0; err == nil && (owed || time.Since(began) < turn.Duration); owed = false {
				err = runNext()
			}
			return err
		})
	}
	err := lanes.Wait()
	answer.ElapsedMs = stats.Ms(time.Since(began))
	return answer, err
}
