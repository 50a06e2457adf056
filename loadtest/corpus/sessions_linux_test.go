package corpus

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

func (r *rig) inSession(t testing.TB, id, code string) (*client.Result, error) {
	return r.Execute(t.Context(), client.Request{Session: id, Code: code})
}

// heldByChildren adds up the pages that no other process shares, as the kernel counts them.
func heldByChildren() (total int64) {
	for _, pid := range withRole(childRole) {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		_, rest, _ := strings.Cut(string(text), "Private_Dirty:")
		var kib int64
		_, _ = fmt.Sscan(rest, &kib)
		total += kib << 10
	}
	return total
}

func TestSessionsThatAllGrowAtOnceStayInTheNodesMemory(t *testing.T) {
	const sessions, budget = 40, 320 * mib
	r := newRig(t, worker.Config{Slots: 16, Queue: sessions, RetainedMemory: budget, QueueWait: 2 * time.Second})
	ids := make([]string, sessions)
	for i := range ids {
		ids[i] = testkit.Must(r.inSession(t, client.NewSession, "const kept = []"))(t).ExecutionID
	}
	if heldByChildren() == 0 {
		t.Skip("this kernel does not show a confined child's pages to its parent")
	}
	var growing sync.WaitGroup
	endings := make([]string, sessions)
	for i, id := range ids {
		// Together they ask for three times the budget.
		growing.Go(func() {
			endings[i] = ending(r.inSession(t, id, "kept.push(new Uint8Array(24 << 20).fill(1)); await new Promise((resolve) => setTimeout(resolve, 50)); kept.length"))
		})
	}
	done := make(chan struct{})
	go func() { growing.Wait(); close(done) }()
	var peak int64
	for over := false; !over; peak = max(peak, heldByChildren()) {
		select {
		case <-done:
			over = true
		case <-time.After(5 * time.Millisecond):
		}
	}
	t.Logf("the children held %d MiB at most", peak/mib)
	if peak > budget || peak < budget/2 {
		t.Errorf("want that under the budget of %d MiB, and over half of it", budget/mib)
	}
	r.requireServing(t)

	// A refusal costs a session nothing, and releasing others makes room for it.
	var refused []string
	for i, id := range ids {
		switch {
		case matches("QUEUE_OVERFLOW.*--retained-memory", endings[i]):
			refused = append(refused, id)
		case endings[i] != "OK 1":
			t.Errorf("a session got %s", endings[i])
		default:
			_ = r.Release(t.Context(), id)
		}
	}
	for _, id := range refused {
		if got := ending(r.inSession(t, id, "kept.length")); got != "OK 0" {
			t.Errorf("a session that was refused then gave %s", got)
		}
	}
}

func TestSessionsShareNothing(t *testing.T) {
	r := newRig(t, worker.Config{Slots: 1, MaxRetained: 8, Packages: testkit.Folder(t, map[string]string{
		"package.json": `{"dependencies": {"store": "*"}}`, "node_modules/store/index.js": `exports.kept = []`,
	})})
	const (
		mark = `const secret = 1; function told() {} globalThis.shared = Object.prototype.marked = Symbol.for("a").constructor.marked = 1;
			require("store").kept.push(1); (await import("m")).kept.push(1); /(secret)/.exec("secret");`
		look = `[typeof secret, typeof told, typeof input, typeof shared, {}.marked, require("store").kept.length, (await import("m")).kept.length].join()`
		none = `OK "undefined,undefined,undefined,undefined,,0,0"`
	)
	run := func(session, code string, input any) (*client.Result, error) {
		return r.Execute(t.Context(), client.Request{Session: session, Code: code, Input: input, Modules: map[string]string{"m": "export const kept = []"}})
	}
	older := testkit.Must(run(client.NewSession, "0", nil))(t).ExecutionID
	marked := testkit.Must(run(client.NewSession, mark, "secret"))(t).ExecutionID
	if got := ending(run(marked, look, nil)); got != `OK "number,function,string,number,1,1,1"` {
		t.Errorf("the session itself sees %s", got)
	}
	for range 2 {
		for _, other := range []string{older, client.NewSession, ""} {
			if got := ending(run(other, look, nil)); got != none {
				t.Errorf("another job sees %s", got)
			}
		}
		_ = r.Release(t.Context(), marked)
	}
}

func TestADefaultNodeHoldsAThousandSessions(t *testing.T) {
	r := startRig(t, worker.Config{Limits: protocol.Limits{Memory: 128 * mib}})
	if limit := testkit.Must(r.Nodes(t.Context()))(t)[0].RetainedMemoryLimit; limit < 3<<30 {
		t.Skipf("this machine leaves sessions only %d MiB", limit/mib)
	}
	ids := make([]string, 1000)
	for i := range ids {
		ids[i] = testkit.Must(r.inSession(t, client.NewSession, fmt.Sprintf("const rows = Array.from({length: 100}, (_, id) => ({id, of: %d}))", i)))(t).ExecutionID
	}
	charged, held := testkit.Must(r.Nodes(t.Context()))(t)[0].RetainedMemory, heldByChildren()
	t.Logf("they are charged %d MiB, and hold %d MiB", charged/mib, held/mib)
	if held > charged {
		t.Error("they hold more than they are charged")
	}
	r.requireServing(t)
	for i, id := range ids {
		if got := ending(r.inSession(t, id, "rows[99].of")); got != fmt.Sprint("OK ", i) {
			t.Fatalf("session %d gave %s", i, got)
		}
	}
}
