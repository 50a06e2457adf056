package corpus

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/worker"
)

// siblings returns a function that runs programs in turn. It fails unless each
// succeeds in a child of its own, and all those are forks of one template.
func siblings(t *testing.T) func(program) *observation {
	r := newRig(t, worker.Config{Slots: 1})
	template, last := only(t, templateRole), 0
	return func(p program) *observation {
		t.Helper()
		seen := r.run(t, p)
		if !matches(cmp.Or(p.ends, "OK "), seen.ending) || seen.pid == 0 || seen.pid == last {
			t.Fatalf("in child %d, after child %d: %s", seen.pid, last, seen.ending)
		}
		if now := withRole(templateRole); !slices.Equal(now, []int{template}) {
			t.Fatalf("the template was %d, and is now %v", template, now)
		}
		last = seen.pid
		return seen
	}
}

func TestSiblingsShareNoValue(t *testing.T) {
	for _, c := range []struct{ name, leave, look string }{
		{"global", `globalThis.secret = 1`, `typeof secret`},
		{"global by indirect eval", `(0, eval)("var secret = 1")`, `typeof secret`},
		{"polluted prototype", `Object.prototype.secret = 1`, `({}).secret`},
		{"replaced method", `Array.prototype.includes = () => "forged"`, `[1].includes(1)`},
		{"frozen prototype", `Object.freeze(Array.prototype)`, `Object.isFrozen(Array.prototype)`},
		{"polluted web API", `URL.prototype.secret = 1`, `new URL("a:b").secret`},
		{"replaced tool", `tools.nothing = () => "forged"`, `await tools.nothing()`},
		{"last regular expression match", `/s(ecre)t/.test("secret")`, `RegExp.$1`},
		{"console counter", `console.count()`, `console.count()`},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := siblings(t)
			witness := func(before string) string {
				seen := run(program{code: before + "\nreturn " + c.look})
				for _, log := range seen.Logs {
					seen.ending += "\n" + log.Text
				}
				return seen.ending
			}
			clean := witness("")
			if witness(c.leave+";") == clean {
				t.Fatalf("the witness cannot tell: it sees %s either way", clean)
			}
			if after := witness(""); after != clean {
				t.Errorf("the next run sees %s, want %s", after, clean)
			}
		})
	}
}

func TestNothingRunsOnInASibling(t *testing.T) {
	for name, leave := range map[string]string{
		"timer":     `setTimeout(() => tools.record("late"), 2050)`,
		"interval":  `setInterval(() => tools.record("late"), 1)`,
		"abort":     `AbortSignal.timeout(20).onabort = () => tools.record("late")`,
		"finaliser": `(globalThis.kept = new FinalizationRegistry(() => tools.record("late"))).register({}, 1)`,
	} {
		t.Run(name, func(t *testing.T) {
			run := siblings(t)
			run(program{code: leave + "; return 1"})
			seen := run(program{code: `for (let i = 0; i < 100; i++) new Array(1e5).fill(i); await new Promise((resolve) => setTimeout(resolve, 100))`})
			if len(seen.effects) > 0 || len(seen.Calls) != 1 {
				t.Errorf("the next run made the calls %v", seen.Calls)
			}
		})
	}
}

func TestSiblingsShareNoRandomNumber(t *testing.T) {
	const key = `async (algorithm, usages) => {
		const key = await crypto.subtle.generateKey(algorithm, true, usages);
		return JSON.stringify(await crypto.subtle.exportKey("jwk", key.privateKey ?? key)) }`
	for name, draw := range map[string]string{
		"Math.random":        `String(Math.random())`,
		"getRandomValues":    `crypto.getRandomValues(new Uint8Array(16)).join()`,
		"randomUUID":         `crypto.randomUUID()`,
		"AES key":            `await key({name: "AES-GCM", length: 128}, ["encrypt"])`,
		"HMAC key":           `await key({name: "HMAC", hash: "SHA-256"}, ["sign"])`,
		"ECDSA key":          `await key({name: "ECDSA", namedCurve: "P-256"}, ["sign"])`,
		"multipart boundary": `new Response(new FormData()).headers.get("content-type")`,
	} {
		t.Run(name, func(t *testing.T) {
			run := siblings(t)
			// Several draws each, so that one sequence at different offsets is caught too.
			code := "const key = " + key + ", all = []; while (all.length < 16) all.push(" + draw + "); return all"
			drawn := map[string]bool{}
			for range 4 {
				var values []string
				if seen := run(program{code: code}); json.Unmarshal(seen.Value, &values) != nil || len(values) != 16 {
					t.Fatal(seen.ending)
				}
				for _, value := range values {
					if drawn[value] {
						t.Fatalf("%s was drawn twice", value)
					}
					drawn[value] = true
				}
			}
		})
	}
}

// If a key were a reference into the helper, the same steps in a later job could reach it.
func TestSiblingsShareNoKey(t *testing.T) {
	run := siblings(t)
	const start = `const algorithm = {name: "AES-GCM", length: 128, iv: new Uint8Array(12)};
		const key = await crypto.subtle.generateKey(algorithm, false, ["encrypt", "decrypt"]);
		const open = (bytes) => crypto.subtle.decrypt(algorithm, key, new Uint8Array(bytes));`
	sealed := run(program{code: start + `const bytes = [...new Uint8Array(await crypto.subtle.encrypt(algorithm, key, new Uint8Array(8)))];
		await open(bytes); return bytes`})
	run(program{code: start + "await open(" + string(sealed.Value) + ")", ends: "PROGRAM_ERROR: OperationError"})
}

// A helper knows a job's program and providers, from which it makes positions and hints.
func TestAHelperTellsNothingOfAnEarlierJob(t *testing.T) {
	r := newRig(t, worker.Config{Slots: 1})
	helper := only(t, helperRole)
	earlier := client.Request{
		Code:      "import {fail} from './secretModule.js';\n\n\nconst n: number = 1; fail()",
		Modules:   map[string]string{"secretModule.js": "export function fail() { secretTool() }"},
		Providers: []client.Provider{{Name: "secretProvider", Tools: []client.Tool{tool("secretTool", nil)}}},
	}
	describe := func(request client.Request) string {
		res, err := r.Execute(t.Context(), request)
		fault, _ := json.Marshal(err)
		return ending(res, err) + string(fault)
	}
	later := []client.Request{
		{Code: `secretTool()`},
		{Code: `secretProvider.secretTool()`},
		{Code: `return new Error().stack`},
		{Code: `import {fail} from "./secretModule.js"; return String(fail)`},
		{Code: `const n: = 1`},
	}
	var clean []string
	for _, request := range later {
		clean = append(clean, describe(request))
	}
	for i, request := range later {
		if told := describe(earlier); !strings.Contains(told, "secretModule") || !strings.Contains(told, "secretProvider") {
			t.Fatalf("the earlier job's own fault names neither its module nor its provider: %s", told)
		}
		if after := describe(request); after != clean[i] {
			t.Errorf("%s ends with %s, want %s", request.Code, after, clean[i])
		}
	}
	if gone(helper) {
		t.Error("the helper was replaced, so the jobs may not have shared one")
	}
}
