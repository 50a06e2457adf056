package worker_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/local"
)

// fetchSite is a loopback server, and a node to fetch from it.
type fetchSite struct {
	*httptest.Server
	paddock *local.Paddock
	hits    atomic.Int32
	// hanging and dropped are closed when /hang is asked for, and when that request is withdrawn.
	hanging, dropped chan struct{}
}

func newFetchSite(t *testing.T, policy func(address string) worker.Egress) *fetchSite {
	t.Helper()
	s := &fetchSite{hanging: make(chan struct{}), dropped: make(chan struct{})}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	config := local.Config{Worker: worker.Config{Limits: protocol.Limits{Timeout: noHurry}}}
	if policy != nil {
		config.Worker.Egress = policy(s.Listener.Addr().String())
	}
	var err error
	if s.paddock, err = local.Start(config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.paddock.Close)
	return s
}

func (s *fetchSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.hits.Add(1)
	switch r.URL.Path {
	case "/redirect":
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusTemporaryRedirect)
	case "/zeros":
		var size int
		_, _ = fmt.Sscan(r.URL.Query().Get("kib"), &size)
		w.Header().Set("Content-Encoding", "gzip")
		packed, kib := gzip.NewWriter(w), make([]byte, 1024)
		defer packed.Close()
		for range size {
			if _, err := packed.Write(kib); err != nil {
				return
			}
		}
	case "/slow":
		delay, _ := time.ParseDuration(r.URL.Query().Get("for"))
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
		}
	case "/hang":
		close(s.hanging)
		<-r.Context().Done()
		close(s.dropped)
	case "/once-hanging", "/once-dropped":
		signal := s.hanging
		if r.URL.Path == "/once-dropped" {
			signal = s.dropped
		}
		select {
		case <-signal:
		case <-r.Context().Done():
		}
	default:
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Seen", r.Method+" "+r.Header.Get("X-Sent"))
		w.WriteHeader(http.StatusTeapot)
		_, _ = w.Write(body)
	}
}

// request gives a program the site's URL as `site`.
func (s *fetchSite) request(mode protocol.Outbound, code string) client.Request {
	request := client.Request{Code: fmt.Sprintf("const site = %q; %s", s.URL, code), Outbound: mode}
	if mode == protocol.OutboundCaller {
		request.Transport = s.Client().Transport
	}
	return request
}

func TestFetchIsDisabledByDefault(t *testing.T) {
	s := newFetchSite(t, nil)
	_, err := s.paddock.Execute(t.Context(), s.request("", `await fetch(site)`))
	if !errors.Is(err, protocol.ProgramError) || !strings.Contains(err.Error(), "outbound access is disabled") || s.hits.Load() != 0 {
		t.Errorf("%d requests, error %v", s.hits.Load(), err)
	}
}

func TestFetchIsAlikeInBothModes(t *testing.T) {
	for _, mode := range []protocol.Outbound{protocol.OutboundCaller, protocol.OutboundNative} {
		t.Run(string(mode), func(t *testing.T) {
			s := newFetchSite(t, nil)
			for code, want := range map[string]string{
				`const r = await fetch(site + "/redirect?to=/echo", {method: "PUT", headers: {"x-sent": "é"}, body: new Uint8Array([0, 255])});
				 return [r.status, r.redirected, r.headers.get("x-seen"), await r.bytes()]`: `[418,true,"PUT é","AP8="]`,
				`return (await (await fetch(site + "/zeros?kib=4000")).arrayBuffer()).byteLength`: `4096000`,
				`return fetch(site + "/zeros?kib=33000").catch((e) => e.name)`:                    `"TypeError"`,
				`const all = await Promise.all(Array.from({length: 100}, (_, body) => fetch(site, {method: "POST", body}).then((r) => r.json())));
				 return all.every((n, i) => n === i)`: `true`,
				`const c = new AbortController(), hung = fetch(site + "/hang", {signal: c.signal}).catch((e) => e.name);
				 await fetch(site + "/once-hanging"); c.abort(); await fetch(site + "/once-dropped"); return hung`: `"AbortError"`,
				`return fetch(site + "/slow?for=1h", {signal: AbortSignal.timeout(1)}).catch((e) => e.name)`: `"TimeoutError"`,
			} {
				if result, err := s.paddock.Execute(t.Context(), s.request(mode, code)); err != nil || string(result.Value) != want {
					t.Errorf("%s\n got %+v, %v\nwant %s", code, result, err, want)
				}
			}
			for _, code := range []string{
				`await fetch(site + "/zeros?kib=1048576")`,
				`await fetch(site, {method: "POST", body: new Uint8Array(33 << 20)})`,
			} {
				if _, err := s.paddock.Execute(t.Context(), s.request(mode, code)); !errors.Is(err, protocol.PayloadTooLarge) {
					t.Errorf("%s\n got %v", code, err)
				}
			}
		})
	}
}

