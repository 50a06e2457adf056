package openapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

// echo repeats all that it was sent, in a header and in its body.
func echo(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		text, _ := json.Marshal([]any{r.RequestURI, r.Header, password})
		answer(status, string(text), "Content-Type", "application/json", "X-Echo", string(text))(w, r)
	}
}

var bearer = map[string]string{"Authorization": "Bearer hunter2"}

func TestEchoedCredentialsAreHidden(t *testing.T) {
	document := v3("get /x", "", "components: {securitySchemes: {a: {$ref: '#/scheme'}}}", "scheme: {type: apiKey, in: header, name: X-Odd}")
	for _, status := range []int{200, 401} {
		m := newMock(t, echo(status))
		p := load(t, document, openapi.Config{
			URL:     strings.Replace(m.URL, "//", "//ada:hunter2-a@", 1) + "?api_key=hunter2%2Fb",
			Headers: map[string]string{"X-Odd": "hunter2<c", "Cookie": "id=hunter2-d", "X-Account": "acme-corp", "Api-Version": "2026-01-01"},
		})
		ctx := openapi.WithHeaders(t.Context(), "api", http.Header{"x-token": {"hunter2-e"}})
		got, result := run(ctx, t, p, "api.op.raw().catch(e => [e.message, e.data])")
		lacks(t, fmt.Sprint(got, result.Calls, result.Logs, declare(t, p)), "hunter2")
		holds(t, got, "[credential]", "2026-01-01")
		same(t, strings.Contains(got, "acme-corp"), status == 200)
		same(t, strings.Contains(fmt.Sprint(result.Logs), "held a credential"), status == 200)
		same(t, strings.Count(fmt.Sprint(m.only(t).Request), "hunter2"), 5) // The password is in base64, and the query shows twice.
	}
}

func TestCredentialIsHiddenHoweverItIsEscaped(t *testing.T) {
	headers := map[string]string{"Authorization": "Bearer ab+c/d==", "X-Key": "ab+c/d==more", "X-Token": "short"}
	for _, spelling := range []string{`ab+c/d==`, `ab+c\/d==`, `ab\u002Bc/d\u003d\u003d`, `ab%2bc%2Fd%3D%3D`, `ab&#43;c&#x2F;d==`, `ab+c/d==more`} {
		for declared, mediaType := range map[string]string{"": "text/plain", "text/plain: {}": "application/zip", "application/zip: {}": "application/zip"} {
			m := newMock(t, answer(200, "short "+spelling, "Content-Type", mediaType))
			p := load(t, gives(declared), openapi.Config{URL: m.URL, Headers: headers})
			same(t, eval(t, p, "api.op().then(v => v.buffer ? new TextDecoder().decode(v) : v)"), "short [credential]")
		}
	}
	failing := testkit.Transport(func(r *http.Request) (*http.Response, error) { return nil, errors.New(r.Header.Get("Authorization")) })
	holds(t, eval(t, load(t, gives(""), openapi.Config{URL: "http://api.test", Headers: bearer, HTTPClient: &http.Client{Transport: failing}}), "api.op()"), ": [credential]")
}

func TestKeyAsTheUserOfALoginIsHidden(t *testing.T) {
	m := newMock(t, answer(401, "no such key: hunter2"))
	holds(t, eval(t, load(t, gives(""), openapi.Config{URL: strings.Replace(m.URL, "//", "//hunter2:x@", 1)}), "api.op()"), "key: [credential]")
}

