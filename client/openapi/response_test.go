package openapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/openapi"
	"github.com/paddock/paddock/protocol"
)

func gives(content string) string { return v3("get /x", "responses: {200: {content: {"+content+"}}}") }

func TestResults(t *testing.T) {
	const shown = "api.op().then(v => v instanceof Uint8Array ? `bytes ${v}` : typeof v == 'object' ? JSON.stringify(v) : `${typeof v} ${v}`)"
	for _, c := range []struct{ declared, mediaType, body, want string }{
		{"application/json: {schema: {type: string}}", "application/json", `{"a": 1}`, `{"a":1}`},
		{"", "application/problem+json", "\ufeff[1]", "[1]"},
		{"", "application/json", "18446744073709551615", "bigint 18446744073709551615"},
		{"", "application/json", "", "null"},
		{"", "application/json", "not JSON", "string not JSON"},
		{"", "application/json", "\x00\xff", "bytes 0,255"},
		{"", "", "", "null"},
		{"", "", "[1]", "[1]"},
		{"", "text/plain", "[1]", "string [1]"},
		{"application/json: {}", "text/plain", "[1]", "[1]"},
		{"", "text/csv; charset=iso-8859-1", "\xe9", "string é"},
		{"", "image/png", "ab", "bytes 97,98"},
		{"application/octet-stream: {}", "text/plain", "ab", "bytes 97,98"},
		{"application/octet-stream: {}", "", "", "bytes "},
		{"'*/*': {}", "application/json", "[1]", "[1]"},
		{"'*/*': {schema: {type: string, format: byte}}", "application/json", "12", "bytes 49,50"},
	} {
		m := newMock(t, answer(200, c.body, "Content-Type", c.mediaType))
		same(t, eval(t, load(t, gives(c.declared), openapi.Config{URL: m.URL}), shown), c.want)
	}
}

func TestResultsAreDeclared(t *testing.T) {
	for document, want := range map[string]string{
		gives("text/plain: {}, application/json: {schema: {type: boolean}}"): "boolean",
		gives("'*/*': {schema: {type: boolean}}"):                            "boolean",
		gives("'*/*': {}"):     "unknown",
		gives("text/csv: {}"):  "string",
		gives("image/png: {}"): "Uint8Array",
		v2("get /x", "responses: {200: {schema: {type: boolean}}, 204: {}, 404: {schema: {type: string}}}"): "boolean | null",
	} {
		holds(t, declare(t, load(t, document, openapi.Config{})), "Promise<"+want+">")
	}
	same(t, sends(t, gives("text/xml: {}, application/json: {}"), "").Header.Get("Accept"), "application/json, */*;q=0.1")
}

func TestErrorsAndRaw(t *testing.T) {
	api := func(reply http.HandlerFunc, expression string) string {
		return eval(t, load(t, gives(""), openapi.Config{URL: newMock(t, reply).URL}), expression)
	}
	missing := answer(404, `{"why": "gone"}`, "Content-Type", "application/json", "X-Id", "7", "Set-Cookie", "a=b")
	same(t, api(missing, "api.op()"), `HTTP_404: GET /x answered 404 Not Found: {"why": "gone"}`)
	same(t, api(missing, `api.op().catch(({data}) => [data.status, data.headers["x-id"], data.headers["set-cookie"], data.body])`), `[404,"7",null,{"why":"gone"}]`)
	same(t, api(answer(500, strings.Repeat("€", 1<<16)), "api.op().catch(e => Math.round(e.data.body.length * 3 / 1024))"), "64")
	same(t, api(answer(201, "ab", "Content-Type", "image/png"), `api.op.raw().then(r => [r.status, r.headers["content-type"], r.body])`), `[201,"image/png","YWI="]`)
}

func TestNextPageIsPointedOut(t *testing.T) {
	p := load(t, gives(""), openapi.Config{URL: newMock(t, answer(200, "[]", "Link", `</x?page=2>; rel="next"`)).URL})
	_, plain := run(t.Context(), t, p, "api.op()")
	holds(t, fmt.Sprint(plain.Logs), "further page", "api.op.raw(input)")
	_, raw := run(t.Context(), t, p, "api.op.raw()")
	same(t, len(raw.Logs), 0)
}

func TestLostBodyIsStillASuccess(t *testing.T) {
	for want, reply := range map[string]http.HandlerFunc{"it is over": answer(200, "123456"), "unexpected EOF": answer(200, "1", "Content-Length", "3")} {
		got, result := run(t.Context(), t, load(t, v3("post /x", ""), openapi.Config{URL: newMock(t, reply).URL, MaxResponse: 5}), "api.op()")
		holds(t, got, "succeeded with 200 OK", want)
		same(t, result.Calls[0].Status, protocol.CallOK)
	}
}
