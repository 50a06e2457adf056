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
)

// Spans, metrics and logs never hold code, values, credentials, execution ids
// or a fault's message, which may quote any of them.

const instrumentation = "github.com/paddock/paddock/worker"

type telemetry struct {
	logger             *slog.Logger
	tracer             trace.Tracer
	runs, declined     metric.Int64Counter
	queueWait, runTime metric.Float64Histogram
	gauges             metric.Registration
}

func newTelemetry(n *Node) (*telemetry, error) {
	t := &telemetry{logger: n.cfg.Logger, tracer: n.cfg.TracerProvider.Tracer(instrumentation)}
	meter := n.cfg.MeterProvider.Meter(instrumentation)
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
		s := n.Status()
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
		t.runs.Add(context.Background(), 1, metric.WithAttributes(attribute.String("action", string(action)), attribute.String("outcome", outcome(fault))))
	}
}

// Why an offer was declined, which is not the job's outcome: another node may run it.
const (
	declinedFull      = "full"
	declinedDraining  = "draining"
	declinedWithdrawn = "withdrawn"
)

func declineReason(fault *protocol.Fault) string {
	if fault == errDraining {
		return declinedDraining
	}
	return declinedFull
}

func (t *telemetry) countDeclined(reason string) {
	t.declined.Add(context.Background(), 1, metric.WithAttributes(attribute.String("reason", reason)))
}

func outcome(fault *protocol.Fault) string {
	if fault == nil {
		return "OK"
	}
	return string(fault.Code)
}

// requestSpan follows one request on the node.
type requestSpan struct {
	telemetry *telemetry
	span      trace.Span
	action    protocol.Action
	identity  string
	began     time.Time
}

func (t *telemetry) startRequest(x *exchange, action protocol.Action) *requestSpan {
	s := &requestSpan{telemetry: t, action: protocol.Action(format.Clip(string(action), 16)), began: time.Now()}
	x.ctx, s.span = t.tracer.Start(x.ctx, "executor.request", trace.WithSpanKind(trace.SpanKindServer))
	if s.span.IsRecording() {
		s.span.SetAttributes(attribute.String("paddock.action", string(s.action)), attribute.String("paddock.node", x.node.cfg.Name))
	}
	return s
}

func (s *requestSpan) identify(identity string) {
	if s.identity = identity; identity != "" {
		s.span.SetAttributes(attribute.String("paddock.identity", identity))
	}
}

func (s *requestSpan) decline(reason string) {
	s.span.SetAttributes(attribute.String("paddock.declined", reason))
	s.span.End()
	s.telemetry.countDeclined(reason)
}

func (s *requestSpan) end(fault *protocol.Fault) {
	if s.span.IsRecording() {
		s.span.SetAttributes(attribute.String("paddock.outcome", outcome(fault)))
		if fault != nil {
			s.span.SetStatus(codes.Error, string(fault.Code))
		}
	}
	s.span.End()
	s.telemetry.count(s.action, fault)
	s.telemetry.logger.LogAttrs(context.Background(), slog.LevelDebug, "request ended", slog.String("action", string(s.action)),
		slog.String("identity", s.identity), slog.String("outcome", outcome(fault)), slog.Duration("took", time.Since(s.began)))
}

// remoteContext reads the caller's span from W3C headers, whose names NATS takes literally.
func remoteContext(header nats.Header) context.Context {
	if header == nil {
		return context.Background()
	}
	carrier := propagation.MapCarrier{"traceparent": header.Get("traceparent"), "tracestate": header.Get("tracestate")}
	return propagation.TraceContext{}.Extract(context.Background(), carrier)
}

func traceparent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}
