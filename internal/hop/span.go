package hop

import (
	"context"
	"net/url"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// StartSpan starts the span of a fetch. It names the host alone: the rest of a URL may hold secrets.
func StartSpan(ctx context.Context, tracer trace.Tracer, runID string, head *protocol.HTTP) (_ context.Context, end func(Outcome)) {
	ctx, span := tracer.Start(ctx, "executor.fetch", trace.WithSpanKind(trace.SpanKindClient))
	if !span.IsRecording() {
		return ctx, func(Outcome) {}
	}
	span.SetAttributes(attribute.String("paddock.run_id", runID))
	if u, err := url.Parse(head.URL); err == nil {
		span.SetAttributes(attribute.String("http.request.method", format.Clip(head.Method, 16)), attribute.String("server.address", format.Clip(u.Hostname(), 256)))
	}
	return ctx, func(outcome Outcome) {
		if outcome.HTTPStatus != 0 {
			span.SetAttributes(attribute.Int("http.response.status_code", outcome.HTTPStatus))
		}
		if outcome.Answer.Error != nil {
			span.SetStatus(codes.Error, "the fetch failed")
		}
		span.End()
	}
}
