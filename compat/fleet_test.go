//go:build compat

package compat

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit"
)

const (
	callerPassword = "callerSecret"
	workerPassword = "workerSecret"
	credential     = "callerToken"
)

// startFleet starts a broker and a node of one build, under the released NATS
// configuration. It returns the environment with which a caller reaches them.
func startFleet(t *testing.T, b build) (callerEnv []string) {
	t.Helper()
	url := serve(t, b, "broker listening",
		[]string{"PADDOCK_CALLER_PASSWORD=" + callerPassword, "PADDOCK_WORKER_PASSWORD=" + workerPassword},
		"broker", "--listen=127.0.0.1:0", "--config", filepath.Join(released.tree, "deploy", "nats.conf")).URL

	tokens := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(tokens, []byte("caller "+credential), 0o600); err != nil {
		t.Fatal(err)
	}
	// The caller expects this name and these capacities in the node's status.
	serve(t, b, "worker ready",
		[]string{"PADDOCK_SERVER=" + url, "PADDOCK_USER=worker", "PADDOCK_PASSWORD=" + workerPassword},
		"worker", "--admin=off", "--token-file", tokens, "--name=compat", "--slots=2", "--queue=1", "--max-retained=5", "--grace=1s")
	return []string{"PADDOCK_SERVER=" + url, "PADDOCK_USER=caller", "PADDOCK_PASSWORD=" + callerPassword, "PADDOCK_CREDENTIAL=" + credential}
}

type logEntry struct {
	Message string `json:"msg"`
	URL     string `json:"url"`
}

// serve runs a long-running command until the test ends, and waits for it to log the message ready.
func serve(t *testing.T, b build, ready string, env []string, args ...string) logEntry {
	t.Helper()
	name := b.name + " " + args[0]
	ctx, stop := context.WithCancel(context.Background())
	cmd := isolated(ctx, env, b.paddock(), append(args, "--log-format=json")...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	stderr := testkit.Must(cmd.StderrPipe())(t)
	if err := cmd.Start(); err != nil {
		stop()
		t.Fatal(err)
	}

	var log strings.Builder
	started := make(chan logEntry, 1)
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			log.WriteString(lines.Text() + "\n")
			var entry logEntry
			if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Message == ready && len(started) == 0 {
				started <- entry
			}
		}
		_ = cmd.Wait() // The log says why it ended.
	}()
	t.Cleanup(func() {
		stop()
		<-exited
		if t.Failed() {
			t.Logf("the log of the %s:\n%s", name, &log)
		}
	})

	select {
	case entry := <-started:
		return entry
	case <-exited:
		t.Fatalf("the %s exited before it logged %q", name, ready)
	case <-time.After(testkit.Patience):
		t.Fatalf("the %s did not log %q within %v", name, ready, testkit.Patience)
	}
	return logEntry{}
}
