package webapi_test

import "testing"

func TestURLAgainstPlatformTests(t *testing.T) {
	var report struct {
		Total    int
		Failures []struct{ Input, Problem string }
	}
	evaluate(t, `
		const tests = `+platformTests(t, "urltestdata.json")+`;
		const parts = ["href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "searchParams", "hash"];
		function problemOf(test) {
			const base = test.base ?? undefined;
			let url = null;
			try { url = new URL(test.input, base) } catch (e) { if (!(e instanceof TypeError)) throw e }
			if (URL.canParse(test.input, base) !== (url !== null)) return "canParse disagrees with the constructor";
			if (test.failure) return url && "accepted as " + url.href;
			if (!url) return "refused";
			const wrong = parts.find((part) => part in test && String(url[part]) !== test[part]);
			return wrong && wrong + " is " + url[wrong] + ", not " + test[wrong];
		}
		return {total: tests.length, failures: tests.map((test) => ({input: test.input, problem: problemOf(test)})).filter((r) => r.problem)};
	`, &report)

	for _, f := range report.Failures {
		t.Errorf("%q: %s", f.Input, f.Problem)
	}
	if report.Total < 891 {
		t.Errorf("only %d cases ran", report.Total)
	}
	t.Logf("%d of %d cases pass", report.Total-len(report.Failures), report.Total)
}

// knownHostFailures gives the reason for each host that the guest converts otherwise than toascii.json says.
var knownHostFailures = map[string]string{
	"=\u0338":           checkedBeforeComposing,
	"<\u0338":           checkedBeforeComposing,
	">\u0338":           checkedBeforeComposing,
	"=\u00ad\u0338":     checkedBeforeComposing,
	"<\u00ad\u0338":     checkedBeforeComposing,
	">\u00ad\u0338":     checkedBeforeComposing,
	"\U0002f868.com":    olderTable,
	"\u1e9e.com":        olderTable,
	"\u1e9e.foo.com":    olderTable,
	"look\u180eout.net": olderTable,
	"look\u206bout.net": olderTable,
	"\u04c0.com":        olderTable,
	"\u2183.com":        olderTable,
}

const (
	checkedBeforeComposing = "the library refuses the ASCII sign before it composes it with the mark"
	olderTable             = "x/net/idna maps this character by an older version of Unicode's table"
)

func TestHostsAgainstPlatformTests(t *testing.T) {
	var failures map[string]string
	evaluate(t, `
		const hostOf = (input) => URL.parse("https://" + input + "/x")?.host ?? null;
		return new Map(`+platformTests(t, "toascii.json")+`
			.filter(({input, output}) => hostOf(input) !== output)
			.map(({input, output}) => [input, "got " + hostOf(input) + ", want " + output]));
	`, &failures)
	for input, problem := range failures {
		if knownHostFailures[input] == "" {
			t.Errorf("%+q: %s", input, problem)
		}
	}
	for input := range knownHostFailures {
		if failures[input] == "" {
			t.Errorf("%+q passes now; remove it from the known failures", input)
		}
	}
}

