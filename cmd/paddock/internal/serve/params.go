package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/mcp"
	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// common has the parameters of every method that runs a program.
type common struct {
	Providers []struct {
		Name, Description string
		Tools             []struct {
			Name, Description         string
			InputSchema, OutputSchema schema
			client.Annotations
		}
	}
	Limits struct {
		Timeout     milliseconds `json:"timeoutMs"`
		WallTimeout milliseconds `json:"wallTimeoutMs"`
		Memory      int64        `json:"memoryBytes"`
	}
	Headers            map[string]map[string]*string
	Events, BeforeCall bool
	Traceparent        string
}

// program adds those of a method that is given programs.
type program struct {
	common
	Modules  map[string]string
	Outbound protocol.Outbound
}

// milliseconds may have a fraction, as a time that was computed often has.
type milliseconds float64

// duration keeps a time that is too long or too short from wrapping around, or from becoming zero, which means the default.
func (m milliseconds) duration() time.Duration {
	return time.Duration(math.Ceil(max(min(float64(m)*1e6, 1<<62), -1<<62)))
}

// schema is JSON, of which null means none.
type schema json.RawMessage

func (s *schema) UnmarshalJSON(text []byte) error {
	if string(text) != "null" {
		*s = slices.Clone(text)
	}
	return nil
}

// request returns a request that lacks only its program. Only its OnEvent is tied to ctx: the other callbacks find their request in their own context.
func (s *server) request(ctx context.Context, p common) client.Request {
	backend := s.backend.Load()
	request := client.Request{Providers: backend.Providers(), OnEvent: s.events(ctx, p), Limits: protocol.Limits{
		Timeout:     cmp.Or(p.Limits.Timeout.duration(), backend.Limits.Timeout),
		WallTimeout: cmp.Or(p.Limits.WallTimeout.duration(), backend.Limits.WallTimeout),
		Memory:      cmp.Or(p.Limits.Memory, backend.Limits.Memory),
	}}
	for _, declared := range p.Providers {
		provider := client.Provider{Name: declared.Name, Description: declared.Description}
		for _, t := range declared.Tools {
			tool := client.Tool{Name: t.Name, Description: t.Description, InputSchema: []byte(t.InputSchema), OutputSchema: []byte(t.OutputSchema), Annotations: t.Annotations}
			tool.Handler = s.handler(provider.Name, tool)
			provider.Tools = append(provider.Tools, tool)
		}
		request.Providers = append(request.Providers, provider)
	}
	if p.BeforeCall {
		request.Interceptor = s.beforeCall
	}
	return request
}

func (s *server) programRequest(ctx context.Context, p program) (client.Request, error) {
	request := s.request(ctx, p.common)
	request.Modules, request.Outbound = p.Modules, cmp.Or(p.Outbound, s.backend.Load().Outbound)
	if request.Outbound != protocol.OutboundDisabled && request.Outbound != protocol.OutboundNative {
		return request, protocol.InvalidRequest.Faultf(`outbound is %q, and must be "disabled" or "native"; to send requests yourself, give the program a tool`, format.Clip(string(p.Outbound), 80))
	}
	return request, nil
}

// context adds the request's trace and headers.
func (s *server) context(ctx context.Context, p common) (context.Context, error) {
	for name, values := range p.Headers {
		// Under a misspelt name, the calls would go out with the configured credentials.
		if names := s.backend.Load().TakesHeaders; !slices.Contains(names, name) {
			return nil, protocol.InvalidRequest.Faultf("headers names %q, but the REST APIs and the MCP servers with a URL are %q", format.Clip(name, 80), names)
		}
		header := http.Header{}
		for key, value := range values {
			if value == nil {
				return nil, protocol.InvalidRequest.Faultf("the header %q for %s has no value", format.Clip(key, 80), name)
			}
			header.Set(key, *value)
		}
		ctx = mcp.WithHeaders(openapi.WithHeaders(ctx, name, header), name, header)
	}
	if p.Traceparent != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": p.Traceparent})
		if !trace.SpanContextFromContext(ctx).IsValid() {
			return nil, protocol.InvalidRequest.Faultf("traceparent is not of W3C's form, 00-TRACE_ID-SPAN_ID-FLAGS")
		}
	}
	return ctx, nil
}

// describeWrongType speaks of JSON where encoding/json speaks of Go.
func describeWrongType(err *json.UnmarshalTypeError) string {
	wanted := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "a boolean", reflect.Slice: "an array", reflect.Float64: "a number", reflect.Int: "an integer", reflect.Int64: "an integer",
	}[err.Type.Kind()]
	field := cmp.Or(err.Field[strings.LastIndex(err.Field, ".")+1:], "params")
	return fmt.Sprintf("%s%s: expected %s, got %s", strings.ToLower(field[:1]), field[1:], cmp.Or(wanted, "an object"), format.Clip(err.Value, 80))
}