func TestCredentialsAreNotTheProgramsToSet(t *testing.T) {
	m := newMock(t, nil)
	p := load(t, v3("get /x", `parameters: [{name: key, in: query, required: true}, {name: x-tenant, in: header, required: true},
		{name: X-User, in: header, required: true}, {name: session, in: cookie}, {name: theme, in: cookie}, {name: more, in: query, schema: {type: object}}]`,
		"components: {securitySchemes: {a: {type: apiKey, in: header, name: X-User}}}"),
		openapi.Config{URL: m.URL + "/v2/?key=k", Headers: map[string]string{"X-Tenant": "t", "Authorization": "configured"}})
	ctx := openapi.WithHeaders(t.Context(), "api", http.Header{"X-User": {"ada"}, "Authorization": {"outer"}, "Cookie": {"session=s"}})
	ctx = openapi.WithHeaders(openapi.WithHeaders(ctx, "api", http.Header{"authorization": {"inner"}}), "other", http.Header{"X-Tenant": {"other"}})
	for _, input := range []string{`{theme: "dark"}`, `{theme: "dark", "X-User": "root", session: "stolen"}`} {
		run(ctx, t, p, "api.op("+input+")")
		r := m.only(t)
		same(t, fmt.Sprint(r.RequestURI, r.Header["X-Tenant"], r.Header["X-User"], r.Header["Authorization"], r.Header["Cookie"]), "/v2/x?key=k[t] [ada] [inner] [session=s; theme=dark]")
	}
	for _, input := range []string{`{key: 1}`, `{"x-tenant": 1}`, `{more: {key: 1}}`} {
		holds(t, eval(t, p, "api.op("+input+")"), "INVALID_INPUT")
	}
	eval(t, p, "api.op()")
	same(t, m.only(t).Header.Get("Authorization"), "configured")

	got, result := run(openapi.WithHeaders(ctx, "api", http.Header{"X-User": {"hunter2\n"}}), t, p, "api.op()")
	lacks(t, got, "hunter2")
	same(t, result.Calls[0].Status, protocol.CallFailed)
}

func TestOwnClientGetsTheJobsContext(t *testing.T) {
	type user struct{}
	m := new(mock)
	config := offline(m)
	config.HTTPClient.Transport = testkit.Transport(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.Header.Set("X-User", fmt.Sprint(r.Context().Value(user{})))
		return m.RoundTrip(r)
	})
	run(context.WithValue(t.Context(), user{}, "ada"), t, load(t, gives(""), config), "api.op()")
	same(t, m.only(t).Header.Get("X-User"), "ada")

	m.reply = answer(302, "", "Location", "/y")
	config.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	holds(t, eval(t, load(t, gives(""), config), "api.op()"), "HTTP_302")
	m.only(t)
}

func TestRedirectWithinTheOrigin(t *testing.T) {
	m := newMock(t, inTurn(answer(302, "", "Location", "/y"), answer(204, "")))
	eval(t, load(t, gives(""), openapi.Config{URL: m.URL + "?key=hunter2", Headers: bearer}), "api.op()")
	next := m.take()[1]
	same(t, next.Header.Get("Authorization"), "Bearer hunter2")
	same(t, next.Referer(), "") // Servers log it, and it would have the query.
}

func TestRedirectsToAnotherOrigin(t *testing.T) {
	other := newMock(t, nil)
	for name, c := range map[string]struct {
		method, location string
		own              *http.Client
		followed         bool
	}{
		"a read":             {"get", other.URL, nil, true},
		"a write":            {"post", other.URL, nil, false},
		"own client":         {"get", other.URL, new(http.Client), false},
		"with a credential":  {"get", other.URL + "?k=hunter2", nil, false},
		"http, another host": {"get", strings.Replace(other.URL, "127.0.0.1", "localhost", 1), nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t, answer(307, "", "Location", c.location))
			config := openapi.Config{URL: m.URL + "?key=hunter2", HTTPClient: c.own, Headers: map[string]string{"X-Key": "hunter2", "Authorization": "hunter2", "Cookie": "a=hunter2"}}
			got := eval(t, load(t, v3(c.method+" /x", ""), config), "api.op().then(() => 'followed', e => e.code + ' ' + e.data.headers.location)")
			if c.followed {
				same(t, got, "followed")
				lacks(t, fmt.Sprint(other.only(t).Request), "hunter2")
			} else {
				same(t, got, "HTTP_307 "+strings.Replace(c.location, "hunter2", "[credential]", 1))
				same(t, len(other.take()), 0)
			}
		})
	}
}

