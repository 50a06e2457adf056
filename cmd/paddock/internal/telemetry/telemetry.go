// Package telemetry sets up OpenTelemetry from the standard OTEL_* variables.
// With none set and no /metrics page, it installs nothing.
package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

// Config says who is reporting.
type Config struct {
	// Service is the service.name, unless the environment gives one.
	Service string
	Version string
	// Scraped asks for [Telemetry.Metrics].
	Scraped bool
	// Logger receives export failures, and settings that are ignored.
	Logger *slog.Logger
}

// Telemetry is the installed global providers.
type Telemetry struct {
	// Metrics serves Prometheus text. It is nil unless [Config.Scraped] was set.
	Metrics http.Handler

	logger *slog.Logger
	stops  []func(context.Context) error
}

// Check warns of the OTEL_* settings that [Start] would warn of, and sends nothing.
func Check(ctx context.Context, logger *slog.Logger) {
	defer screenEnvironment(logger)()
	spans, metrics := exporters(ctx, logger)
	if spans != nil {
		_ = spans.Shutdown(ctx)
	}
	if metrics != nil {
		_ = metrics.Shutdown(ctx)
	}
}

// Start installs the global providers that the environment and config ask for.
// A setting that cannot be used is a warning, never an error.
func Start(ctx context.Context, config Config) (*Telemetry, error) {
	defer screenEnvironment(config.Logger)()
	t := &Telemetry{logger: config.Logger}
	spans, metrics := exporters(ctx, t.logger)
	if spans == nil && metrics == nil && !config.Scraped {
		return t, nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { t.logger.Warn("telemetry export failed", "error", err) }))
	origin, err := resource.New(ctx,
		resource.WithAttributes(
			attribute.String("service.name", config.Service),
			attribute.String("service.version", config.Version),
			attribute.String("service.instance.id", uuid.NewString())),
		resource.WithTelemetrySDK(), resource.WithHost(), resource.WithFromEnv()) // The last one wins.
	if err != nil {
		t.logger.Warn("the telemetry resource is incomplete", "error", err)
	}
	if spans != nil {
		provider := trace.NewTracerProvider(trace.WithBatcher(spans), trace.WithResource(origin))
		otel.SetTracerProvider(provider)
		otel.SetTextMapPropagator(propagation.TraceContext{})
		t.stops = append(t.stops, provider.Shutdown)
	}
	if err := t.startMetrics(metrics, config.Scraped, origin); err != nil {
		t.Close()
		return nil, fmt.Errorf("starting telemetry: %w", err)
	}
	return t, nil
}

// exporters returns nil for a signal that is not exported. They connect only when they first send.
func exporters(ctx context.Context, logger *slog.Logger) (spans trace.SpanExporter, metrics metric.Exporter) {
	// The exporters report a bad endpoint, header or certificate here. Verbosity 1 is the SDK's warning level.
	otel.SetLogger(funcr.New(func(_, report string) { logger.Warn("OpenTelemetry reports a problem", "error", report) }, funcr.Options{Verbosity: 1}))
	var err error
	switch transport("TRACES") {
	case overHTTP:
		spans, err = otlptracehttp.New(ctx)
	case overGRPC:
		spans, err = otlptracegrpc.New(ctx)
	}
	if err != nil {
		spans = nil
		logger.Warn("traces are not exported; check the OTEL_EXPORTER_OTLP_* variables", "error", err)
	}
	err = nil
	switch transport("METRICS") {
	case overHTTP:
		metrics, err = otlpmetrichttp.New(ctx)
	case overGRPC:
		metrics, err = otlpmetricgrpc.New(ctx)
	}
	if err != nil {
		metrics = nil
		logger.Warn("metrics are not exported; check the OTEL_EXPORTER_OTLP_* variables", "error", err)
	}
	return spans, metrics
}

func (t *Telemetry) startMetrics(exporter metric.Exporter, scraped bool, origin *resource.Resource) error {
	if exporter == nil && !scraped {
		return nil
	}
	options := []metric.Option{metric.WithResource(origin)}
	if scraped {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		reader, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
		if err != nil {
			return err
		}
		options = append(options, metric.WithReader(reader))
		t.Metrics = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
	}
	if exporter != nil {
		options = append(options, metric.WithReader(metric.NewPeriodicReader(exporter)))
	}
	provider := metric.NewMeterProvider(options...)
	otel.SetMeterProvider(provider)
	t.stops = append(t.stops, provider.Shutdown)
	return nil
}

// Close sends what is buffered, waiting at most 3 s for the collector.
func (t *Telemetry) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	var stopping sync.WaitGroup
	for _, stop := range t.stops {
		stopping.Go(func() {
			if err := stop(ctx); err != nil {
				t.logger.Warn("telemetry export failed", "error", err)
			}
		})
	}
	stopping.Wait()
}

// WithParent continues the trace that the TRACEPARENT variable names, if any.
func WithParent(ctx context.Context) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{
		"traceparent": os.Getenv("TRACEPARENT"),
		"tracestate":  os.Getenv("TRACESTATE"),
	})
}
