package serve

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/cmd/paddock/internal/report"
)

type executeParams struct {
	program
	Code          string
	Input         json.RawMessage
	Session       string
	RetainHandles bool
	Durable       *durableParams
}

func (s *server) execute(ctx context.Context, p executeParams) (any, error) {
	request, err := s.programRequest(ctx, p.program)
	ctx, headersErr := s.context(ctx, p.common)
	if err := cmp.Or(err, headersErr); err != nil {
		return nil, err
	}
	request.Code, request.Session, request.RetainHandles = p.Code, p.Session, p.RetainHandles
	if p.Input != nil {
		request.Input = p.Input
	}
	if p.Durable != nil {
		return s.runDurably(ctx, *p.Durable, request, (*durable.Runner).Run)
	}
	result, err := s.backend.Load().Client.Execute(ctx, request)
	return report.NewOutcome(result, err), err
}

type invokeParams struct {
	common
	ExecutionID string
	Handle      int
	Args        []json.RawMessage
}

func (s *server) invoke(ctx context.Context, p invokeParams) (any, error) {
	ctx, err := s.context(ctx, p.common)
	if err != nil {
		return nil, err
	}
	request := s.request(ctx, p.common)
	request.Limits.Memory = p.Limits.Memory // The flag is for new executions.
	invocation := client.Invocation{
		Handle:    client.Handle{ExecutionID: p.ExecutionID, ID: p.Handle},
		Providers: request.Providers, Limits: request.Limits, Interceptor: request.Interceptor, OnEvent: request.OnEvent,
	}
	for _, arg := range p.Args {
		invocation.Args = append(invocation.Args, arg)
	}
	result, err := s.backend.Load().Client.Invoke(ctx, invocation)
	return report.NewOutcome(result, err), err
}

func (s *server) release(ctx context.Context, p struct{ ExecutionID string }) (any, error) {
	return nil, s.backend.Load().Client.Release(ctx, p.ExecutionID)
}
