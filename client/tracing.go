package client

import (
	"context"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Spans never hold code, values, credentials, execution ids or a fault's message, which may quote any of them.

func (c *Client) startRequestSpan(ctx context.Context, action protocol.Action) (context.Context, trace.Span) {
	return c.tracer.Start(ctx, "paddock."+string(action), trace.WithSpanKind(trace.SpanKindClient))
}

func endSpan(span trace.Span, fault *protocol.Fault) {
	if fault != nil {
		span.SetStatus(codes.Error, string(fault.Code))
	}
	span.End()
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

// startSpan starts the span of a tool call. It names the tool only if there is one to call.
func (t *target) startSpan(ctx context.Context) (context.Context, func(protocol.CallStatus)) {
	ctx, span := t.host.client.tracer.Start(ctx, "executor.tool")
	if !span.IsRecording() {
		return ctx, func(protocol.CallStatus) {}
	}
	if t.tool != nil {
		span.SetAttributes(attribute.String("paddock.provider", t.provider.Name), attribute.String("paddock.tool", format.Clip(t.tool.Name, 256)))
	}
	return ctx, func(status protocol.CallStatus) {
		if span.SetAttributes(attribute.String("paddock.status", string(status))); status != protocol.CallOK {
			span.SetStatus(codes.Error, string(status))
		}
		span.End()
	}
}
