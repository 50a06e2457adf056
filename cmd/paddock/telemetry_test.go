package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/uuid"
)

func TestTelemetryIsFlushed(t *testing.T) {
	var traces, metrics stream
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/traces", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&traces, r.Body) })
	mux.HandleFunc("/v1/metrics", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&metrics, r.Body) })
	collector := httptest.NewServer(mux)
	defer collector.Close()
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL

	start(t, endpoint, "OTEL_SDK_DISABLED=true", "run", "-e", "1").exits(0)
	if traces.String()+metrics.String() != "" {
		t.Error("a disabled SDK exported")
	}
	parent := "TRACEPARENT=00-" + strings.Repeat("41", 16) + "-" + strings.Repeat("42", 8) + "-01"
	start(t, endpoint, parent, "OTEL_SERVICE_NAME=mine", "run", "-e", "1").exits(0)
	for _, want := range []string{"executor.request", "mine", strings.Repeat("A", 16)} {
		if !strings.Contains(traces.String(), want) {
			t.Errorf("the traces lack %q", want)
		}
	}
	if !strings.Contains(metrics.String(), "mine") {
		t.Error("no metrics arrived")
	}
}

func TestTelemetryOverGRPC(t *testing.T) {
	var received stream
	collector := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(&received, io.MultiReader(strings.NewReader(r.URL.Path), r.Body))
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		_, _ = w.Write(make([]byte, 5)) // The frame of an empty message.
	}))
	collector.Config.Protocols = new(http.Protocols)
	collector.Config.Protocols.SetUnencryptedHTTP2(true)
	collector.Start()
	defer collector.Close()

	start(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "run", "-e", "1").exits(0)
	for _, want := range []string{"TraceService/Export", "MetricsService/Export", "executor.request"} {
		if !strings.Contains(received.String(), want) {
			t.Errorf("the collector did not get %q", want)
		}
	}
}

func TestEachProcessIsAnInstance(t *testing.T) {
	t.Parallel()
	instance := func(attributes string) string {
		broker := start(t, "OTEL_RESOURCE_ATTRIBUTES="+attributes, "broker", "--listen", anyPort, "--admin", anyPort)
		response, err := http.Get("http://" + broker.await(adminAddr) + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		_, rest, _ := strings.Cut(string(must(io.ReadAll(response.Body))), `service_instance_id="`)
		id, _, _ := strings.Cut(rest, `"`)
		return id
	}
	// A list that does not parse is discarded whole.
	if one, other := instance(""), instance("service.instance.id=mine,broken"); uuid.Validate(one) != nil || uuid.Validate(other) != nil || one == other {
		t.Errorf("two processes are %q and %q", one, other)
	}
	if got := instance("service.instance.id=mine"); got != "mine" {
		t.Errorf("the environment's id became %q", got)
	}
}

func TestUnusableTelemetrySettingsAreWarnings(t *testing.T) {
	t.Parallel()
	var received stream
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(&received, r.URL.Path, r.Header.Get("Content-Type"))
	}))
	defer collector.Close()
	settings := []string{
		"OTEL_TRACES_EXPORTER=zipkin", "OTEL_METRICS_EXPORTER=console,OTLP", "OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "OTEL_SDK_DISABLED=1",
		"OTEL_TRACES_SAMPLER=xray", "OTEL_BSP_MAX_QUEUE_SIZE=-1", "OTEL_EXPORTER_OTLP_TRACES_TIMEOUT=5s", "OTEL_PROPAGATORS=b3",
		"OTEL_RESOURCE_ATTRIBUTES=hunter2", "OTEL_EXPORTER_OTLP_HEADERS=Bearer hunter2",
	}
	var names []string
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		names = append(names, name)
	}
	settings = append(settings, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)

	check := start(t, append(settings, "worker", "--check")...).exits(0, names...)
	if said := check.stderr.String(); received.String() != "" || strings.Count(said, "level=WARN") != strings.Count(said, "\n") {
		t.Errorf("--check sent %q, and said:\n%s", &received, said)
	}
	start(t, append(settings, "run", "-e", "1")...).exits(0, names...)
	for _, want := range []string{"/v1/traces application/x-protobuf", "/v1/metrics application/x-protobuf"} {
		if !strings.Contains(received.String(), want) {
			t.Errorf("the defaults did not apply: the collector got %q", &received)
		}
	}
}
