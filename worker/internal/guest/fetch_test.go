package guest_test

import (
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/hop"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/guest/guesttest"
)

func TestHeaders(t *testing.T) {
	values(t, map[string]string{
		`const h = new Headers({B: " 1\t", a: 2}); h.append("b", "x"); h.set("c", ""); h.delete("A"); return [[...h], h.get("a"), h.has("C")]`: `[[["b","1, x"],["c",""]],null,true]`,
		`const h = new Headers([["set-cookie", "a"], ["Set-Cookie", "b"]]); return [h.getSetCookie(), [...new Headers(h).values()]]`:           `[["a","b"],["a","b"]]`,
		`const seen = []; new Headers(new Map([["b", "1"], ["a", "2"]])).forEach((v, k) => seen.push(k + v)); return seen`:                     `["a2","b1"]`,
	})
	faults(t, map[string]string{
		`new Headers({"a b": "1"})`:             "not a valid header name",
		`new Headers({a: "1\r\nb: 2"})`:         "line break",
		`new Headers({a: "€"})`:                 "encodeURIComponent",
		`new Headers(["ab"])`:                   "pair",
		`new Headers().append("a")`:             "both a name and a value",
		`Response.error().headers.set("a", "")`: "immutable",
	})
}

func TestBlobsAndForms(t *testing.T) {
	values(t, map[string]string{
		`const bytes = new Uint8Array([33]), b = new Blob(["é", bytes, new Blob([1])], {type: "A/B"}); bytes[0] = 0; (await b.bytes()).fill(0);
		 return [b.size, b.type, await b.text(), await b.slice(-2, -1).text(), await b.slice(2).arrayBuffer()]`: `[4,"a/b","é!1","!","ITE="]`,
		`const f = new File([], "a.txt", {lastModified: 5}); return [f instanceof Blob, f.name, f.lastModified]`: `[true,"a.txt",5]`,
		`const f = new FormData(); f.append("a", 1); f.append("b", new Blob([])); f.append("a", 2); f.set("a", 3); f.set("c", 4); f.delete("c");
		 return [[...f.keys()], f.getAll("a"), f.get("b").name, f.get("c")]`: `[["a","b"],["3"],"blob",null]`,
		`const f = new FormData(); f.append('é"\n', "1\n2"); f.append("e", ""); f.append("f", new Blob([new Uint8Array([13, 10, 255])], {type: "a/b"}), "x;y\\");
		 const [text, empty, [, file]] = await new Response(f).formData();
		 return [text, empty, file.name, file.type, await file.bytes()]`: `[["é\"\r\n","1\r\n2"],["e",""],"x;y\\","a/b","DQr/"]`,
		`return [...await new Response(new URLSearchParams({a: "1 é"})).formData(), ...await new Response(new FormData()).formData()]`: `[["a","1 é"]]`,
	})
	faults(t, map[string]string{
		`new Blob("text")`:                   "new Blob([data])",
		`await new Response("x").formData()`: "text/plain",
		`await new Response("--b\r\nContent-Disposition: form-data; name=a\r\n\r\n1", {headers: {"content-type": "multipart/form-data; boundary=b"}}).formData()`: "cut short",
	})
}

func TestRequestsAndResponses(t *testing.T) {
	values(t, map[string]string{
		`const a = new Request("HTTP://A.test:80/b c", {method: "patch", body: "x", redirect: "manual"}), c = a.clone(), b = new Request(a, {headers: {k: "v"}});
		 return [b.url, b.method, b.redirect, [...b.headers], a.bodyUsed, await b.text(), await c.text(), b.signal.aborted]`: `["http://a.test/b%20c","PATCH","manual",[["k","v"]],true,"x","x",false]`,
		`const r = Response.json({a: 1}, {status: 404}), c = r.clone(); (await c.bytes()).fill(0);
		 return [r.ok, r.status, r.headers.get("content-type"), await r.json(), r.bodyUsed]`: `[false,404,"application/json",{"a":1},true]`,
		`const r = new Response(); return [r.body, await r.text(), await r.text(), r.bodyUsed]`:                            `[null,"","",false]`,
		`const r = new Response("\uFEFF1", {status: 201}), s = new Response(r.body, r); return [s.status, await s.json()]`: `[201,1]`,
		`const r = new Response("x"); await r.body.cancel(); return r.bodyUsed`:                                            `true`,
		`return Response.redirect("http://a.test", 307).headers.get("location")`:                                           `"http://a.test/"`,
	})
	faults(t, map[string]string{
		`new Request("/path")`:                                     "absolute",
		`new Request("http://u:p@a.test")`:                         "Authorization header",
		`new Request("http://a.test", {body: "x"})`:                "GET request cannot have a body",
		`new Request("http://a.test", {method: "trace"})`:          "not a method",
		`new Request("http://a.test", {signal: {}})`:               "AbortSignal",
		`new Request("http://a.test", {method: "POST", body: {}})`: "JSON.stringify",
		`new Response("x", {status: 204})`:                         "cannot have a body",
		`new Response("", {status: 99})`:                           "RangeError",
		`const r = new Response("x"); await r.text(); r.clone()`:   "already been read",
		`await fetch("data:,x")`:                                   "outbound access is disabled",
	})
}

// site answers every host's requests, in memory.
type site struct{}

