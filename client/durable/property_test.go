package durable_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/protocol"
)

var programs = flag.Int("programs", 4, "how many programs the property test generates")

// prelude makes each write carry all that the program has seen so far, so that any difference in a replay shows in a call.
const prelude = `let seen = "";
const see = (value) => { seen += JSON.stringify(value) + ";"; return value; };
const sent = {}, pending = [];
const write = (id, ms) => { sent[id] = seen; return w.write({ id, seen, ms }); };
const ask = (id) => { sent[id] = seen; return w.ask({ id, seen }); };
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const hex = (bytes) => Array.from(new Uint8Array(bytes).slice(-8), (b) => b.toString(16)).join("");
`

// statements are a program's parts. $ stands for a new write's id, and # for a few milliseconds.
var statements = []string{
	`see(await write($, #));`,
	`see(await Promise.race([write($, #), w.read({ ms: # }), sleep(#).then(() => "timer")]));`,
	`await Promise.all([write($, #).then(see), write($, #).then(see), w.read({ ms: # }).then(see)]);`,
	`see(await Promise.any([w.fail({ ms: # }), write($, #)]));`,
	`write($, #).then(see);`,
	`pending.push(sleep(#).then(() => write($, #)).then(see));`,
	`try { await w.fail({ ms: # }); } catch (e) { see([e.code, e.message]); }`,
	`see(await ask($).catch((e) => e.code));`,
	`await sleep(#); see([Date.now(), performance.now(), new Date().toISOString(), new Intl.DateTimeFormat("en", { fractionalSecondDigits: 3 }).format()]);`,
	`{ let turns = 0; for (const end = Date.now() + 2; Date.now() < end; ) turns++; see(turns); }`,
	`{ let ticks = 0; const timer = setInterval(() => ticks++, 2); await w.read({ ms: # }); clearInterval(timer); see(ticks); }`,
	`see([Math.random(), crypto.randomUUID(), hex(crypto.getRandomValues(new Uint8Array(8)))]); console.log(seen.length);`,
	`see(hex(await crypto.subtle.exportKey("raw", await crypto.subtle.generateKey({ name: "AES-GCM", length: 128 }, true, ["encrypt"]))));`,
	`{ const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign", "verify"]);
	   see(hex(await crypto.subtle.sign({ name: "ECDSA", hash: "SHA-256" }, pair.privateKey, new Uint8Array(1)))); }`,
}

// generate deals the statements from shuffled rounds, so that every two programs use each once.
func generate(seed int) string {
	order := rand.New(rand.NewPCG(uint64(seed/2), 0)).Perm(len(statements))
	text := strings.Builder{}
	for _, i := range order[seed%2*len(order)/2:][:len(order)/2] {
		text.WriteString(statements[i] + "\n")
	}
	random, id := rand.New(rand.NewPCG(uint64(seed), 1)), 0
	var code strings.Builder
	for _, r := range text.String() + "await Promise.all(pending); await write($, 0); return sent;" {
		switch r {
		case '$':
			id++
			fmt.Fprint(&code, id)
		case '#':
			fmt.Fprint(&code, random.IntN(6))
		default:
			code.WriteRune(r)
		}
	}
	return prelude + code.String()
}

// world is what outlives a caller: the effects, and whether the caller that is to die has.
type world struct {
	mu      sync.Mutex
	effects map[int][]string
	dead    bool
}

type step struct {
	ID   int    `json:"id,omitempty"`
	Seen string `json:"seen,omitempty"`
	MS   int    `json:"ms,omitempty"`
}

