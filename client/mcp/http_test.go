package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/mcp/internal/session"
)

// remote is an SDK server. Its tool "echo" returns its input and three of its headers.
type remote struct {
	*sdk.Server
	waiting, cancelled chan struct{}
}

func newRemote() *remote {
	r := &remote{sdk.NewServer(&sdk.Implementation{Name: "remote"}, nil), make(chan struct{}), make(chan struct{})}
	object := json.RawMessage(`{"type":"object"}`)
	r.AddTool(&sdk.Tool{Name: "echo", InputSchema: object}, func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var header http.Header
		if call.Extra != nil {
			header = call.Extra.Header
		}
		return &sdk.CallToolResult{StructuredContent: json.RawMessage(fmt.Sprintf(`[%s,%q,%q,%q]`,
			call.Params.Arguments, header.Get("Authorization"), header.Get("X-Team"), header.Get("Mcp-Protocol-Version")))}, nil
	})
	r.AddTool(&sdk.Tool{Name: "wait", InputSchema: object}, func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		close(r.waiting)
		<-ctx.Done()
		close(r.cancelled)
		return nil, ctx.Err()
	})
	return r
}

func (r *remote) handler(options *sdk.StreamableHTTPOptions) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return r.Server }, options)
}

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestHTTPHeaders(t *testing.T) {
	for _, options := range []*sdk.StreamableHTTPOptions{{}, {JSONResponse: true, Stateless: true}} {
		handler := newRemote().handler(options)
		url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "wrong" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			handler.ServeHTTP(w, r)
		}))
		_, provider := connect(t, Server{Name: "crm", URL: url + "?key=secret", Headers: map[string]string{"authorization": "shared", "X-Team": "a"}})
		as := func(server, user string) context.Context {
			return WithHeaders(t.Context(), server, http.Header{"authorization": {user}})
		}
		_, err := call(as("crm", "wrong"), provider, "echo", "")
		if wantError(t, err, `"crm"`, "401"); strings.Contains(err.Error(), "secret") {
			t.Errorf("the error shows the URL's key: %v", err)
		}
		for server, user := range map[string]string{"crm": "ada", "another": "shared"} {
			want := fmt.Sprintf(`[{"id":12345678901234567891},%q,"a",%q]`, user, session.LastWithHandshake)
			if got, err := call(as(server, "ada"), provider, "echo", `{"id":12345678901234567891}`); got != want {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
		}
	}
}

func TestHeadersStayWithTheirOrigin(t *testing.T) {
	elsewhere := listen(t, newRemote().handler(nil))
	url := listen(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect))
	_, provider := connect(t, Server{Name: "crm", URL: url, Headers: map[string]string{"X-Team": "secret"}})
	ctx := WithHeaders(t.Context(), "crm", http.Header{"Authorization": {"secret"}})
	if got, err := call(ctx, provider, "echo", ""); err != nil || strings.Contains(got, "secret") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestForgottenSessionIsOpenedAgain(t *testing.T) {
	var current atomic.Value
	current.Store(newRemote().handler(nil))
	_, provider := connect(t, Server{Name: "crm", URL: listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		current.Load().(http.Handler).ServeHTTP(w, r)
	}))})
	current.Store(newRemote().handler(nil))
	if _, err := call(t.Context(), provider, "echo", ""); err != nil {
		t.Error(err)
	}
}

func TestHTTPCancellationIsPassedOn(t *testing.T) {
	r := newRemote()
	_, provider := connect(t, Server{Name: "crm", URL: listen(t, r.handler(nil))})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-r.waiting
		cancel()
	}()
	_, err := call(ctx, provider, "wait", "")
	wantError(t, err, "canceled")
	<-r.cancelled
}

func TestServerWithoutHandshake(t *testing.T) {
	_, provider := connect(t, Server{Name: "crm", URL: listen(t, newRemote().withoutHandshake())})
	if got, err := call(t.Context(), provider, "echo", `{"id":12345678901234567891}`); !strings.Contains(got, "12345678901234567891") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEventStreamTransport(t *testing.T) {
	r := newRemote()
	url := listen(t, sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return r.Server }, nil))
	_, provider := connect(t, Server{Name: "crm", URL: url, SSE: true})
	if got, err := call(t.Context(), provider, "echo", `{"n":1}`); !strings.HasPrefix(got, `[{"n":1}`) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestHTTPStartFailure(t *testing.T) {
	_, err := Connect(t.Context(), Config{Servers: []Server{{Name: "crm", URL: listen(t, http.NotFoundHandler())}}})
	wantError(t, err, `"crm" did not start`, "Not Found")
}

func TestAnHTTPCallThatLeftAndWasNotAnsweredHasAnUnknownOutcome(t *testing.T) {
	const hangUp, stopped = 1, 2
	for failure, unknown := range map[int]bool{hangUp: true, http.StatusBadGateway: true, http.StatusUnauthorized: false, http.StatusTooManyRequests: false, stopped: false} {
		var broken atomic.Bool
		handler := newRemote().handler(&sdk.StreamableHTTPOptions{Stateless: true})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// On a connection that is reused, a request can leave before its close is noticed.
			w.Header().Set("Connection", "close")
			switch {
			case !broken.Load():
				handler.ServeHTTP(w, r)
			case failure == hangUp:
				panic(http.ErrAbortHandler)
			default:
				w.WriteHeader(failure)
			}
		}))
		t.Cleanup(server.Close)
		_, provider := connect(t, Server{Name: "crm", URL: server.URL})
		broken.Store(true)
		if failure == stopped {
			server.Close()
		}
		if _, err := call(t.Context(), provider, "echo", ""); err == nil || errors.Is(err, client.ErrOutcomeUnknown) != unknown {
			t.Errorf("failure %d gave %v", failure, err)
		}
	}
}
