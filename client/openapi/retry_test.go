package openapi_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

const keyed = "parameters: [{name: Idempotency-Key, in: header, required: true}]"

// inTurn gives each request the next reply, and the last one from then on.
func inTurn(replies ...http.HandlerFunc) http.HandlerFunc {
	var count atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) { replies[min(int(count.Add(1)), len(replies))-1](w, r) }
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// offline has a transport that opens no connection.
func offline(m *mock) openapi.Config {
	return openapi.Config{URL: "http://api.test", HTTPClient: &http.Client{Transport: m}}
}

func TestRetries(t *testing.T) {
	for _, c := range []struct {
		method, input string
		status        int
		after, want   string
	}{
		{"get", "{}", 429, "", "3 in 1.5s"},
		{"put", "{}", 503, "7", "3 in 14s"},
		{"delete", "{}", 429, "Sat, 01 Jan 2000 00:00:09 GMT", "3 in 9s"},
		{"get", "{}", 429, "-1", "3 in 1.5s"},
		{"get", "{}", 429, "31", "1 in 0s"},
		{"get", "{}", 429, "1e999", "1 in 0s"},
		{"get", "{}", 429, "25", "2 in 25s"}, // The next wait would pass the deadline.
		{"get", "{}", 500, "1", "1 in 0s"},
		{"post", "{}", 429, "1", "1 in 0s"},
		{"patch", `{"Idempotency-Key": " "}`, 503, "1", "1 in 0s"},
		{"post", `{"Idempotency-Key": "k"}`, 503, "1", "3 in 2s"},
	} {
		synctest.Test(t, func(t *testing.T) { // Its clock is not the real one.
			m, start := &mock{reply: answer(c.status, "", "Retry-After", c.after)}, time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
			defer cancel()
			_, err := load(t, v3(c.method+" /x", keyed), offline(m)).Tools[0].Handler(ctx, []byte(c.input))
			holds(t, fmt.Sprint(err), fmt.Sprint("answered ", c.status))
			same(t, fmt.Sprint(len(m.take()), " in ", time.Since(start)), c.want)
		})
	}
}

func TestOutcomes(t *testing.T) {
	for _, c := range []struct {
		method string
		reply  http.HandlerFunc
		code   string
		status protocol.CallStatus
		count  int
	}{
		{"post", hangUp, "OUTCOME_UNKNOWN", protocol.CallUnknown, 1},
		{"get", hangUp, "OUTCOME_UNKNOWN", protocol.CallUnknown, 1},
		{"post", answer(500, ""), "HTTP_500", protocol.CallFailed, 1},
		{"post", answer(502, ""), "HTTP_502", protocol.CallUnknown, 1},
		{"put", answer(504, ""), "HTTP_504", protocol.CallUnknown, 1},
		{"get", answer(502, ""), "HTTP_502", protocol.CallFailed, 1},
		{"post", answer(301, "", "Location", "/y"), "HTTP_301", protocol.CallFailed, 1},
		{"post", answer(302, "", "Location", "/y"), "HTTP_302", protocol.CallUnknown, 1},
		{"post", inTurn(answer(307, "", "Location", "/y"), answer(200, "")), "", protocol.CallOK, 2},
		{"post", inTurn(answer(303, "", "Location", "/y"), answer(302, "", "Location", "/z"), answer(200, "")), "", protocol.CallOK, 3},
		{"put", inTurn(answer(303, "", "Location", "/y"), answer(503, "", "Retry-After", "0")), "HTTP_503", protocol.CallUnknown, 2},
		{"get", answer(302, "", "Location", "/x"), "HTTP_302", protocol.CallFailed, 11},
	} {
		m := newMock(t, c.reply)
		_, result := run(t.Context(), t, load(t, v3(c.method+" /x", ""), openapi.Config{URL: m.URL}), "api.op()")
		same(t, fmt.Sprint(result.Calls[0].ErrorCode, result.Calls[0].Status, len(m.take())), fmt.Sprint(c.code, c.status, c.count))
	}
	// This transport does not say which request a response is for.
	m := &mock{reply: inTurn(answer(303, "", "Location", "/y"), answer(302, "", "Location", "/z"), answer(404, ""))}
	_, result := run(t.Context(), t, load(t, v3("post /x", ""), offline(m)), "api.op()")
	same(t, fmt.Sprint(result.Calls[0].Status, len(m.take())), fmt.Sprint(protocol.CallUnknown, 3))
}

