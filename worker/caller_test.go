package worker_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

func TestABlockedOnEventDoesNotLoseTheJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	var announced atomic.Bool
	r.run(client.Request{
		Code:      "console.log('first'); return t.check()",
		Providers: handlers(map[string]client.Handler{"check": func(context.Context, json.RawMessage) (any, error) { return announced.Load(), nil }}),
		OnEvent: func(e client.Event) {
			if e.Log != nil {
				time.Sleep(protocol.Silence + 2*protocol.Heartbeat) // the passing of time is what is under test
			}
			if e.CallStarted != nil {
				announced.Store(true)
			}
		},
	}).wantValue(t, "true")
}

func TestACallerThatWasGivenUpIsToldWhenItReturns(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	w := r.offerProgram(&protocol.Program{Code: "console.log('started'); await t.wait()", Providers: []protocol.Provider{{Name: "t"}}})
	for range 2 { // as it is given up, and again when it speaks
		if p := w.awaitPacket("the notice", hasNotice(protocol.NoticeRefused)); p.Fault.Code != protocol.WorkerLost {
			t.Errorf("the notice is %v", p.Fault)
		}
		w.publish(w.attempt, &protocol.Packet{})
	}
	awaitIdle(t, r.node)
}

func TestCloseReturnsOnlyOnceItsJobsAreDismissed(t *testing.T) {
	t.Parallel()
	const jobs = 4
	r := newRig(t, worker.Config{Slots: jobs})
	nc := r.connect()
	r.Client = testkit.Must(client.New(nc, client.Config{}))(t)
	shown := make(chan struct{})
	for range jobs {
		// Their callers' goroutines are held up, and so cannot be quick by luck.
		r.start(client.Request{Code: "t.echo(1)", OnEvent: func(e client.Event) {
			if e.CallStarted != nil {
				shown <- struct{}{}
				<-t.Context().Done()
			}
		}})
		<-shown
	}
	packets := r.watch("paddock.v1.node.>")
	r.Close()
	nc.Close() // as a process that exits
	for range jobs {
		packets.awaitPacket("a job to be dismissed", hasNotice(protocol.NoticeClose))
	}
}

func TestOnEventMayCloseItsClientOrPanic(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	request := client.Request{Code: "console.log('started'); await t.wait()", Providers: newGate().providers()}
	func() {
		defer func() {
			if cause := recover(); cause != "mine" {
				t.Errorf("the caller recovered %v", cause)
			}
		}()
		request.OnEvent = func(client.Event) { panic("mine") }
		r.run(request)
	}()
	awaitIdle(t, r.node)
	request.OnEvent = func(client.Event) { r.Close() }
	r.run(request).wantFault(t, protocol.Cancelled, "closed")
}

func TestANativeFetchIsInTheCallLogEvenIfItsEndIsNeverHeard(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }))
	t.Cleanup(site.Close)
	_, running := r.occupy(client.Request{Code: fmt.Sprintf("fetch(%q, {method: 'POST'}); await t.wait()", site.URL), Outbound: protocol.OutboundNative})
	r.Close()
	if o := (<-running).wantFault(t, protocol.Cancelled, "closed"); len(o.Calls) != 2 || o.Calls[0].Provider != "fetch" || o.Calls[0].Status != protocol.CallUnknown {
		t.Errorf("the call log is %+v", o.Calls)
	}
}

// stuckExporter never finishes exporting the span of a fetch.
type stuckExporter struct {
	*tracetest.SpanRecorder
	until context.Context
}

func (s stuckExporter) OnEnd(span sdktrace.ReadOnlySpan) {
	if span.Name() == "executor.fetch" {
		<-s.until.Done()
	}
}

func TestAStuckExporterHoldsUpNoJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(stuckExporter{tracetest.NewSpanRecorder(), t.Context()}))})
	r.run(client.Request{
		Code: fmt.Sprintf("(await fetch(%q)).status", newCountingSite(t).URL), Outbound: protocol.OutboundNative, Limits: protocol.Limits{WallTimeout: testkit.Patience},
	}).wantValue(t, "200")
}
