package telemetry

import (
	"cmp"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The OTLP transports. The empty one means that a signal is not exported.
const (
	overHTTP = "http/protobuf"
	overGRPC = "grpc"
)

// transport reads how a signal is exported, from a screened environment. Unlike the
// specification's default, nothing is sent until an endpoint or an exporter is named.
func transport(signal string) string {
	otlp := func(name string) string {
		return cmp.Or(setting("OTEL_EXPORTER_OTLP_"+signal+"_"+name), setting("OTEL_EXPORTER_OTLP_"+name))
	}
	exporters := setting("OTEL_" + signal + "_EXPORTER")
	wanted := slices.Contains(strings.Split(exporters, ","), "otlp") || exporters == "" && otlp("ENDPOINT") != ""
	if !wanted || setting("OTEL_SDK_DISABLED") == "true" {
		return ""
	}
	return cmp.Or(otlp("PROTOCOL"), overHTTP)
}

func setting(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// screenEnvironment warns of each OTEL_* value that cannot be used, and hides it until restore
// is called, as the specification asks. The SDK alone would pass over many of them in silence.
// The values come back because MCP servers inherit them, and may support more.
func screenEnvironment(logger *slog.Logger) (restore func()) {
	original := map[string]string{}
	disabled := strings.EqualFold(setting("OTEL_SDK_DISABLED"), "true")
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, "OTEL_") || setting(name) == "" {
			continue
		}
		usable, expected := screen(name, setting(name))
		if expected != "" && !disabled {
			// The value stays out of the log, since it may be a secret in the wrong variable.
			logger.Warn("ignoring an OpenTelemetry value that is not supported", "name", name, "expected", expected)
		}
		if usable != value {
			original[name] = value
			_ = os.Setenv(name, usable) // Empty is the same as unset.
		}
	}
	return func() {
		for name, value := range original {
			_ = os.Setenv(name, value)
		}
	}
}

// screen returns the part of a value that can be used and, if that is not all of it, what was expected.
func screen(name, value string) (usable, expected string) {
	// A signal's own exporter setting takes the same values as the general one.
	general := strings.NewReplacer("OTLP_TRACES_", "OTLP_", "OTLP_METRICS_", "OTLP_").Replace(name)
	switch strings.TrimPrefix(general, "OTEL_") {
	case "SDK_DISABLED", "EXPORTER_OTLP_INSECURE":
		return oneOf(value, "true", "false")
	case "TRACES_EXPORTER":
		return someOf(value, "otlp", "none")
	case "METRICS_EXPORTER":
		return someOf(value, "otlp", "prometheus", "none")
	case "LOGS_EXPORTER":
		return someOf(value, "none")
	case "PROPAGATORS": // Paddock carries no baggage, but the specification's default should not warn.
		return someOf(value, "tracecontext", "baggage")
	case "EXPORTER_OTLP_PROTOCOL":
		return oneOf(value, overHTTP, overGRPC)
	case "EXPORTER_OTLP_COMPRESSION":
		return oneOf(value, "gzip", "none")
	case "METRICS_EXEMPLAR_FILTER":
		return oneOf(value, "always_on", "always_off", "trace_based")
	case "TRACES_SAMPLER":
		return oneOf(value, "always_on", "always_off", "traceidratio", "parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio")
	case "TRACES_SAMPLER_ARG":
		ratio, err := strconv.ParseFloat(value, 64)
		return whole(value, err == nil && ratio >= 0 && ratio <= 1, "a number from 0 to 1")
	case "RESOURCE_ATTRIBUTES":
		value = strings.TrimRight(value, ", ")
		return whole(value, isAttributes(value), "KEY=VALUE pairs, percent-encoded and separated by commas")
	case "CONFIG_FILE", "EXPERIMENTAL_CONFIG_FILE":
		return "", "no file, since only variables are read"
	}
	if slices.Contains([]string{"TIMEOUT", "INTERVAL", "DELAY", "SIZE", "LIMIT"}, name[strings.LastIndex(name, "_")+1:]) {
		// The SDK reads a negative limit as no limit.
		n, err := strconv.Atoi(value)
		return whole(value, err == nil && (n >= 0 || strings.HasSuffix(name, "_LIMIT")), "a whole number, with times in milliseconds")
	}
	return value, ""
}

func whole(value string, valid bool, wanted string) (usable, expected string) {
	if valid {
		return value, ""
	}
	return "", wanted
}

func oneOf(value string, choices ...string) (usable, expected string) {
	value = strings.ToLower(value)
	return whole(value, slices.Contains(choices, value), strings.Join(choices, " or "))
}

func someOf(list string, choices ...string) (usable, expected string) {
	var kept []string
	for value := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if value, wanted := oneOf(value, choices...); wanted == "" {
			kept = append(kept, value)
		} else {
			expected = wanted
		}
	}
	return strings.Join(kept, ","), expected
}

func isAttributes(list string) bool {
	for pair := range strings.SplitSeq(list, ",") {
		_, value, found := strings.Cut(pair, "=")
		if _, err := url.PathUnescape(value); !found || err != nil {
			return false
		}
	}
	return true
}
