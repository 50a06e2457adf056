package mcp

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

type headersKey struct{ server string }

// WithHeaders returns a context whose calls to the HTTP server of that name, as
// it is configured, carry these headers in place of configured ones of the same
// names. Give it to Execute, and a program's calls are made as that user.
func WithHeaders(ctx context.Context, server string, headers http.Header) context.Context {
	merged := http.Header{}
	if outer, ok := ctx.Value(headersKey{server}).(http.Header); ok {
		maps.Copy(merged, outer)
	}
	for name, values := range headers.Clone() {
		merged[http.CanonicalHeaderKey(name)] = values
	}
	return context.WithValue(ctx, headersKey{server}, merged)
}

func httpTransport(server Server, next http.RoundTripper, w *wire) (sdk.Transport, error) {
	endpoint, err := url.Parse(server.URL)
	if err != nil {
		return nil, err
	}
	if next == nil {
		next = http.DefaultTransport
	}
	httpClient := &http.Client{Transport: &headerTransport{server: server, endpoint: endpoint, next: next, wire: w}}
	if server.SSE {
		return eventStream{&sdk.SSEClientTransport{Endpoint: server.URL, HTTPClient: httpClient}}, nil
	}
	return &sdk.StreamableClientTransport{Endpoint: server.URL, HTTPClient: httpClient, MaxEventSize: maxFrame}, nil
}

// eventStream keeps the older transport's stream open after the context of the start has ended.
type eventStream struct{ sdk.Transport }

func (t eventStream) Connect(ctx context.Context) (sdk.Connection, error) {
	lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	return t.Transport.Connect(lifetime)
}

type headerTransport struct {
	server   Server
	endpoint *url.URL
	next     http.RoundTripper
	wire     *wire
}

func (t *headerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Headers hold credentials, so they do not follow a redirect to another origin.
	if request.URL.Scheme == t.endpoint.Scheme && request.URL.Host == t.endpoint.Host {
		request = request.Clone(request.Context())
		for name, value := range t.server.Headers {
			request.Header.Set(name, value)
		}
		perCall, _ := request.Context().Value(headersKey{t.server.Name}).(http.Header)
		maps.Copy(request.Header, perCall)
		if version := t.wire.protocolVersion(); version != "" {
			request.Header.Set("Mcp-Protocol-Version", version)
		}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if r, ok := request.Context().Value(receiptKey{}).(*receipt); ok && request.Method == http.MethodPost {
		turnedDown := response.StatusCode >= http.StatusBadRequest && response.StatusCode < http.StatusInternalServerError
		r.reached.Store(!turnedDown)
	}
	// As a status, one user's bad credential would make the SDK end the session for all.
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		response.Body.Close()
		return nil, fmt.Errorf(`it answered %d %s; check the credentials in its "headers"`, response.StatusCode, http.StatusText(response.StatusCode))
	}
	if response.StatusCode != http.StatusOK || request.Method != http.MethodGet {
		response.Body = boundedBody{io.LimitReader(response.Body, maxFrame), response.Body}
	}
	return response, nil
}

type boundedBody struct {
	io.Reader
	io.Closer
}
