package worker_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// asleep reports whether every thread of these processes waits for input.
func asleep(pids []int) bool {
	for _, pid := range pids {
		stats, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
		for _, path := range stats {
			if stat, _ := os.ReadFile(path); !strings.Contains(string(stat), ") S ") {
				return false
			}
		}
	}
	return true
}

// killHelpers kills every helper once it has dealt with its input, and returns when they are gone.
func killHelpers(t *testing.T) {
	t.Helper()
	var pids []int
	testkit.Until(t, "the helpers to rest", func() bool { pids = helperPIDs(t); return len(pids) > 0 && asleep(pids) })
	for _, pid := range pids {
		testkit.Must(0, syscall.Kill(pid, syscall.SIGKILL))(t)
	}
	for _, pid := range pids {
		awaitReaped(t, pid)
	}
}

func TestKillingAnIdleHelperCostsNoJob(t *testing.T) {
	r := newRig(t, worker.Config{Slots: 8})
	killHelpers(t)
	r.serves(3)
}

func TestAHelperThatDiesBeforeItReadsItsLeaseCostsNoJob(t *testing.T) {
	r := newRig(t, worker.Config{Spares: worker.None})
	helper := only(t, helperPIDs)
	testkit.Must(0, syscall.Kill(helper, syscall.SIGSTOP))(t)
	testkit.Must(0, unix.Waitid(unix.P_PID, helper, new(unix.Siginfo), unix.WSTOPPED, nil))(t)
	running := r.start(client.Request{Code: "1"})
	testkit.Until(t, "the job to ask its helper", func() bool {
		jobs := testkit.Must(r.Jobs(t.Context()))(t)
		return len(jobs) == 1 && jobs[0].CPU > 0 && asleep(childPIDs(t))
	})
	testkit.Must(0, syscall.Kill(helper, syscall.SIGKILL))(t)
	(<-running).wantValue(t, "1")
}

// A job is often killed just as its helper ends a lease and is free for the next.
func TestAKilledJobTakesNoOtherJobsHelper(t *testing.T) {
	r := newRig(t, worker.Config{Slots: 8})
	request := client.Request{
		Code:   `for (;;) { new URL("http://a.test/"); await new Promise(resolve => setTimeout(resolve, 1)) }`,
		Limits: protocol.Limits{WallTimeout: 30 * time.Millisecond},
	}
	var callers sync.WaitGroup
	for range 6 {
		callers.Go(func() {
			for range 25 {
				if err := r.run(request).err; !errors.Is(err, protocol.Timeout) {
					t.Errorf("got %v", err)
					return
				}
			}
		})
	}
	callers.Wait()
}

func TestKillingAHelperInUseFailsOnlyItsJob(t *testing.T) {
	r := newRig(t, worker.Config{Spares: worker.None, Slots: 8})
	finish := r.bystander()
	testkit.Until(t, "the child to wait", func() bool { return asleep(childPIDs(t)) })
	// A program keeps its helper until it waits.
	leased := make(chan struct{})
	victim := r.start(client.Request{Code: `console.log(new URL("http://a.test/").host); for (;;);`, OnEvent: func(e client.Event) {
		if e.Log != nil {
			close(leased)
		}
	}})
	select {
	case <-leased:
	case o := <-victim:
		t.Fatalf("the job ended early: %v", o.err)
	}
	killHelpers(t)
	(<-victim).wantFault(t, protocol.WorkerCrashed, "lost its helper").wantLogs(t, "a.test")
	finish()
	r.serves(3)
}

func TestAJobThatWaitsHoldsNoHelperAndCarriesOnWithAnother(t *testing.T) {
	const body = `
const url = new URL("http://a.test/b");
const key = await crypto.subtle.generateKey({name: "HMAC", hash: "SHA-256"}, false, ["sign", "verify"]);
const signature = await crypto.subtle.sign("HMAC", key, new Uint8Array(1));
await t.wait();
url.pathname = "c d";
const verify = size => crypto.subtle.verify("HMAC", key, signature, new Uint8Array(size));
console.log(url.href, await verify(1), await verify(2));
`
	for name, c := range map[string]struct {
		code         string
		line, column int
	}{
		"JavaScript": {body + "const n =   missing", 9, 13},
		"TypeScript": {"interface A {\n  a: 1\n}" + body + "const n: A =   missing", 11, 16},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, worker.Config{Spares: worker.None})
			g, running := r.occupy(client.Request{Code: c.code})
			testkit.Until(t, "the child to wait", func() bool { return asleep(childPIDs(t)) })
			killHelpers(t)
			close(g.open)
			got := (<-running).wantFault(t, protocol.ProgramError, "missing is not defined")
			got.wantLogs(t, "http://a.test/c%20d true false")
			if fault, _ := errors.AsType[*protocol.Fault](got.err); fault.Line != c.line || fault.Column != c.column {
				t.Errorf("the fault is at %d:%d, want %d:%d", fault.Line, fault.Column, c.line, c.column)
			}
		})
	}
}

func TestAHelpersCPUCountsOnTheRunClock(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	// The rounds take a helper seconds in all, and the child next to nothing.
	const code = `const key = await crypto.subtle.importKey("raw", new Uint8Array(8), "PBKDF2", false, ["deriveBits"]);
		for (let i = 0; i < 100; i++) {
			await crypto.subtle.deriveBits({name: "PBKDF2", hash: "SHA-512", salt: new Uint8Array(8), iterations: 1e5}, key, 256);
			%s
		}`
	for name, between := range map[string]string{"one lease": "", "many leases": "await t.echo()"} {
		t.Run(name, func(t *testing.T) {
			r.run(client.Request{Code: fmt.Sprintf(code, between), Limits: protocol.Limits{Timeout: 500 * time.Millisecond}}).wantFault(t, protocol.Timeout, "--timeout")
		})
	}
}
