package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

// slowSpans is a span processor that can hold a fetch up just before it is sent.
type slowSpans struct {
	*tracetest.SpanRecorder
	onFetch func()
}

func (s slowSpans) OnStart(_ context.Context, span sdktrace.ReadWriteSpan) {
	if span.Name() == "executor.fetch" {
		s.onFetch()
	}
}

func TestAFetchThatIsLoggedAsNotStartedIsNeverSent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	logged, spans := make(chan struct{}), tracetest.NewSpanRecorder()
	p := startLocal(t, client.Config{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(slowSpans{spans, func() {
		cancel()
		<-logged
	}}))})
	var sent atomic.Bool
	result, _ := p.Execute(ctx, client.Request{
		Code: "await fetch('http://service.test/', {method: 'POST'})", Outbound: protocol.OutboundCaller,
		Transport: testkit.Transport(func(*http.Request) (*http.Response, error) { sent.Store(true); return nil, io.EOF }),
	})
	close(logged)
	testkit.Until(t, "the fetch to end", func() bool {
		return slices.ContainsFunc(spans.Ended(), func(span sdktrace.ReadOnlySpan) bool { return span.Name() == "executor.fetch" })
	})
	if status := result.Calls[0].Status; sent.Load() && status != protocol.CallUnknown {
		t.Errorf("a fetch that was sent is logged as %s", status)
	}
}

func TestAFetchsStatusSaysWhetherTheServerMayHaveActed(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/500":
			w.WriteHeader(http.StatusInternalServerError)
		case "/large":
			_, _ = w.Write(make([]byte, 5<<10))
		default:
			panic(http.ErrAbortHandler)
		}
	}))
	defer site.Close()
	p := startLocal(t, client.Config{MaxMessage: 4 << 10})
	for _, request := range []client.Request{
		{Outbound: protocol.OutboundNative},
		{Outbound: protocol.OutboundCaller, Transport: site.Client().Transport},
		{Outbound: protocol.OutboundCaller, Transport: site.Client().Transport, InterceptFetch: true},
	} {
		// The last request cannot leave, because the server speaks no TLS.
		request.Code = fmt.Sprintf(`const site = %q, codes = [];
			for (const url of [site + "/500", site + "/large", site + "/hang-up", site.replace("http", "https")])
				codes.push(await fetch(url, {method: "POST"}).then(r => r.status, e => e.code));
			return codes`, site.URL)
		result := testkit.Must(p.Execute(t.Context(), request))(t)
		got := string(result.Value)
		for _, call := range result.Calls {
			got += fmt.Sprintf("; %s %d %t %s", call.Status, call.HTTPStatus, call.Error != "", call.ErrorCode)
		}
		if want := `[500,null,"OUTCOME_UNKNOWN",null]; ok 500 false ; ok 200 true ; unknown 0 true OUTCOME_UNKNOWN; error 0 true `; got != want {
			t.Errorf("%s: got %s", request.Outbound, got)
		}
	}
}

func TestFetchesCanPassThroughTheInterceptor(t *testing.T) {
	var sent []string
	p := startLocal(t, client.Config{Interceptor: func(ctx context.Context, call client.ToolCall, next client.Handler) (any, error) {
		var request protocol.HTTP
		testkit.Must(0, json.Unmarshal(call.Input, &request))(t)
		switch {
		case call.Provider != "fetch" || call.Tool.Name == http.MethodDelete && call.Tool.Annotations.Destructive:
			return nil, &client.ToolError{Code: "DENIED", Message: "not approved"}
		case strings.HasSuffix(request.URL, "/cached") && call.Tool.Annotations.ReadOnly:
			return map[string]any{"status": 203, "body": []byte("cached")}, nil
		case strings.HasSuffix(request.URL, "/wrong"):
			return "no response", nil
		}
		return next(ctx, json.RawMessage(strings.Replace(string(call.Input), "/old", "/new", 1)))
	}})
	request := client.Request{
		Outbound: protocol.OutboundCaller, InterceptFetch: true,
		Transport: testkit.Transport(func(r *http.Request) (*http.Response, error) {
			sent = append(sent, r.Method+" "+r.URL.Path)
			return &http.Response{StatusCode: http.StatusCreated, Body: r.Body}, nil
		}),
		Code: `const go = (path, init) => fetch("http://service.test" + path, init).then(async r => r.status + await r.text(), e => e.code ?? e.name);
			return [await go("/old", {method: "POST", body: "é"}), await go("/cached"), await go("/wrong"), await go("/", {method: "DELETE"})]`,
	}
	result := testkit.Must(p.Execute(t.Context(), request))(t)
	if string(result.Value) != `["201é","203cached","TypeError","DENIED"]` || fmt.Sprint(sent) != "[POST /new]" || result.Calls[3].Status != protocol.CallRefused {
		t.Errorf("got %s after sending %v, and logged %+v", result.Value, sent, result.Calls)
	}

	request.Outbound, request.Transport = protocol.OutboundNative, nil
	if _, err := p.Execute(t.Context(), request); !errors.Is(err, protocol.InvalidRequest) {
		t.Errorf("native fetches that cannot be intercepted gave %v", err)
	}
}