func TestURL(t *testing.T) {
	runExamples(t, []example{
		{"resolves and normalises", `const u = new URL("../b c?x=1#é", "https://EXAMPLE.com:443/a/c/"); return [u.href, u.origin, u.port, JSON.stringify(u), u + ""]`,
			`["https://example.com/a/b%20c?x=1#%C3%A9", "https://example.com", "", "\"https://example.com/a/b%20c?x=1#%C3%A9\"", "https://example.com/a/b%20c?x=1#%C3%A9"]`},
		{"crosses as its text", `return t.echo({u: new URL("http://bücher.example")})`, `{"u": "http://xn--bcher-kva.example/"}`},
		{"setters", `const u = new URL("http://a.example/");
			Object.assign(u, {protocol: "https", username: "me@x", password: "p w", hostname: "b.example", port: 8443, pathname: "x/../y", search: "q=1", hash: "top"});
			const all = u.href; u.host = "c.example:443"; u.search = u.hash = ""; return [all, u.href]`,
			`["https://me%40x:p%20w@b.example:8443/y?q=1#top", "https://me%40x:p%20w@c.example/y"]`},
		{"a setter ignores a bad value, but href throws", `const u = new URL("http://a.example/"); u.port = "x"; u.host = "a b"; u.protocol = "1";
			return [thrown(() => { u.href = "nowhere" }), u.href]`, `["TypeError", "http://a.example/"]`},
		{"parse and canParse", `return [URL.parse("/a", "http://h/").href, URL.parse("/a"), URL.canParse("http://h/", ""), URL.canParse("x:y"), thrown(() => new URL())]`,
			`["http://h/a", null, false, true, "TypeError"]`},
		{"malformed hosts", `return ["http://[[::1]]/", "http://[::1]]/", "http://[::1/", "http://a b/"].map((u) => URL.canParse(u))`, `[false, false, false, false]`},
		{"a sign makes no number", `return [new URL("http://A.-1/").host, new URL("http://1.+2/").host, URL.canParse("http://1.-0.1/"), new URL("http://0x7F.1/").host]`, `["a.-1", "1.+2", false, "127.0.0.1"]`},
		{"an error names the hint", `return [["/api"], ["a", "b"]].map((args) => { try { new URL(...args) } catch (e) { return e.message } })`,
			`["Invalid URL \"/api\": give it a scheme, such as https://, or pass a base URL", "Invalid URL \"a\": its base \"b\" is no absolute URL"]`},
		{"searchParams stays linked both ways", `const u = new URL("http://h/?a=%7e#f"), p = u.searchParams, seen = [u.search];
			p.append("b", "x y&z"); seen.push(u.href);
			u.search = "c=3"; seen.push([...p]);
			p.delete("c"); u.hash = ""; seen.push(u.href);
			u.href = "http://h/??d=4"; return [...seen, p.get("?d"), p === u.searchParams]`,
			`["?a=%7e", "http://h/?a=%7E&b=x+y%26z#f", [["c", "3"]], "http://h/", "4", true]`},
		{"many appends", `const u = new URL("http://h/"); for (let i = 0; i < 20000; i++) u.searchParams.append("k", 1); return u.search.length`, `80000`},
		{"a replaced global changes nothing", `const Real = URL; globalThis.URL = globalThis.URLSearchParams = null; return Real.parse("http://h/?a=1").searchParams.get("a")`, `"1"`},
	})
}

func TestURLSearchParams(t *testing.T) {
	runExamples(t, []example{
		{"every kind of init", `return ["?a=1&&b", {a: 1, b: [2, 3]}, [["a", 1]], new Map([["m", null]]), new URLSearchParams("x=y"), undefined].map((i) => String(new URLSearchParams(i)))`,
			`["a=1&b=", "a=1&b=2%2C3", "a=1", "m=null", "x=y", ""]`},
		{"a pair has two items", `return [[["a"]], [["a", 1, 2]], ["ab"]].map((i) => thrown(() => new URLSearchParams(i)))`, `["TypeError", "TypeError", "TypeError"]`},
		{"decoding forgives", `return [...new URLSearchParams("a=100%&b=%zz%41+%2B&c=%E2%82&d=%F0%9F%9A%80=&e=%EF%BB%BF%4").values()]`, `["100%", "%zzA +", "\ufffd", "🚀=", "\ufeff%4"]`},
		{"encoding", `return String(new URLSearchParams({"a b": "*-._~!'()é\ud800\n"}))`, `"a+b=*-._%7E%21%27%28%29%C3%A9%EF%BF%BD%0A"`},
		{"set, delete, has and sort", `const p = new URLSearchParams("z=1&a=1&z=2&a=0&m=1&m=2"); p.set("z", 9); p.set("n", 1); p.delete("m", "1"); p.sort();
			return [String(p), p.size, p.has("a", "0"), p.has("a", "2"), p.getAll("a"), p.get("none"), thrown(() => p.set("a"))]`,
			`["a=1&a=0&m=2&n=1&z=9", 5, true, false, ["1", "0"], null, "TypeError"]`},
		{"iteration is live", `const p = new URLSearchParams("a=1&b=2&c=3"), seen = []; for (const [k] of p) { seen.push(k); p.delete("b") }
			p.forEach((v, k) => seen.push(k + v)); return [seen, p.keys().map((k) => k + k).toArray()]`, `[["a", "c", "a1", "c3"], ["aa", "cc"]]`},
	})
}