func (site) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	query := r.URL.Query()
	switch r.URL.Path {
	case "/redirect":
		status, _ := strconv.Atoi(query.Get("status"))
		w.Header()["Location"] = query["to"]
		w.WriteHeader(status)
	case "/countdown":
		if n, _ := strconv.Atoi(query.Get("n")); n > 0 {
			http.Redirect(w, r, fmt.Sprint("/countdown?n=", n-1), http.StatusFound)
		}
	case "/form":
		// Go reads the guest's form, and writes one back.
		file, header, err := r.FormFile("file")
		if err != nil {
			return nil, err
		}
		form := multipart.NewWriter(w)
		w.Header().Set("Content-Type", form.FormDataContentType())
		_ = form.WriteField(`a "b"`, r.FormValue("text"))
		part, _ := form.CreateFormFile("copy", header.Filename)
		_, _ = io.Copy(part, file)
		_ = form.Close()
	case "/broken":
		return nil, io.ErrUnexpectedEOF
	default:
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s|%s|%s|%s", r.Method, r.URL, r.Header.Get("Content-Type"), r.Header.Get("Authorization")+r.Header.Get("Cookie"), body)
	}
	return w.Result(), nil
}

func runFetching(t *testing.T, code string) guesttest.Outcome {
	t.Helper()
	const prelude = `const to = (status, to) => "http://a.test/redirect?" + new URLSearchParams(to ? {status, to} : {status}), ` +
		`post = {method: "POST", body: "b", headers: {authorization: "A", cookie: "C"}}, text = async (...args) => (await fetch(...args)).text();`
	return guesttest.RunWith(t, &protocol.Program{Code: prelude + code, Outbound: protocol.OutboundCaller}, func(m message.Call) message.Answer {
		return hop.Do(t.Context(), site{}, m, protocol.DefaultMaxMessage, nil).Answer
	})
}

func TestFetch(t *testing.T) {
	const plain = "text/plain;charset=UTF-8"
	for code, want := range map[string]string{
		`return text(new URL("http://a.test/é?q#hidden"))`:                                                             `"GET http://a.test/%C3%A9?q|||"`,
		`return text(to(301, "/x"), post)`:                                                                             `"GET http://a.test/x||AC|"`,
		`return text(to(302, "/x"), {...post, method: "PUT"})`:                                                         `"PUT http://a.test/x|` + plain + `|AC|b"`,
		`return text(to(303, "/é"), {...post, method: "PUT"})`:                                                         `"GET http://a.test/%C3%A9||AC|"`,
		`return text(new Request(to(307, "//b.test/"), post))`:                                                         `"POST http://b.test/|` + plain + `||b"`,
		`return text(to(308, "https://a.test/"), post)`:                                                                `"POST https://a.test/|` + plain + `||b"`,
		`return text(to(307, "/x"), {method: "PUT", body: ReadableStream.from([Buffer.from("a"), Buffer.from("b")])})`: `"PUT http://a.test/x|||ab"`,
		`return Array.fromAsync((await fetch("http://a.test")).body.pipeThrough(new TextDecoderStream()))`:             `["GET http://a.test/|||"]`,
		`let why; return text("http://a.test", {method: "PUT", body: new ReadableStream({cancel(e) { why = e }}), signal: AbortSignal.timeout(1)}).catch((e) => [e.name, e === why])`: `["TimeoutError",true]`,
		`return (await fetch(to(302))).status`:                                                                                                       `302`,
		`return (await fetch(to(204))).body`:                                                                                                         `null`,
		`return (await fetch(to(303, "/x"), {method: "HEAD"})).body`:                                                                                 `null`,
		`const r = await fetch("http://a.test/countdown?n=20"); return [r.url, r.redirected, r.statusText]`:                                          `["http://a.test/countdown?n=0",true,"OK"]`,
		`const r = await fetch(to(302, "/x"), {redirect: "manual"}); return [r.status, r.redirected, r.headers.get("location")]`:                     `[302,false,"/x"]`,
		`const r = await fetch("data:Text/X;base64,/w%3D%3D#f"); return [r.headers.get("content-type"), await r.bytes(), await text("data:,a%20é")]`: `["text/x","/w==","a é"]`,
		`const c = new AbortController(), p = fetch("http://a.test", {signal: c.signal}); c.abort(); return p.catch((e) => e.name)`:                  `"AbortError"`,
		`return fetch("http://a.test/broken", {signal: AbortSignal.abort("why")}).catch((e) => e)`:                                                   `"why"`,
		`const c = new AbortController(), r = await fetch("http://a.test", {signal: c.signal}); c.abort(); return r.status`:                          `200`,
		`const body = new FormData(); body.append("text", "é"); body.append("file", new Blob([new Uint8Array([0, 255])]), "é.bin");
		 const [field, [, file]] = await (await fetch("http://a.test/form", {method: "POST", body})).formData();
		 return [field, file.name, await file.bytes()]`: `[["a \"b\"","é"],"é.bin","AP8="]`,
	} {
		if got := runFetching(t, code); got.Value != want {
			t.Errorf("%s\n got %s %v\nwant %s", code, got.Value, got.Fault, want)
		}
	}
}

func TestFetchFailuresPointAtTheCall(t *testing.T) {
	for call, want := range map[string]string{
		`fetch("http://a.test/broken")`:             "unexpected EOF",
		`fetch(to(302, "/broken"))`:                 "unexpected EOF",
		`fetch("http://a.test/countdown?n=21")`:     "more than 20 redirects",
		`fetch(to(302, "/x"), {redirect: "error"})`: "redirected with status 302",
		`fetch(to(302, "data:,x"))`:                 "data: URL",
		`fetch(to(302, "http://u:p@a.test/"))`:      "credentials",
		`fetch("file:///tmp/x")`:                    "not file:",
		`fetch("data:;base64,*")`:                   "not valid base64",
	} {
		for _, form := range []string{"\nawait %s", "\nreturn %s"} {
			code := fmt.Sprintf(form, call)
			if f := runFetching(t, code).Fault; f == nil || f.Name != "TypeError" || f.Line != 2 || !strings.Contains(f.Message, want) {
				t.Errorf("%s\n got %v\nwant a TypeError on line 2 with %q", code, f, want)
			}
		}
	}
}
