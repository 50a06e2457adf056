package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
)

// add gives the server a tool that answers with JSON.
func (r *remote) add(name string, answer func(context.Context, *sdk.CallToolRequest) any) {
	r.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		value := answer(ctx, call)
		if result, ok := value.(*sdk.CallToolResult); ok {
			return result, nil
		}
		return &sdk.CallToolResult{StructuredContent: value}, nil
	})
}

// withoutHandshake makes the server speak only the later protocol.
func (r *remote) withoutHandshake() http.Handler {
	r.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			if method == "initialize" {
				return nil, fmt.Errorf("%s is obsolete", method)
			}
			return next(ctx, method, request)
		}
	})
	return r.handler(&sdk.StreamableHTTPOptions{Stateless: true})
}

func TestEachCredentialHasItsOwnSession(t *testing.T) {
	r := newRemote()
	r.add("whoami", func(_ context.Context, call *sdk.CallToolRequest) any {
		return call.Extra.TokenInfo.UserID + " " + call.Session.ID()
	})
	verify := func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		return &auth.TokenInfo{UserID: token}, nil
	}
	url := listen(t, auth.RequireBearerToken(verify, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(r.handler(nil)))
	c, provider := connect(t, Server{Name: "crm", URL: url, Headers: map[string]string{"Authorization": "Bearer shared"}})
	calls := 0
	as := func(user string) context.Context {
		calls++
		return WithHeaders(t.Context(), "crm", http.Header{"Authorization": {"Bearer " + user}, "X-Request-Id": {fmt.Sprint(calls)}})
	}
	whoami := func(ctx context.Context) string { return testkit.Must(call(ctx, provider, "whoami", ""))(t) }
	ada, shared := whoami(as("ada")), whoami(t.Context())
	if !strings.HasPrefix(ada, `"ada `) || !strings.HasPrefix(shared, `"shared `) || whoami(as("ada")) != ada {
		t.Fatalf("ada is %s, and a call without headers %s", ada, shared)
	}

	for session := range r.Sessions() {
		session.Close()
	}
	if got := whoami(as("ada")); got == ada || !strings.HasPrefix(got, `"ada `) || !strings.HasPrefix(whoami(t.Context()), `"shared `) {
		t.Errorf("after the server forgot, ada is %s", got)
	}

	whoami(as("bob"))
	for i := range maxIdleLinks {
		whoami(as(fmt.Sprint("user", i)))
	}
	testkit.Until(t, "the end of the oldest sessions", func() bool { return len(slices.Collect(r.Sessions())) == maxIdleLinks+1 })
	result := testkit.Must(testkit.Must(node())(t).Execute(as("bob"), client.Request{Code: "crm.whoami()", Providers: c.Providers()}))(t)
	wantText(t, fmt.Sprint(string(result.Value), result.Logs), `"bob `, "is gone")
}

func TestTheServersOwnStreamIsHeard(t *testing.T) {
	r := newRemote()
	// Without the call's context, the ping goes by the standalone stream.
	r.add("ping", func(_ context.Context, call *sdk.CallToolRequest) any {
		return call.Session.Ping(t.Context(), nil) == nil
	})
	c, provider := connect(t, Server{Name: "crm", URL: listen(t, r.handler(nil))})
	if got, err := call(t.Context(), provider, "ping", ""); got != "true" {
		t.Errorf("the ping was not answered: %s, %v", got, err)
	}
	r.RemoveTools("ping")
	testkit.Until(t, "the new list", func() bool { return len(c.Providers()[0].Tools) == 2 })
}

func TestTheLaterProtocol(t *testing.T) {
	r := newRemote()
	r.AddTool(&sdk.Tool{Name: "route", InputSchema: json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)},
		func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{StructuredContent: call.Extra.Header.Get("Mcp-Param-Region")}, nil
		})
	c, provider := connect(t, Server{Name: "crm", URL: listen(t, r.withoutHandshake())})
	for region, want := range map[string]string{`"eu"`: `"eu"`, `"é\r\nX: 1"`: `"=?base64?w6kNClg6IDE=?="`} {
		if got, err := call(t.Context(), provider, "route", `{"region":`+region+`}`); got != want {
			t.Errorf("%s gave %s, %v", region, got, err)
		}
	}
	r.RemoveTools("route")
	testkit.Until(t, "the new list", func() bool { return len(c.Providers()[0].Tools) == 2 })
}

// scripted is a real server, except for the POSTs that interfere answers itself.
func scripted(t *testing.T, r *remote, interfere func(w http.ResponseWriter, session, method string, id json.RawMessage) bool) Server {
	handler := r.handler(nil)
	return Server{Name: "crm", URL: listen(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		var message struct {
			ID     json.RawMessage
			Method string
		}
		if json.Unmarshal(body, &message) != nil || !interfere(w, request.Header.Get("Mcp-Session-Id"), message.Method, message.ID) {
			handler.ServeHTTP(w, request)
		}
	}))}
}