func TestOnlyNativeFetchSpendsTheRunClock(t *testing.T) {
	s := newFetchSite(t, nil)
	outlast := func(mode protocol.Outbound, limit, fetchTakes time.Duration) outcome {
		request := s.request(mode, fmt.Sprintf(`await fetch(site + "/slow?for=%s"); return 1`, fetchTakes))
		request.Limits.Timeout = limit
		result, err := s.paddock.Execute(t.Context(), request)
		return outcome{result, err}
	}
	var o outcome
	someLimit(t, "a fetch through the caller", func(limit time.Duration) bool {
		o = outlast(protocol.OutboundCaller, limit, limit*3/2)
		return !errors.Is(o.err, protocol.Timeout)
	})
	o.wantValue(t, "1")
	outlast(protocol.OutboundNative, time.Second, testkit.Patience).wantFault(t, protocol.Timeout, "--timeout")
}

// onlyHost is a caller's transport that refuses every other host.
type onlyHost struct {
	host string
	next http.RoundTripper
}

func (o onlyHost) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host != o.host {
		return nil, errors.New("the caller forbids this host")
	}
	return o.next.RoundTrip(r)
}

func TestEveryRedirectHopIsChecked(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the forbidden server was reached") }))
	defer other.Close()
	s := newFetchSite(t, func(address string) worker.Egress { return worker.Egress{Allow: []string{address}} })
	for mode, want := range map[protocol.Outbound]string{protocol.OutboundCaller: "the caller forbids", protocol.OutboundNative: "egress policy forbids"} {
		request := s.request(mode, fmt.Sprintf(`await fetch(site + "/redirect?to=%s")`, other.URL))
		if request.Transport != nil {
			request.Transport = onlyHost{s.Listener.Addr().String(), request.Transport}
		}
		result, err := s.paddock.Execute(t.Context(), request)
		if !errors.Is(err, protocol.ProgramError) || !strings.Contains(err.Error(), want) {
			t.Fatalf("%s: error %v", mode, err)
		}
		if calls := result.Calls; len(calls) != 2 || calls[0].Status != protocol.CallOK || calls[1].Status == protocol.CallOK || calls[1].Input != other.URL+"/" {
			t.Errorf("%s: call log %+v", mode, calls)
		}
	}
}

func TestTheEgressPolicyBindsOnlyNativeFetch(t *testing.T) {
	for want, policy := range map[protocol.Code]worker.Egress{protocol.InvalidRequest: {Off: true}, protocol.ProgramError: {PublicOnly: true}} {
		s := newFetchSite(t, func(string) worker.Egress { return policy })
		const code = `return (await fetch(site)).status`
		if _, err := s.paddock.Execute(t.Context(), s.request(protocol.OutboundNative, code)); !errors.Is(err, want) || s.hits.Load() != 0 {
			t.Errorf("%+v, native: %d requests, error %v", policy, s.hits.Load(), err)
		}
		if _, err := s.paddock.Execute(t.Context(), s.request(protocol.OutboundCaller, code)); err != nil || s.hits.Load() != 1 {
			t.Errorf("%+v, caller: %d requests, error %v", policy, s.hits.Load(), err)
		}
	}
}

func TestCryptoRunsInTheChildOnTheRunClock(t *testing.T) {
	p := newFetchSite(t, nil).paddock
	result, err := p.Execute(t.Context(), client.Request{Code: `
		const s = crypto.subtle, data = crypto.getRandomValues(new Uint8Array(32)), verdicts = [];
		for (const name of ["RSA-PSS", "ECDSA", "Ed25519"]) {
			const a = {name, hash: "SHA-256", namedCurve: "P-256", saltLength: 32, modulusLength: 2048, publicExponent: new Uint8Array([1, 0, 1])};
			const pair = await s.generateKey(a, false, ["sign", "verify"]);
			const key = await s.importKey("spki", await s.exportKey("spki", pair.publicKey), a, false, ["verify"]);
			verdicts.push(await s.verify(a, key, await s.sign(a, pair.privateKey, data), data));
		}
		return verdicts`})
	if err != nil || string(result.Value) != `[true,true,true]` {
		t.Errorf("got %+v, %v", result, err)
	}
	_, err = p.Execute(t.Context(), client.Request{Limits: protocol.Limits{Timeout: 300 * time.Millisecond}, Code: `
		const salt = new Uint8Array(8), key = await crypto.subtle.importKey("raw", salt, "PBKDF2", false, ["deriveBits"]);
		await crypto.subtle.deriveBits({name: "PBKDF2", hash: "SHA-512", salt, iterations: 4e9}, key, 512)`})
	if !errors.Is(err, protocol.Timeout) {
		t.Errorf("a long PBKDF2 gave %v", err)
	}
}