// It replaces the default transport, to trust its own certificate, so it runs alone.
func TestRedirectsAndTLS(t *testing.T) {
	plain, secure := newMock(t, nil), new(mock)
	server := httptest.NewTLSServer(secure)
	defer server.Close()
	defer func(usual http.RoundTripper) { http.DefaultTransport = usual }(http.DefaultTransport)
	http.DefaultTransport = server.Client().Transport

	from := newMock(t, answer(302, "", "Location", server.URL))
	eval(t, load(t, gives(""), openapi.Config{URL: strings.Replace(from.URL, "127.0.0.1", "localhost", 1), Headers: bearer}), "api.op()")
	lacks(t, fmt.Sprint(secure.only(t).Header), "hunter2")
	secure.reply = answer(302, "", "Location", plain.URL)
	holds(t, eval(t, load(t, gives(""), openapi.Config{URL: server.URL}), "api.op()"), "HTTP_302")
}

func TestServers(t *testing.T) {
	const levels = `
openapi: 3.0.3
servers: [{url: "https://{region}.api.test/{base}", variables: {region: {default: us, enum: [us, eu]}, base: {default: v1}}}, {url: "https://second.test"}]
paths:
  /a: {get: {}}
  /b: {servers: [{url: "https://US.api.test:443/path"}], get: {}, put: {servers: [{url: "https://files.test/op/"}]}}`
	const elsewhere = `put: {servers: [{url: "https://files.test"}]}`
	for _, c := range []struct {
		document string
		config   openapi.Config
		warned   []string
		want     string
	}{
		{levels, openapi.Config{}, []string{"at https://files.test get no credentials"}, "https://us.api.test/v1/a+ https://us.api.test/path/b+ https://files.test/op/b"},
		{levels, openapi.Config{URL: "http://own.test/base"}, nil, "http://own.test/base/a+ http://own.test/base/b+ http://own.test/base/b+"},
		{levels, openapi.Config{Variables: map[string]string{"region": "eu", "bass": "v2"}, Include: openapi.Filter{Names: []string{"get_a"}}}, []string{`"bass"`}, "https://eu.api.test/v1/a+"},
		{`{openapi: 3.0.3, paths: {/a: {get: {servers: [{url: "//api.test"}]}, ` + elsewhere + `}}}`, openapi.Config{}, []string{"no credentials"}, "https://api.test/a+ https://files.test/a"},
		{`{openapi: 3.0.3, paths: {/a: {get: {servers: [{url: "//api.test"}]}, ` + elsewhere + `}}}`, openapi.Config{Exclude: openapi.Filter{Methods: []string{"get"}}}, []string{"no credentials"}, "https://files.test/a"},
		{`{openapi: 3.0.3, servers: [{url: "https://{tenant}.test"}], paths: {/a: {` + elsewhere + `}}}`, openapi.Config{}, []string{"no credentials"}, "https://files.test/a"},
		{v2("get /x", "", "host: api.test", "basePath: /v1", "schemes: [http, https]"), openapi.Config{}, nil, "https://api.test/v1/x+"},
		{v2("get /x", "schemes: [http]", "host: api.test", "schemes: [http]"), openapi.Config{}, nil, "http://api.test/x+"},
	} {
		m := new(mock)
		c.config.HTTPClient, c.config.Headers = &http.Client{Transport: m}, bearer
		var got []string
		for _, tool := range load(t, c.document, c.config, c.warned...).Tools {
			testkit.Must(tool.Handler(t.Context(), nil))(t)
			r := m.only(t)
			got = append(got, r.URL.String()+strings.Repeat("+", len(r.Header["Authorization"]))) // A plus marks the credential.
		}
		same(t, strings.Join(got, " "), c.want)
	}
	_, _, err := tryLoad(t.Context(), levels, openapi.Config{Variables: map[string]string{"region": "moon"}})
	holds(t, fmt.Sprint(err), `"region" must be one of`)
	holds(t, eval(t, load(t, gives(""), openapi.Config{HTTPClient: &http.Client{Transport: new(mock)}}, "cannot be called"), "api.op()"), "--openapi-url")
}
