package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

func TestEveryoneSeesTheSameRunIDAndCallNumber(t *testing.T) {
	var intercepted, announced, handled []client.CallID
	p := startLocal(t, client.Config{Interceptor: func(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
		intercepted = append(intercepted, call.ID)
		return next(ctx, call.Input)
	}})
	request := client.Request{
		Code: "return [await t.key(), await t.key()]",
		Providers: provider(client.Func("key", "", func(ctx context.Context, _ struct{}) (string, error) {
			id, _ := client.CallIDFromContext(ctx)
			handled = append(handled, id)
			return id.Key(), nil
		})),
		OnEvent: func(e client.Event) {
			if e.CallStarted != nil {
				announced = append(announced, client.CallID{RunID: e.RunID, Number: e.CallStarted.Number})
			}
		},
	}
	var logged []client.CallID
	keys := map[string]bool{}
	for range 2 { // in a new child, and in one that is reused
		result := testkit.Must(p.Execute(t.Context(), request))(t)
		var got []string
		testkit.Must(0, result.Decode(&got))(t)
		for i, call := range result.Calls {
			keys[got[i]] = true
			logged = append(logged, client.CallID{RunID: result.RunID, Number: call.Number})
			if call.Number != i+1 {
				t.Errorf("call %d has the number %d", i+1, call.Number)
			}
		}
	}
	if len(keys) != 4 || !slices.Equal(intercepted, logged) || !slices.Equal(announced, logged) || !slices.Equal(handled, logged) {
		t.Errorf("keys %v\nlogged %v\nintercepted %v\nannounced %v\nhandled %v", keys, logged, intercepted, announced, handled)
	}
}

func TestAStatusFollowsWhatTheHandlerDid(t *testing.T) {
	p := startLocal(t, client.Config{MaxMessage: 4 << 10})
	entered := make(chan struct{})
	providers := provider(
		returning("ok", func() (any, error) { return 1, nil }),
		returning("big", func() (any, error) { return strings.Repeat("x", 5<<10), nil }),
		returning("lost", func() (any, error) { return nil, fmt.Errorf("the line dropped, so %w", client.ErrOutcomeUnknown) }),
		client.Tool{Name: "hangs", Handler: func(ctx context.Context, _ json.RawMessage) (any, error) {
			close(entered)
			<-ctx.Done()
			return nil, ctx.Err()
		}},
	)
	errNo := errors.New("no")
	for name, c := range map[string]struct {
		tool      string
		intercept client.Interceptor
		status    protocol.CallStatus
		code      string
	}{
		"too large a result": {tool: "big", status: protocol.CallOK},
		"no answer":          {tool: "lost", status: protocol.CallUnknown, code: "OUTCOME_UNKNOWN"},
		"a result that is withheld": {tool: "ok", status: protocol.CallOK, intercept: func(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
			_, _ = next(ctx, call.Input)
			return nil, errNo
		}},
		"a handler that is left running": {tool: "hangs", status: protocol.CallUnknown, intercept: func(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
			go func() { _, _ = next(ctx, call.Input) }()
			<-entered
			return nil, errNo
		}},
		"a refusal": {tool: "ok", status: protocol.CallRefused, intercept: func(_ context.Context, _ client.ToolCall, _ client.Handler) (any, error) {
			return nil, errNo
		}},
	} {
		result, err := p.Execute(t.Context(), client.Request{Code: "t." + c.tool + "()", Providers: providers, Interceptor: c.intercept})
		if call := result.Calls[0]; err == nil || call.Status != c.status || call.Error == "" || call.ErrorCode != c.code {
			t.Errorf("%s: got %v, and logged %+v", name, err, call)
		}
	}
}

func TestAHandlerCannotRunOnceItsCallIsLoggedAsHavingNoEffect(t *testing.T) {
	p := startLocal(t, client.Config{})
	for tries, want := range []protocol.CallStatus{protocol.CallRefused, protocol.CallFailed} {
		var kept client.Handler
		runs := 0
		result := testkit.Must(p.Execute(t.Context(), client.Request{
			Code: "await t.write().catch(() => {}); await t.later().catch(() => {})",
			Providers: provider(
				returning("write", func() (any, error) { runs++; return nil, errors.New("busy") }),
				client.Tool{Name: "later", Handler: func(ctx context.Context, _ json.RawMessage) (any, error) { return kept(ctx, nil) }},
			),
			Interceptor: func(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
				if call.Tool.Name == "later" {
					return next(ctx, call.Input)
				}
				kept = next
				for range tries {
					_, _ = next(ctx, call.Input)
				}
				return nil, errors.New("given up")
			},
		}))(t)
		if result.Calls[0].Status != want || runs != tries {
			t.Errorf("a call that is logged as %s ran %d times, want %d", result.Calls[0].Status, runs, tries)
		}
	}
}

