package worker_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/internal/pipe"
)

// fakeChild writes a shell script that greets its node as a template that cannot fork, waits for a job,
// sends output, and then runs a command. As a helper, it only greets.
func fakeChild(t *testing.T, output []byte, then string) string {
	return childScript(t, output, fmt.Sprintf(`[ "$1" = %s ] && { cat greeting >&0; %s; }`, helperFlag, stall), then)
}

// childScript is [fakeChild] with the command that comes before its greeting.
func childScript(t *testing.T, output []byte, first, then string) string {
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\ncd '%s'\n%s\ncat greeting >&0; dd bs=1 count=1 >/dev/null 2>&1; cat output >&0; %s\n", dir, first, then)
	// A process that was forked while the script is open for writing would keep it from being executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for name, data := range map[string][]byte{"greeting": pipe.AppendReady(nil, pipe.Ready{}, nil), "output": output, "child": []byte(script)} {
		testkit.Must(0, os.WriteFile(filepath.Join(dir, name), data, 0o700))(t)
	}
	return filepath.Join(dir, "child")
}

func record(values ...any) []byte { return pipe.Append(nil, values...) }

// framed is a record's header, which claims a length, and then any body.
func framed(length uint32, body ...byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, length), body...)
}

func callsOf(count int, tool string, input []byte) (output []byte) {
	for id := 1; id <= count; id++ {
		output = pipe.Append(output, "call", id, "t", tool, pipe.Text(input))
	}
	return output
}

const (
	helperFlag = pipe.RoleFlag + string(pipe.RoleHelper)

	stall  = "exec sleep 60"
	repeat = "while cat output >&0; do :; done"
)

func TestHostileChildCannotHarmItsNode(t *testing.T) {
	result := record("result", "1")
	done := record("done")
	claimsIdle := append(callsOf(1, "wait", nil), record("wait", 1)...)
	for name, c := range map[string]struct {
		output    []byte
		then      string
		code      protocol.Code
		text      string
		linuxOnly bool
	}{
		"garbage":          {output: framed(3, []byte("abc")...), text: "malformed"},
		"huge frame":       {output: framed(1<<32 - 1), text: "malformed"},
		"length bomb":      {output: framed(5, 4, 0xff, 0xff, 0xff, 0xff), text: "malformed"},
		"half a large one": {output: framed(4<<20, 0x80), code: protocol.Timeout},
		"half a frame":     {output: framed(256, 0x80), code: protocol.Timeout},
		"stall":            {code: protocol.Timeout},
		"closed pipe":      {then: "exec sleep 60 <&-", text: "child process ended"},
		"stderr flood":     {then: "while :; do echo noise >&2; done", code: protocol.Timeout},
		"frame flood":      {output: bytes.Repeat(record("wait"), 10_000), then: repeat, code: protocol.Timeout},
		"log flood":        {output: record("log", "log", strings.Repeat("x", 100_000)), then: repeat, text: "console output"},
		"forged level":     {output: record("log", "\x1b[2J"), text: "console level"},
		"call flood":       {output: callsOf(101, "wait", nil), text: "more than 100 calls"},
		"record flood":     {output: bytes.Repeat(record("record", string(protocol.CallRefused)), 101), text: "false call record"},
		"forged record":    {output: record("record", string(protocol.CallOK)), text: "false call record"},
		"repeated call":    {output: callsOf(1, "wait", nil), then: repeat, text: "used twice"},
		"beyond credit":    {output: callsOf(17, "wait", bytes.Repeat([]byte("1"), 1<<20)), text: "credit"},
		"oversized call":   {output: callsOf(1, "wait", make([]byte, 4<<20)), text: "size limit"},
		"never reads":      {output: callsOf(40, "big", nil), code: protocol.Timeout},
		"fetch when off":   {output: record("fetch", 1), text: "fetch that is not allowed"},
		"forged confirm":   {output: record("confirm"), text: "malformed"},
		"retryable fault":  {output: record("fault", 0, string(protocol.NoWorkers)), text: "only the node"},
		"two results":      {output: bytes.Repeat(result, 2), text: "second result"},
		"no result":        {output: done, text: "without a result"},
		"result not JSON":  {output: append(record("result", `1}, "ok": true`), done...), text: "not JSON"},
		"unwanted handles": {output: record("result", "1", "", 1), text: "handles"},
		"spins while idle": {output: claimsIdle, then: "while :; do :; done", code: protocol.Timeout, text: "--timeout", linuxOnly: true},
		"grows unlimited":  {output: claimsIdle, then: `a=x; i=0; while [ $i -lt 26 ]; do a=$a$a; i=$((i+1)); done; while read -r _; do :; done`, code: protocol.MemoryLimit, linuxOnly: true},
	} {
		t.Run(name, func(t *testing.T) {
			if c.linuxOnly && runtime.GOOS != "linux" {
				t.Skip("only Linux tells a child's CPU time and resident size")
			}
			limits := protocol.Limits{Timeout: 20 * time.Second, WallTimeout: 40 * time.Second, Memory: 8 << 20}
			switch c.code {
			case protocol.Timeout:
				limits.Timeout = 300 * time.Millisecond
			case "":
				c.code = protocol.WorkerCrashed
			}
			if c.then == "" {
				c.then = stall
			}
			r := newRig(t, worker.Config{ChildPath: fakeChild(t, c.output, c.then), Spares: worker.None, MaxCalls: 100, MaxMessage: 4 << 20, Limits: limits})
			providers := newGate().providers()
			big := make([]byte, 1<<20)
			providers[0].Tools = append(providers[0].Tools, client.Tool{Name: "big", Handler: func(context.Context, json.RawMessage) (any, error) { return big, nil }})
			r.run(client.Request{Code: "1", Providers: providers}).wantFault(t, c.code, c.text)
			testkit.Until(t, "the slot and the child to be freed", func() bool { s := r.node.Status(); return s.Busy == 0 && s.Children == 0 })
		})
	}
}

