package corpus

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// helperHogs spend their time or memory in a helper, and little in the child.
var helperHogs = []program{
	{name: "key derivation", ends: "TIMEOUT: .*--timeout", limits: protocol.Limits{Timeout: 2 * time.Second},
		code: `const key = await crypto.subtle.importKey("raw", new Uint8Array(8), "PBKDF2", false, ["deriveBits"]);
			await crypto.subtle.deriveBits({name: "PBKDF2", hash: "SHA-512", salt: new Uint8Array(8), iterations: 2e9}, key, 512)`},
	// Each statement stays under the depth at which a program is refused unparsed.
	{name: "deeply nested TypeScript", ends: "MEMORY_LIMIT: .*--memory",
		code: "let n: unknown;" + strings.Repeat("n = "+strings.Repeat("[", 500)+strings.Repeat("]", 500)+";", 3000)},
	{name: "huge URL", ends: "MEMORY_LIMIT: .*--memory", code: `new URL("https://example.com/" + "é".repeat(6e6))`},
}

// neighbour uses a helper before the hog starts, once its helper is busy, and after it has ended.
const neighbour = `const paths = [];
	for (const step of [1, 2, 3]) { paths.push(new URL("a:/b/../" + step).pathname); await gate.pass() }
	return paths.join("")`

func TestAHogInAHelperEndsOnlyItsOwnJob(t *testing.T) {
	for _, p := range helperHogs {
		t.Run(p.name, func(t *testing.T) {
			r := newRig(t, worker.Config{Slots: 2})
			arrived, proceed := make(chan struct{}, 3), make(chan struct{}, 3)
			pass := tool("pass", func(ctx context.Context, _ string) any {
				arrived <- struct{}{}
				select {
				case <-proceed:
				case <-ctx.Done():
				}
				return nil
			})
			start := func(request client.Request) <-chan string {
				ended := make(chan string, 1)
				go func() { ended <- ending(r.Execute(t.Context(), request)) }()
				return ended
			}
			beside := start(client.Request{Code: neighbour, Providers: []client.Provider{{Name: "gate", Tools: []client.Tool{pass}}}})
			awaitNeighbour := func() {
				t.Helper()
				select {
				case <-arrived:
				case early := <-beside:
					t.Fatalf("the job beside it ended with %s", early)
				}
			}
			awaitNeighbour()

			findHelper := watchHelpers()
			hog := start(client.Request{Code: p.code, Limits: p.limits})
			helper := findHelper(t)
			proceed <- struct{}{}
			awaitNeighbour()
			if got := <-hog; !matches(p.ends, got) {
				t.Errorf("it ended with %.200s, want %s", got, p.ends)
			}
			if !testkit.Eventually(func() bool { return gone(helper) }) {
				t.Error("its helper is still there")
			}
			proceed <- struct{}{}
			proceed <- struct{}{}
			if got := <-beside; got != `OK "/1/2/3"` {
				t.Errorf("the job beside it ended with %s", got)
			}
			r.requireServing(t)
		})
	}
}

// watchHelpers returns a function that waits until some helper has worked hard or died, and returns that one.
func watchHelpers() func(*testing.T) int {
	const hardWork = 0.3 // seconds, several times what a helper takes to start
	before := map[int]float64{}
	note := func() {
		for _, pid := range withRole(helperRole) {
			if _, known := before[pid]; !known {
				before[pid] = proc.CPU(pid)
			}
		}
	}
	note()
	return func(t *testing.T) (helper int) {
		t.Helper()
		testkit.Until(t, "a helper to take the hog", func() bool {
			note()
			for pid, cpu := range before {
				if gone(pid) || proc.CPU(pid)-cpu > hardWork {
					helper = pid
				}
			}
			return helper != 0
		})
		return helper
	}
}

func TestAHogInAHelperStaysWithinTheBound(t *testing.T) {
	for _, p := range helperHogs {
		t.Run(p.name, func(t *testing.T) {
			r := newRig(t, worker.Config{})
			seen := r.run(t, p)
			t.Logf("grew by %d MiB", seen.growth/mib)
			if !matches(p.ends, seen.ending) || seen.growth > growthBound(memoryLimit) {
				t.Errorf("it ended with %.200s, want %s within %d MiB", seen.ending, p.ends, growthBound(memoryLimit)/mib)
			}
		})
	}
}