func TestAFaultLeadsToTheCallThatCausedIt(t *testing.T) {
	p := startLocal(t, client.Config{})
	providers := provider(
		returning("busy", func() (any, error) { return nil, &client.ToolError{Code: "BUSY", Message: "busy"} }),
		returning("nested", func() (any, error) { return nil, protocol.NoWorkers.Faultf("of another run") }),
	)
	for code, want := range map[string]protocol.Fault{
		"await t.nested().catch(() => {}); await t.busy()":                            {Call: 2, ToolCode: "BUSY"},
		"await t.busy().catch(cause => { throw new Error('saving', {cause}) })":       {Call: 1, ToolCode: "BUSY"},
		"t.busy(); await t.nested().catch(() => {})":                                  {Call: 1, ToolCode: "BUSY"},
		"await t.busy().catch(e => { throw Object.assign(new Error(e.message), e) })": {},
		"await t.nested()": {Call: 1},
	} {
		_, err := p.Execute(t.Context(), client.Request{Code: code, Providers: providers})
		if fault, _ := errors.AsType[*protocol.Fault](err); fault == nil || fault.Call != want.Call || fault.ToolCode != want.ToolCode || errors.Is(err, protocol.NoWorkers) {
			t.Errorf("%s: got %#v", code, fault)
		}
	}
}

func explode() (any, error) { panic("boom") }

func TestAPanicReachesGoWithItsStackAndTheProgramWithout(t *testing.T) {
	p := startLocal(t, client.Config{})
	result, err := p.Execute(t.Context(), client.Request{
		Code: "await t.explode().catch(e => { console.log(e, e.stack); throw e })", Providers: provider(returning("explode", explode)),
	})
	cause, _ := errors.AsType[*client.PanicError](err)
	if cause == nil || cause.Value != "boom" || !strings.Contains(cause.Stack, "client_test.explode") || result.Calls[0].Panic != cause {
		t.Fatalf("got %v, caused by %v", err, cause)
	}
	if shown := fmt.Sprint(err, result.Logs); strings.Contains(shown, ".go:") {
		t.Errorf("the program saw %s", shown)
	}
}

func TestARequestsInterceptorRunsInsideTheClients(t *testing.T) {
	wrapIn := func(name string) client.Interceptor {
		return func(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
			return next(ctx, fmt.Appendf(nil, `{%q:%s}`, name, call.Input))
		}
	}
	p := startLocal(t, client.Config{Interceptor: wrapIn("client")})
	providers := provider(client.Tool{Name: "echo", Handler: func(_ context.Context, in json.RawMessage) (any, error) { return in, nil }})
	result := testkit.Must(p.Execute(t.Context(), client.Request{
		Code: "return [await t.echo(1), () => t.echo(2)]", RetainHandles: true, Providers: providers, Interceptor: wrapIn("request"),
	}))(t)
	later := testkit.Must(p.Invoke(t.Context(), client.Invocation{Handle: testkit.Must(result.Handle("/1"))(t), Providers: providers, Interceptor: wrapIn("invocation")}))(t)
	if string(result.Value) != `[{"request":{"client":1}},null]` || string(later.Value) != `{"invocation":{"client":2}}` || later.RunID == result.RunID {
		t.Errorf("got %s in %s, and then %s in %s", result.Value, result.RunID, later.Value, later.RunID)
	}
}

func TestMetricsCountCallsByToolAndStatus(t *testing.T) {
	reader := sdkmetric.NewManualReader()
	p := startLocal(t, client.Config{MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))})
	testkit.Must(p.Execute(t.Context(), client.Request{
		Code:      "await Promise.allSettled([t.add_row(), t['add-row'](), t.add_row.raw(), t.fails(), t.secret1(), t.secret2()])",
		Providers: provider(returning("add-row", func() (any, error) { return 1, nil }), returning("fails", func() (any, error) { return nil, errors.New("no") })),
	}))(t)
	var data metricdata.ResourceMetrics
	testkit.Must(0, reader.Collect(t.Context(), &data))(t)
	var got []string
	for _, m := range data.ScopeMetrics[0].Metrics {
		switch series := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range series.DataPoints {
				got = append(got, fmt.Sprint(m.Name, " ", point.Attributes.Encoded(attribute.DefaultEncoder()), " ", point.Value))
			}
		case metricdata.Histogram[float64]:
			got = append(got, fmt.Sprint(m.Name, " ", len(series.DataPoints)))
		}
	}
	slices.Sort(got)
	if want := []string{
		"paddock.call.duration 3",
		"paddock.calls provider=t,status=error,tool=fails 1",
		"paddock.calls provider=t,status=ok,tool=add-row 3",
		"paddock.calls provider=t,status=refused,tool=_OTHER 2",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