func TestRequestThatMayNotHaveLeft(t *testing.T) {
	refused := errors.New("refused")
	for want, transport := range map[protocol.CallStatus]http.RoundTripper{
		protocol.CallFailed:  &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, refused }},
		protocol.CallUnknown: testkit.Transport(func(*http.Request) (*http.Response, error) { return nil, refused }),
	} {
		config := openapi.Config{URL: "http://api.test/private-path?key=hunter2", HTTPClient: &http.Client{Transport: transport}}
		got, result := run(t.Context(), t, load(t, v3("post /x", ""), config), "api.op()")
		same(t, result.Calls[0].Status, want)
		lacks(t, got, "private-path")
	}
}

// A call that succeeds leaves a connection, on which the next is cut off.
func TestReusedConnectionBreaks(t *testing.T) {
	for _, c := range []struct {
		method, input string
		then          int
		want          string
	}{
		{"get", "{}", 200, "2 <nil>"},
		{"post", `{"Idempotency-Key": "k"}`, 200, "2 <nil>"},
		{"post", `{"Idempotency-Key": "k"}`, 409, "2 unknown"},
		{"post", `{"Idempotency-Key": ""}`, 200, "1 unknown"},
		{"post", "{}", 200, "1 unknown"},
		{"put", "{}", 200, "1 unknown"},
		{"delete", "{}", 200, "1 unknown"},
	} {
		m := newMock(t, inTurn(answer(204, ""), hangUp, answer(c.then, "")))
		own := &http.Client{Transport: &http.Transport{MaxConnsPerHost: 1}}
		call := load(t, v3(c.method+" /x", keyed), openapi.Config{URL: m.URL, HTTPClient: own}).Tools[0].Handler
		testkit.Must(call(t.Context(), []byte(c.input)))(t)
		same(t, m.only(t).Header["Idempotency-Key"] != nil, strings.Contains(c.input, `"k"`))
		_, err := call(t.Context(), []byte(c.input))
		if errors.Is(err, client.ErrOutcomeUnknown) {
			err = errors.New("unknown")
		}
		same(t, fmt.Sprint(len(m.take()), " ", err), c.want)
	}
}

// net/http sends any request again whose HTTP/2 stream is reset with PROTOCOL_ERROR, which does not say that nothing was done.
func TestResetStreamDoesNotRepeatAWrite(t *testing.T) {
	url, transport, requests := testkit.ResettingServer(t)
	p := load(t, v3("post /x", ""), openapi.Config{URL: url, HTTPClient: &http.Client{Transport: transport}})
	holds(t, eval(t, p, "api.op()"), "OUTCOME_UNKNOWN")
	same(t, requests.Load(), 1)
}

func TestProgramMayGiveTheKey(t *testing.T) {
	same(t, sends(t, v3("post /x", keyed), `{"Idempotency-Key": "mine"}`).Header.Get("Idempotency-Key"), "mine")
	holds(t, sends(t, v3("post /x", "parameters: [{name: x-idempotency-key, in: header}]"), "").Header.Get("X-Idempotency-Key"), "-1")
	same(t, sends(t, v3("post /x", ""), "").Header.Get("Idempotency-Key"), "")
}

func TestDurableRunKeepsItsKeyAndNoCredential(t *testing.T) {
	m := newMock(t, inTurn(answer(429, "", "Retry-After", "0", "Connection", "close"), hangUp, echo(200)))
	dir := t.TempDir()
	runner := testkit.Must(durable.New(testkit.Must(node())(t).Client, durable.Config{Store: testkit.Must(durable.OpenDir(dir))(t)}))(t)
	request := durable.Request{Request: client.Request{Code: "return await api.op()", Providers: []client.Provider{load(t, v3("post /x", keyed), openapi.Config{URL: m.URL})}}}
	ctx := openapi.WithHeaders(t.Context(), "api", http.Header{"Authorization": {"Bearer hunter2"}})
	if _, err := runner.Run(ctx, "run", request); !errors.Is(err, protocol.Paused) {
		t.Fatalf("got %v, want a pause", err)
	}
	testkit.Must(runner.Decide(ctx, "run", durable.Decision{Verdict: durable.Again, By: "tester"}, 1))(t)
	request.Code = ""
	result := testkit.Must(runner.Resume(ctx, "run", request))(t)
	seen := m.take()
	same(t, len(seen), 3)
	for _, r := range seen {
		same(t, r.Header.Get("Idempotency-Key"), client.CallID{RunID: result.RunID, Number: 1}.Key())
	}
	journal := string(testkit.Must(os.ReadFile(filepath.Join(dir, "run.journal")))(t))
	holds(t, journal, "[credential]")
	lacks(t, journal, "hunter2")
}
