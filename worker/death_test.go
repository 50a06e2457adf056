package worker_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

func TestOnlyAFailedAllocationIsAMemoryLimit(t *testing.T) {
	const (
		aborted = "SIGABRT: abort\nPC=0x7f3a m=3 sigcode=18446744073709551610\n"
		trapped = "SIGTRAP: trace trap\nPC=0x17bf m=3 sigcode=128\n"
		// chosen stands for text that came from the program.
		chosen = "xyzzy"
	)
	for name, c := range map[string]struct {
		stderr string
		status int
		// cause is part of what the caller and the log are told of a crash. It is empty for a lack of memory.
		cause string
	}{
		"the child says so":   {stderr: "runtime/cgo: pthread_create failed: Resource temporarily unavailable\n", status: sandbox.ExitOutOfMemory},
		"a silent exit":       {status: sandbox.ExitOutOfMemory},
		"Go's heap":           {stderr: "runtime: out of memory: cannot allocate 4194304-byte block\nfatal error: out of memory\n", status: 2},
		"Go's own records":    {stderr: "fatal error: runtime: cannot allocate memory\n", status: 2},
		"Go's call of malloc": {stderr: "fatal error: runtime: C malloc failed\n", status: 2},
		"V8's own allocator":  {stderr: "\n#\n# Fatal process out of memory: Zone\n#\n" + trapped, status: 2},
		"V8's largest array":  {stderr: "\n#\n# Fatal error in , line 0\n# Fatal JavaScript invalid size error 268435456\n" + trapped, status: 2},

		"abort":         {"free(): invalid pointer\n" + aborted, 2, "SIGABRT"},
		"bad pointer":   {"SIGSEGV: segmentation violation\nPC=0x17bf m=4 sigcode=1 addr=0x8\n", 2, "SIGSEGV"},
		"V8's check":    {"\n#\n# Fatal error in , line 0\n# Check failed: " + chosen + "\n" + trapped, 2, "a check failed inside V8"},
		"process limit": {"runtime/cgo: pthread_create failed: Resource temporarily unavailable\n" + aborted, 2, "could not start a thread"},
		"Go's check":    {"fatal error: " + chosen + "\n", 2, "Go runtime"},
		"quoted words":  {"panic: " + chosen + " is out of memory, OOM, bad_alloc\n\tfatal error: out of memory\n", 2, "panicked"},
		"other words":   {chosen + " cannot allocate\nSIG" + chosen + ": \n", 1, "exit status 1"},
	} {
		t.Run(name, func(t *testing.T) {
			logPath := filepath.Join(t.TempDir(), "log")
			log := testkit.Must(os.Create(logPath))(t)
			t.Cleanup(func() { _ = log.Close() })
			quoted := "'" + strings.ReplaceAll(c.stderr, "'", `'\''`) + "'"
			child := fakeChild(t, nil, fmt.Sprintf("printf %%s %s >&2; exit %d", quoted, c.status))
			got := newRig(t, worker.Config{ChildPath: child, Spares: worker.None, Logger: slog.New(slog.NewTextHandler(log, nil))}).run(client.Request{Code: "1"})
			if c.cause == "" {
				got.wantFault(t, protocol.MemoryLimit, "--memory")
				return
			}
			got.wantFault(t, protocol.WorkerCrashed, c.cause)
			var logged string
			testkit.Until(t, "the death to be logged", func() bool {
				logged = string(testkit.Must(os.ReadFile(logPath))(t))
				return logged != ""
			})
			if !strings.Contains(logged, c.cause) || strings.Contains(logged+got.err.Error(), chosen) {
				t.Errorf("the caller was told %q, and the log holds %q", got.err, logged)
			}
		})
	}
}
