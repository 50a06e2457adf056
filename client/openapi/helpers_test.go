package openapi_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/client/typescript"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/worker/local"
)

var node = sync.OnceValues(func() (*local.Paddock, error) { return local.Start(local.Config{}) })

// mock is a loopback server, or a transport that opens no connection. It keeps the requests that it gets.
type mock struct {
	URL   string
	reply http.HandlerFunc

	mu   sync.Mutex
	seen []request
}

type request struct {
	*http.Request
	body string
}

// newMock answers with 204 if reply is nil.
func newMock(t testing.TB, reply http.HandlerFunc) *mock {
	m := &mock{reply: reply}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(cmp.Or[io.Reader](r.Body, http.NoBody))
	m.mu.Lock()
	m.seen = append(m.seen, request{r.Clone(context.Background()), string(body)})
	m.mu.Unlock()
	if m.reply == nil {
		w.WriteHeader(http.StatusNoContent)
	} else {
		m.reply(w, r)
	}
}

func (m *mock) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

// take returns the requests that have come since it was last called.
func (m *mock) take() (seen []request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	seen, m.seen = m.seen, nil
	return seen
}

func (m *mock) only(t testing.TB) request {
	t.Helper()
	seen := m.take()
	if len(seen) != 1 {
		t.Fatalf("%d requests came, want 1", len(seen))
	}
	return seen[0]
}

// answer gives a fixed response. Headers alternate names and values.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = nil
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// v3 and v2 write a document with the one operation api.op, from its method and path, its fields, and any more of the document.
func v3(route, fields string, more ...string) string {
	return oneOperation("openapi: 3.1.0", route, fields, more)
}

func v2(route, fields string, more ...string) string {
	return oneOperation("swagger: 2.0", route, fields, more)
}

func oneOperation(version, route, fields string, more []string) string {
	method, path, _ := strings.Cut(route, " ")
	return fmt.Sprintf("%s\npaths: {%q: {%s: {operationId: op, %s}}}\n%s", version, path, method, fields, strings.Join(more, "\n"))
}

func tryLoad(ctx context.Context, text string, config openapi.Config) (client.Provider, []string, error) {
	config.Name, config.Document, config.FS = "api", "api.yaml", fstest.MapFS{"api.yaml": {Data: []byte(text)}}
	return openapi.Load(ctx, config)
}

// load wants one warning for each text, which holds it.
func load(t testing.TB, text string, config openapi.Config, warned ...string) client.Provider {
	t.Helper()
	if config.URL == "" && config.HTTPClient == nil {
		config.URL = newMock(t, nil).URL
	}
	provider, warnings, err := tryLoad(t.Context(), text, config)
	if err != nil || len(warnings) != len(warned) {
		t.Fatalf("got %v and the warnings %q, want %q", err, warnings, warned)
	}
	for i, want := range warned {
		holds(t, warnings[i], want)
	}
	return provider
}

// run evaluates an expression in a real program. It gives the value's JSON, or the error's code and message.
func run(ctx context.Context, t testing.TB, p client.Provider, expression string) (string, *client.Result) {
	t.Helper()
	result, err := testkit.Must(node())(t).Execute(ctx, client.Request{Providers: []client.Provider{p},
		Code: "try { return await (" + expression + ") } catch (e) { return `${e.code}: ${e.message}` }"})
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	text := string(result.Value)
	_ = result.Decode(&text) // A string loses its quotes.
	return text, result
}

func eval(t testing.TB, p client.Provider, expression string) string {
	t.Helper()
	text, _ := run(t.Context(), t, p, expression)
	return text
}

// sends calls api.op, and returns the request that it makes.
func sends(t testing.TB, text, input string) request {
	t.Helper()
	m := newMock(t, nil)
	if got, result := run(t.Context(), t, load(t, text, openapi.Config{URL: m.URL}), "api.op("+input+")"); result.Calls[0].Error != "" {
		t.Fatalf("%s gave %s", input, got)
	}
	return m.only(t)
}

// refuses calls api.op, and wants nothing sent.
func refuses(t testing.TB, text, input, why string) {
	t.Helper()
	m := newMock(t, nil)
	got, result := run(t.Context(), t, load(t, text, openapi.Config{URL: m.URL}), "api.op("+input+")")
	holds(t, got, "INVALID_INPUT: ", why)
	same(t, fmt.Sprint(len(m.take()), " ", result.Calls[0].Status), "0 refused")
}

func declare(t testing.TB, providers ...client.Provider) string {
	t.Helper()
	return testkit.Must(typescript.Declarations(providers...))(t)
}

func toolNames(p client.Provider) string {
	var names []string
	for _, tool := range p.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func same[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.500v, want %v", fmt.Sprint(got), want)
	}
}

func holds(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%.2000s\nlacks %q", text, want)
		}
	}
}

func lacks(t testing.TB, text, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Errorf("%.2000s\nholds %q", text, unwanted)
	}
}
