package mcp

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/internal/headers"
)

type headersKey struct{ server string }

// WithHeaders returns a context whose calls to the HTTP server of that name, as
// it is configured, carry these headers in place of configured ones of the same
// names. Give it to Execute, and a program's calls are made as that user.
//
// Each set of headers has a session of its own at the server, since servers bind a session to its
// user. Headers that only trace a request, such as traceparent and X-Request-Id, do not count.
func WithHeaders(ctx context.Context, server string, header http.Header) context.Context {
	return headers.With(ctx, headersKey{server}, header)
}

// tracing names the headers that describe one request, and not who makes it.
var tracing = []string{"Traceparent", "Tracestate", "Baggage", "X-Request-Id", "X-Correlation-Id", "Idempotency-Key"}

// credential returns the headers of ctx that may say who calls the server.
func (s Server) credential(ctx context.Context) http.Header {
	if s.URL == "" {
		return nil
	}
	kept := headers.From(ctx, headersKey{s.Name}).Clone()
	maps.DeleteFunc(kept, func(name string, _ []string) bool { return slices.Contains(tracing, name) })
	return kept
}

// headerTransport makes every request of one session, whatever its context, with that session's credential.
type headerTransport struct {
	server     Server
	credential http.Header
	next       http.RoundTripper
}

func (t *headerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Headers hold credentials, so they do not follow a redirect to another origin.
	if endpoint, err := url.Parse(t.server.URL); err == nil && request.URL.Scheme == endpoint.Scheme && request.URL.Host == endpoint.Host {
		request = request.Clone(request.Context())
		for name, value := range t.server.Headers {
			request.Header.Set(name, value)
		}
		maps.Copy(request.Header, t.credential)
		given := headers.From(request.Context(), headersKey{t.server.Name})
		for _, name := range tracing {
			if values := given[name]; values != nil {
				request.Header[name] = values
			}
		}
		// Under these names, net/http would send a call again by itself. An MCP server need not heed them.
		for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
			if values := request.Header[name]; values != nil {
				delete(request.Header, name)
				request.Header[strings.ToLower(name)] = values
			}
		}
	}
	return t.next.RoundTrip(request)
}