func TestEveryWayToForgetASession(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadRequest} {
		var first sync.Once
		var forgotten atomic.Value
		var performed, refused atomic.Int32
		r := newRemote()
		r.add("write", func(context.Context, *sdk.CallToolRequest) any { return performed.Add(1) })
		c, _ := connect(t, scripted(t, r, func(w http.ResponseWriter, session, method string, _ json.RawMessage) bool {
			if method == "tools/call" {
				first.Do(func() { forgotten.Store(session) })
			}
			if forgotten.Load() != session {
				return false
			}
			// The other refusals are still on their way when the first call has been performed in a new session.
			if method == "tools/call" {
				first := refused.Add(1) == 1
				testkit.Eventually(func() bool { return first && refused.Load() > 1 || performed.Load() > 0 })
				if !first {
					time.Sleep(100 * time.Millisecond) // a slow server
				}
			}
			w.WriteHeader(status)
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"Session not found"}}`)
			return true
		}))
		wantText(t, run(t, c, `return (await Promise.all([1, 2, 3, 4].map(() => crm.write()))).sort()`), "[1,2,3,4]", "is gone")
	}
}

func TestAFaultyHTTPAnswerKeepsTheSession(t *testing.T) {
	const nan = `{"jsonrpc":"2.0","id":ID,"result":{"a":NaN}}`
	for _, c := range []struct {
		status            int
		kind, body, wants string
	}{
		{400, "application/json", `{"jsonrpc":"2.0","id":ID,"error":{"code":-32602,"message":"bad row"}}`, "-32602"},
		{200, "application/json", `{"jsonrpc":"2.0","id":ID,"error":{"code":-32003,"message":"no"}}`, "-32003"},
		{404, "application/json", `{"jsonrpc":"2.0","id":ID,"error":{"code":-32001,"message":"no such row"}}`, "-32001"},
		{303, "text/plain", "", "unknown"},
		{0, "", "", "unknown"},
		{200, "application/json", nan, "unknown"},
		{200, "text/html", "<p>Sign in</p>", "unknown"},
		{200, "text/event-stream", "data: " + nan + "\n\n", "unknown"},
		{200, "text/event-stream", ": nothing\n\n", "unknown"},
	} {
		var calls, sessions atomic.Int32
		_, provider := connect(t, scripted(t, newRemote(), func(w http.ResponseWriter, _, method string, id json.RawMessage) bool {
			if method == "initialize" {
				sessions.Add(1)
			}
			if method != "tools/call" || calls.Add(1) > 1 {
				return false
			}
			if c.status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Content-Type", c.kind)
			w.Header().Set("Location", "/")
			w.WriteHeader(c.status)
			fmt.Fprint(w, strings.ReplaceAll(c.body, "ID", string(id)))
			return true
		}))
		got, err := call(WithHeaders(t.Context(), "crm", http.Header{"Idempotency-Key": {"1"}}), provider, "echo", "")
		if failure, ok := errors.AsType[*client.ToolError](err); ok {
			got = failure.Code
		} else if errors.Is(err, client.ErrOutcomeUnknown) {
			got = "unknown"
		}
		if _, next := call(t.Context(), provider, "echo", ""); got != c.wants || next != nil || calls.Load() != 2 || sessions.Load() != 1 {
			t.Errorf("%s gave %v, then %v, in %d calls and %d sessions", c.body, err, next, calls.Load(), sessions.Load())
		}
	}
}

func TestABrokenStreamIsResumed(t *testing.T) {
	r := newRemote()
	var performed atomic.Int32
	r.add("slow", func(_ context.Context, call *sdk.CallToolRequest) any {
		call.Extra.CloseSSEStream(sdk.CloseSSEStreamArgs{RetryAfter: 1e6})
		return performed.Add(1)
	})
	_, provider := connect(t, Server{Name: "crm", URL: listen(t, r.handler(&sdk.StreamableHTTPOptions{EventStore: sdk.NewMemoryEventStore(nil)}))})
	if got, err := call(t.Context(), provider, "slow", ""); got != "1" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAnUntypedURLFallsBackToTheEventStream(t *testing.T) {
	r := newRemote()
	_, provider := connect(t, Server{Name: "crm", URL: listen(t, sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return r.Server }, nil))})
	if got, err := call(t.Context(), provider, "echo", `{"n":1}`); !strings.HasPrefix(got, `[{"n":1}`) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAResetStreamIsNotSentAgain(t *testing.T) {
	url, transport, requests := testkit.ResettingServer(t)
	if _, err := Connect(t.Context(), Config{Servers: []Server{{Name: "crm", URL: url}}, Transport: transport, StartTimeout: testkit.Patience}); err == nil || requests.Load() != 1 {
		t.Errorf("%d requests gave %v", requests.Load(), err)
	}
}
