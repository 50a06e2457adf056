package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/admission"
	"github.com/paddock/paddock/worker/internal/execution"
)

// Spans, metrics and logs never hold code, values, credentials, execution ids
// or a fault's message, which may quote any of them.

const instrumentation = "github.com/paddock/paddock/worker"

type telemetry struct {
	node               string
	logger             *slog.Logger
	tracer             trace.Tracer
	runs, declined     metric.Int64Counter
	queueWait, runTime metric.Float64Histogram
	gauges             metric.Registration
}

func newTelemetry(cfg Config, status func() protocol.NodeStatus) (*telemetry, error) {
	t := &telemetry{node: cfg.Name, logger: cfg.Logger, tracer: cfg.TracerProvider.Tracer(instrumentation)}
	meter := cfg.MeterProvider.Meter(instrumentation)
	var errs []error
	histogram := func(name, description string) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300))
		errs = append(errs, err)
		return h
	}
	t.queueWait = histogram("paddock.queue.wait", "Time from a job's arrival to its slot.")
	t.runTime = histogram("paddock.run.duration", "Time that a job spent in its child, waits for tools included.")
	var err error
	t.runs, err = meter.Int64Counter("paddock.runs", metric.WithDescription("Runs and invocations that ended on this node, by outcome."))
	errs = append(errs, err)
	t.declined, err = meter.Int64Counter("paddock.offers.declined", metric.WithDescription("Offers that this node left to others. A job may be offered many times."))
	errs = append(errs, err)

	var instruments []metric.Observable
	gauge := func(name, description string) metric.Int64ObservableGauge {
		g, err := meter.Int64ObservableGauge(name, metric.WithDescription(description))
		errs, instruments = append(errs, err), append(instruments, g)
		return g
	}
	slots, busy := gauge("paddock.slots", "Slots of this node."), gauge("paddock.slots.busy", "Slots in use.")
	queued := gauge("paddock.queue.length", "Jobs that wait for a slot.")
	children := gauge("paddock.children", "Live child processes: running, retained and spare.")
	retained := gauge("paddock.retained", "Retained executions.")
	t.gauges, err = meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		s := status()
		o.ObserveInt64(slots, int64(s.Slots))
		o.ObserveInt64(busy, int64(s.Busy))
		o.ObserveInt64(queued, int64(s.Queued))
		o.ObserveInt64(children, int64(s.Children))
		o.ObserveInt64(retained, int64(s.Retained))
		return nil
	}, instruments...)
	return t, errors.Join(append(errs, err)...)
}

func (t *telemetry) close() {
	if t.gauges != nil {
		_ = t.gauges.Unregister()
	}
}

func (t *telemetry) waited(d time.Duration) { t.queueWait.Record(context.Background(), d.Seconds()) }
func (t *telemetry) ran(d time.Duration)    { t.runTime.Record(context.Background(), d.Seconds()) }

// count records the outcome of a run or an invocation.
func (t *telemetry) count(action protocol.Action, fault *protocol.Fault) {
	if action == protocol.ActionRun || action == protocol.ActionInvoke {
		t.runs.Add(context.Background(), 1, metric.WithAttributes(attribute.String("action", string(action)), attribute.String("outcome", outcomeName(fault))))
	}
}

// Why an offer was declined, which is not the job's outcome: another node may run it.
const (
	declinedFull      = "full"
	declinedDraining  = "draining"
	declinedNoChild   = "no_child"
	declinedWithdrawn = "withdrawn"
)

func declineReason(fault *protocol.Fault) string {
	switch fault {
	case admission.ErrDraining:
		return declinedDraining
	case errNoChild:
		return declinedNoChild
	}
	return declinedFull
}

func (t *telemetry) countDeclined(reason string) {
	t.declined.Add(context.Background(), 1, metric.WithAttributes(attribute.String("reason", reason)))
}

func outcomeName(fault *protocol.Fault) string {
	if fault == nil {
		return "OK"
	}
	return string(fault.Code)
}

// requestSpan follows one request on the node.
type requestSpan struct {
	telemetry *telemetry
	span      trace.Span
	request   *request
}

func (t *telemetry) startRequest(ctx context.Context, r *request) (context.Context, requestSpan) {
	ctx, span := t.tracer.Start(remoteContext(ctx, r.header), "executor.request", trace.WithSpanKind(trace.SpanKindServer))
	return ctx, requestSpan{t, span, r}
}

func (s requestSpan) action() string { return format.Clip(string(s.request.Action), 16) }

// close ends the span, with an attribute that says how.
func (s requestSpan) close(ending attribute.KeyValue) {
	if s.span.IsRecording() {
		s.span.SetAttributes(attribute.String("paddock.action", s.action()), attribute.String("paddock.node", s.telemetry.node))
		if s.request.identity != "" {
			s.span.SetAttributes(attribute.String("paddock.identity", s.request.identity))
		}
		if s.request.RunID != "" {
			s.span.SetAttributes(attribute.String("paddock.run_id", s.request.RunID))
		}
		s.span.SetAttributes(ending)
	}
	s.span.End()
}

func (s requestSpan) decline(reason string) {
	s.telemetry.countDeclined(reason)
	s.close(attribute.String("paddock.declined", reason))
}

// end also logs the request, and anything that went wrong with its child.
func (s requestSpan) end(outcome execution.Outcome) {
	if outcome.Fault != nil {
		s.span.SetStatus(codes.Error, string(outcome.Fault.Code))
	}
	s.close(attribute.String("paddock.outcome", outcomeName(outcome.Fault)))

	logger, r := s.telemetry.logger, s.request
	switch {
	case outcome.Violation != "":
		logger.Error("a child broke the protocol", "runId", r.RunID, "cause", outcome.Violation)
	case outcome.Crash != "":
		logger.Warn("a child died during a job", "runId", r.RunID, "cause", outcome.Crash)
	}
	level := slog.LevelDebug
	if r.Action == protocol.ActionCancel && r.RunID != "" {
		level = slog.LevelInfo // one person has ended another's job
	}
	logger.LogAttrs(context.Background(), level, "request ended", slog.String("action", s.action()), slog.String("runId", r.RunID),
		slog.String("identity", r.identity), slog.String("outcome", outcomeName(outcome.Fault)), slog.Duration("took", time.Since(r.arrived)))
}

// remoteContext reads the caller's span from W3C headers, whose names NATS takes literally.
func remoteContext(ctx context.Context, header nats.Header) context.Context {
	if header == nil {
		return ctx
	}
	carrier := propagation.MapCarrier{"traceparent": header.Get("traceparent"), "tracestate": header.Get("tracestate")}
	return propagation.TraceContext{}.Extract(ctx, carrier)
}

func traceparent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}
