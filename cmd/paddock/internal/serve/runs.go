package serve

import (
	"context"
	"encoding/json"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/cmd/paddock/internal/report"
	"github.com/paddock/paddock/protocol"
)

// approval says which of a durable run's calls wait for a person, and for how long.
type approval struct {
	Ask           []string
	MaxWait       milliseconds `json:"maxWaitMs"`
	NeedsApproval bool
}

func (s *server) policy(a approval) func(context.Context, client.ToolCall) bool {
	if !a.NeedsApproval {
		return nil
	}
	return s.needsApproval
}

type durableParams struct {
	approval
	ID string
}

func (s *server) runDurably(ctx context.Context, p durableParams, request client.Request,
	run func(*durable.Runner, context.Context, string, durable.Request) (*durable.Result, error),
) (any, error) {
	runner, err := s.backend.Load().Runner(ctx)
	if err != nil {
		return nil, err
	}
	result, err := run(runner, ctx, p.ID, durable.Request{Request: request, Ask: p.Ask, NeedsApproval: s.policy(p.approval), MaxWait: p.MaxWait.duration()})
	outcome := report.NewOutcome(&result.Result, err)
	outcome.State, outcome.Waiting = result.State, report.NewWaiting(result.Waiting)
	return outcome, err
}

type resumeParams struct {
	common
	Durable durableParams
}

func (s *server) resume(ctx context.Context, p resumeParams) (any, error) {
	ctx, err := s.context(ctx, p.common)
	if err != nil {
		return nil, err
	}
	return s.runDurably(ctx, p.Durable, s.request(ctx, p.common), (*durable.Runner).Resume)
}

// onStore gives a method the runner.
func onStore[P any](s *server, method func(context.Context, *durable.Runner, P) (any, error)) func(context.Context, P) (any, error) {
	return func(ctx context.Context, params P) (any, error) {
		runner, err := s.backend.Load().Runner(ctx)
		if err != nil {
			return nil, err
		}
		return method(ctx, runner, params)
	}
}

func listRuns(ctx context.Context, runner *durable.Runner, _ struct{}) (any, error) {
	runs, err := runner.List(ctx)
	return report.NewRuns(runs), err
}

func showRun(ctx context.Context, runner *durable.Runner, p struct{ ID string }) (any, error) {
	detail, err := runner.Inspect(ctx, p.ID)
	if err != nil {
		return nil, err
	}
	return report.NewDetail(detail), nil
}

func deleteRun(ctx context.Context, runner *durable.Runner, p struct{ ID string }) (any, error) {
	return nil, runner.Delete(ctx, p.ID)
}

type decideParams struct {
	ID, By, Reason string
	Verdict        durable.Verdict
	Calls          []int
	Value          json.RawMessage
}

func decide(ctx context.Context, runner *durable.Runner, p decideParams) (any, error) {
	// A filter that kept no call must not approve them all.
	if p.Calls != nil && len(p.Calls) == 0 {
		return nil, protocol.InvalidRequest.Faultf("calls is empty; name the calls to decide, or leave it out for all that wait for approval")
	}
	decided, err := runner.Decide(ctx, p.ID, durable.Decision{Verdict: p.Verdict, By: p.By, Reason: p.Reason, Value: p.Value}, p.Calls...)
	return report.NewHistory(decided), err
}