func TestAChildThatAbusesHelpersHarmsNoOtherJob(t *testing.T) {
	const (
		// These print a "helper" record, and the empty one that ends a lease.
		ask     = `printf '\013\0\0\0\4\6\0\0\0helper' >&0`
		release = `printf '\0\0\0\0' >&3`
	)
	// Only the first template is false.
	genuine := fmt.Sprintf(`if [ "$1" = %s ] || ! mkdir taken 2>/dev/null; then exec '%s' "$@"; fi`, helperFlag, testkit.Must(os.Executable())(t))
	for name, then := range map[string]string{
		"never ends its lease":  "exec sleep 600",
		"sends half a request":  `printf '\377\0\0\0\4' >&3; exec sleep 600`,
		"floods its node":       "while " + ask + "; do :; done",
		"takes lease on lease":  "while " + release + " && " + ask + "; do :; done",
		"sends its helper junk": `while printf '\1\0\0\0\377' >&3 && ` + ask + "; do :; done",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, worker.Config{ChildPath: childScript(t, callsOf(1, "wait", nil), genuine, then), Spares: worker.None, Slots: 2})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			g, hostile := newGate(), make(chan outcome, 1)
			go func() {
				result, err := r.Execute(ctx, client.Request{Code: "1", Providers: g.providers()})
				hostile <- outcome{result, err}
			}()
			g.awaitEntry(t, hostile)
			honest := client.Request{Code: `return new URL(await t.echo("http://a.test/b")).pathname`}
			for range 5 {
				r.run(honest).wantValue(t, `"/b"`)
			}
			cancel()
			(<-hostile).wantFault(t, protocol.Cancelled, "")
			r.run(honest).wantValue(t, `"/b"`)
		})
	}
}

func TestChildCannotReachUndeclaredTools(t *testing.T) {
	output := append(record("call", 1, "admin", "secret"), record("call", 2, "t", "secret", "{")...)
	r := newRig(t, worker.Config{ChildPath: fakeChild(t, output, stall)})
	var reached atomic.Bool
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := 0
	result, err := r.Execute(ctx, client.Request{
		Code:      "1",
		Providers: handlers(map[string]client.Handler{"secret": func(context.Context, json.RawMessage) (any, error) { return reached.Swap(true), nil }}),
		OnEvent: func(e client.Event) {
			if e.CallEnded != nil {
				if ended++; ended == 2 {
					cancel()
				}
			}
		},
	})
	if got := (outcome{result, err}).statuses(); reached.Load() || got[protocol.CallRefused] != 2 {
		t.Errorf("the call log is %+v", result.Calls)
	}
}

func TestNodeNamesAChildThatCannotStart(t *testing.T) {
	nc := newRig(t, worker.Config{}).connect()
	for path, want := range map[string]string{filepath.Join(t.TempDir(), "absent"): "no such file", "/bin/sh": "before it was ready"} {
		if _, err := worker.Start(nc, worker.Config{ChildPath: path}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
