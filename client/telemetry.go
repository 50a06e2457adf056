package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Spans and metrics never hold code, values, credentials, execution ids or a fault's message, which may quote any of them.

const instrumentation = "github.com/paddock/paddock/client"

type telemetry struct {
	tracer   trace.Tracer
	calls    metric.Int64Counter
	callTime metric.Float64Histogram
}

func newTelemetry(cfg Config) (*telemetry, error) {
	tracer := cmp.Or(cfg.TracerProvider, otel.GetTracerProvider()).Tracer(instrumentation)
	meter := cmp.Or(cfg.MeterProvider, otel.GetMeterProvider()).Meter(instrumentation)
	calls, countErr := meter.Int64Counter("paddock.calls", metric.WithDescription("Tool calls and fetches, by tool and status."))
	callTime, timeErr := meter.Float64Histogram("paddock.call.duration", metric.WithDescription("Time that a tool call or fetch took."),
		metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300))
	return &telemetry{tracer: tracer, calls: calls, callTime: callTime}, errors.Join(countErr, timeErr)
}

func (t *telemetry) startRequest(ctx context.Context, request *protocol.Request) (context.Context, trace.Span) {
	action := request.Action
	if action == protocol.ActionExtended {
		action = protocol.ActionRun
	}
	ctx, span := t.tracer.Start(ctx, "paddock."+string(action), trace.WithSpanKind(trace.SpanKindClient))
	if span.IsRecording() && request.RunID != "" {
		span.SetAttributes(attribute.String("paddock.run_id", request.RunID))
	}
	return ctx, span
}

func endRequest(span trace.Span, fault *protocol.Fault) {
	if fault != nil {
		span.SetStatus(codes.Error, string(fault.Code))
	}
	span.End()
}

// startTool starts the span of a tool call. It names the tool only if there is one to call.
func (t *telemetry) startTool(ctx context.Context, id CallID, provider *Provider, tool *Tool) (context.Context, trace.Span) {
	ctx, span := t.tracer.Start(ctx, "executor.tool")
	if !span.IsRecording() {
		return ctx, span
	}
	span.SetAttributes(attribute.String("paddock.run_id", id.RunID), attribute.Int("paddock.call", id.Number))
	if tool != nil {
		span.SetAttributes(attribute.String("paddock.provider", provider.Name), attribute.String("paddock.tool", format.Clip(tool.Name, 256)))
	}
	return ctx, span
}

func endTool(span trace.Span, c *host.Call, outcome host.Outcome) {
	if !span.IsRecording() {
		return
	}
	status := c.Status(outcome)
	span.SetAttributes(attribute.String("paddock.status", string(status)))
	if status != protocol.CallOK {
		span.SetStatus(codes.Error, string(status))
	}
	span.End()
}

// otherName stands for a name that a program chose, so that it cannot add series.
const otherName = "_OTHER"

var httpMethods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

// countCalls adds a finished job's call log to the metrics.
func (t *telemetry) countCalls(ctx context.Context, tools *toolbox, calls []Call) {
	if len(calls) == 0 || !t.calls.Enabled(ctx) && !t.callTime.Enabled(ctx) {
		return
	}
	for _, call := range calls {
		provider, name := otherName, otherName
		if call.Provider == "fetch" || tools.provider(call.Provider) != nil {
			provider = call.Provider
		}
		if tool := cmp.Or(tools.declared(call.Provider, call.Tool), tools.declared(call.Provider, strings.TrimSuffix(call.Tool, host.RawSuffix))); tool != nil {
			name = tool.Name
		} else if call.Provider == "fetch" && slices.Contains(httpMethods, call.Tool) {
			name = call.Tool
		}
		labels := metric.WithAttributes(attribute.String("provider", provider), attribute.String("tool", name), attribute.String("status", string(call.Status)))
		t.calls.Add(ctx, 1, labels)
		t.callTime.Record(ctx, call.Duration.Seconds(), labels)
	}
}

// traceHeader carries the span to the node. NATS header names are case-sensitive, and these are W3C's.
func traceHeader(ctx context.Context) nats.Header {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return nil
	}
	carrier, header := propagation.MapCarrier{}, nats.Header{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	for name, value := range carrier {
		if len(value) <= 512 {
			header.Set(name, value)
		}
	}
	return header
}

// underNodeSpan makes the spans of calls children of the node's, if it is in the caller's trace.
func underNodeSpan(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	ours := trace.SpanContextFromContext(ctx)
	theirs := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent}))
	if theirs.TraceID() != ours.TraceID() {
		return ctx
	}
	return trace.ContextWithRemoteSpanContext(ctx, theirs.WithTraceState(ours.TraceState()))
}