// providers are one process's. Those of a mortal one do nothing once it is dead.
func (w *world) providers(mortal bool) []client.Provider {
	write := func(_ context.Context, in step) (int, error) {
		w.mu.Lock()
		if !mortal || !w.dead {
			w.effects[in.ID] = append(w.effects[in.ID], in.Seen)
		}
		w.mu.Unlock()
		time.Sleep(time.Duration(in.MS) * time.Millisecond)
		return in.ID, nil
	}
	read := client.Func("read", "", func(_ context.Context, in step) (float64, error) {
		time.Sleep(time.Duration(in.MS) * time.Millisecond)
		return rand.Float64(), nil
	})
	fail := client.Func("fail", "", func(_ context.Context, in step) (any, error) {
		time.Sleep(time.Duration(in.MS) * time.Millisecond)
		return nil, &client.ToolError{Code: "NO", Message: fmt.Sprint(rand.Int())}
	})
	read.Annotations.ReadOnly, fail.Annotations.Idempotent = true, true
	return []client.Provider{{Name: "w", Tools: []client.Tool{client.Func("write", "", write), client.Func("ask", "", write), read, fail}}}
}

// settle decides a call as an operator would, by looking at the effects.
func (w *world) settle(call durable.Call) durable.Decision {
	w.mu.Lock()
	defer w.mu.Unlock()
	var in step
	_ = json.Unmarshal(call.Input, &in)
	switch {
	case call.Reason == durable.Approval:
		return durable.Decision{By: "tester", Verdict: durable.Approve}
	case len(w.effects[in.ID]) > 0:
		return durable.Decision{By: "tester", Verdict: durable.Succeed, Value: fmt.Append(nil, in.ID)}
	}
	return durable.Decision{By: "tester", Verdict: durable.Again}
}

// A death leaves this much of the commit that it interrupts.
var deaths = map[string]func([]byte) []byte{
	"before": func([]byte) []byte { return nil },
	"midway": func(data []byte) []byte { return data[:len(data)/2] },
	"after":  func(data []byte) []byte { return data },
}

func TestARunSurvivesADeathAtEveryCommit(t *testing.T) {
	for seed := range *programs {
		for name, left := range deaths {
			t.Run(fmt.Sprintf("seed %d, %s", seed, name), func(t *testing.T) {
				t.Parallel()
				code, position := generate(seed), 0
				for interruptAt(t, code, position, left) {
					if position++; position > 500 {
						t.Fatal("the journal has no end")
					}
				}
				if position < 8 {
					t.Errorf("only %d commits were interrupted", position)
				}
			})
		}
	}
}

// interruptAt has a caller die at a commit, and another finish the run. It reports whether the run got that far.
func interruptAt(t *testing.T, code string, position int, left func([]byte) []byte) bool {
	r, w := newRig(t), &world{effects: map[int][]string{}}
	life, die := context.WithCancel(t.Context())
	defer die()
	commits, gone := 0, errors.New("the process is dead")
	dying := hookedStore{r.store, func(data []byte, next func([]byte) (string, error)) (string, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.dead {
			return "", gone
		}
		if commits++; commits <= position {
			return next(data)
		}
		w.dead = true
		die()
		if part := left(data); len(part) > 0 {
			_, _ = next(part)
		}
		return "", gone
	}}
	finish := func(ctx context.Context, store durable.Store, mortal bool) (*durable.Result, error) {
		runner := r.runner(durable.Config{Store: store, Lease: 100 * time.Millisecond})
		request := durable.Request{Request: client.Request{Code: code, Providers: w.providers(mortal)}, Ask: []string{"w.ask"}}
		for range 50 {
			result, err := runner.Run(ctx, "run", request)
			if !errors.Is(err, protocol.Paused) {
				return result, err
			}
			for _, call := range result.Waiting {
				if _, err := runner.Decide(ctx, "run", w.settle(call), call.Number); err != nil {
					return result, err
				}
			}
		}
		return nil, errors.New("the run keeps pausing")
	}
	result, err := finish(life, dying, true)
	if life.Err() != nil {
		result, err = finish(t.Context(), r.store, false)
	}

	var sent map[int]string
	if err == nil {
		err = json.Unmarshal(result.Value, &sent)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	once := maps.EqualFunc(sent, w.effects, func(want string, got []string) bool { return len(got) == 1 && got[0] == want })
	if err != nil || !once || len(sent) != strings.Count(code, "write(")+strings.Count(code, "ask(")-2 {
		t.Fatalf("after a death at commit %d: %v\nsent %v\neffects %v\n%s\n%s", position, err, sent, w.effects, code, r.journal())
	}
	return w.dead
}
