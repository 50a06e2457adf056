package worker_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// readMetrics maps "name attributes" to a counter's or a gauge's value, or a histogram's count.
func readMetrics(t *testing.T, reader sdkmetric.Reader) map[string]int64 {
	var data metricdata.ResourceMetrics
	testkit.Must(0, reader.Collect(t.Context(), &data))(t)
	values := map[string]int64{}
	for _, scope := range data.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch series := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, point := range series.DataPoints {
					values[m.Name+" "+point.Attributes.Encoded(attribute.DefaultEncoder())] = point.Value
				}
			case metricdata.Gauge[int64]:
				values[m.Name] = series.DataPoints[0].Value
			case metricdata.Histogram[float64]:
				values[m.Name] = int64(series.DataPoints[0].Count)
			}
		}
	}
	return values
}

func TestMetricsFollowTheLoad(t *testing.T) {
	t.Parallel()
	reader := sdkmetric.NewManualReader()
	r := newRig(t, worker.Config{Slots: 1, Queue: 1, QueueWait: time.Hour, Spares: worker.None, MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))})
	// A slow machine repeats offers, and those may start and end too, so counts are lower bounds.
	want := func(exactly, atLeast map[string]int64) {
		t.Helper()
		testkit.Until(t, fmt.Sprint("metrics of ", exactly, " and at least ", atLeast), func() bool {
			got, holds := readMetrics(t, reader), true
			for name, value := range exactly {
				holds = holds && got[name] == value
			}
			for name, value := range atLeast {
				holds = holds && got[name] >= value
			}
			return holds
		})
	}
	e := r.retainEvaluator()
	e.eval("1").wantValue(t, "null")
	r.run(client.Request{Code: "throw 1"}).wantFault(t, protocol.ProgramError, "")
	r.occupy(client.Request{})
	r.enqueue(client.Request{Code: "1"})
	r.run(client.Request{Code: "1"}).wantFault(t, protocol.QueueOverflow, "")
	want(map[string]int64{
		"paddock.slots": 1, "paddock.slots.busy": 1, "paddock.queue.length": 1, "paddock.retained": 1, "paddock.children": 2,
		"paddock.runs action=run,outcome=OK": 1, "paddock.runs action=invoke,outcome=OK": 1, "paddock.runs action=run,outcome=QUEUE_OVERFLOW": 0,
	}, map[string]int64{
		"paddock.runs action=run,outcome=PROGRAM_ERROR": 1, "paddock.offers.declined reason=full": 1, "paddock.queue.wait": 4, "paddock.run.duration": 3,
	})

	r.addNode(worker.Config{}) // which takes the queued job
	testkit.Must(0, r.Release(t.Context(), e.handle.ExecutionID))(t)
	want(map[string]int64{"paddock.queue.length": 0, "paddock.retained": 0, "paddock.children": 1}, map[string]int64{"paddock.offers.declined reason=withdrawn": 1})
}

func TestASpanHoldsTheIdentityAndOnlyAFaultsCode(t *testing.T) {
	t.Parallel()
	spans := tracetest.NewSpanRecorder()
	r := newRig(t, worker.Config{
		Name: "n1", TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)),
		Authorize: func(context.Context, string) (string, error) { return "alice", nil },
	})
	o := r.run(client.Request{Code: "throw new Error('private')"}).wantFault(t, protocol.ProgramError, "private")
	testkit.Until(t, "a span", func() bool { return len(spans.Ended()) > 0 })
	span := spans.Ended()[0]
	want := []attribute.KeyValue{
		attribute.String("paddock.action", "run"), attribute.String("paddock.node", "n1"),
		attribute.String("paddock.identity", "alice"), attribute.String("paddock.run_id", o.RunID), attribute.String("paddock.outcome", "PROGRAM_ERROR"),
	}
	if span.Name() != "executor.request" || !slices.Equal(span.Attributes(), want) || len(span.Events()) > 0 ||
		span.Status() != (sdktrace.Status{Code: codes.Error, Description: "PROGRAM_ERROR"}) {
		t.Errorf("span %s has %v, %v and %v", span.Name(), span.Attributes(), span.Status(), span.Events())
	}
}

func TestWithoutTracingNoHeaderIsSent(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	offers := r.watch(fleetSubjects.Run()).sub
	r.run(client.Request{Code: "1"}).wantValue(t, "1")
	if offer := testkit.Must(offers.NextMsg(testkit.Patience))(t); len(offer.Header) > 0 {
		t.Errorf("the request has headers %v", offer.Header)
	}
}
