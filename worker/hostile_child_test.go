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
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/internal/pipe"
)

// fakeChild writes a shell script that greets its node, waits for a job, writes output, and then runs a command.
func fakeChild(t *testing.T, output []byte, then string) string {
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\ncd '%s'; cat greeting; dd bs=1 count=%d >/dev/null 2>&1; cat output; %s\n",
		dir, len(pipe.Append(nil, &pipe.Frame{Setup: &pipe.Setup{}}))+1, then)
	for name, data := range map[string][]byte{
		"greeting": pipe.Append(nil, &pipe.Frame{Ready: &pipe.Ready{Version: pipe.Version}}), "output": output, "child": []byte(script),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "child")
}

func says(messages ...message.Message) []byte {
	return pipe.Append(nil, &pipe.Frame{Messages: messages})
}

// framed is a frame's header, which claims a length, and then any body.
func framed(length uint32, body ...byte) []byte {
	return append(append(binary.BigEndian.AppendUint32(nil, length), make([]byte, 13)...), body...)
}

func callsOf(count int, tool string, input []byte) (output []byte) {
	for id := 1; id <= count; id++ {
		output = append(output, says(message.Call{ID: id, Provider: "t", Tool: tool, Value: input})...)
	}
	return output
}

const (
	stall  = "exec sleep 60"
	repeat = "while cat output; do :; done"
)

func TestHostileChildCannotHarmItsNode(t *testing.T) {
	result := message.Result{Value: []byte("1")}
	done := pipe.Append(nil, &pipe.Frame{Done: true})
	claimsIdle := append(callsOf(1, "wait", nil), pipe.Append(nil, &pipe.Frame{Idle: 1})...)
	for name, c := range map[string]struct {
		output    []byte
		then      string
		code      protocol.Code
		text      string
		linuxOnly bool
	}{
		"garbage":          {output: framed(3, []byte("abc")...), text: "malformed"},
		"huge frame":       {output: framed(1<<32 - 1), text: "malformed"},
		"length bomb":      {output: framed(5, 0xdf, 0xff, 0xff, 0xff, 0xff), text: "malformed"},
		"half a frame":     {output: framed(256, 0x80), code: protocol.Timeout},
		"stall":            {code: protocol.Timeout},
		"closed pipe":      {then: "exec sleep 60 >&-", text: "child process ended"},
		"stderr flood":     {then: "while :; do echo noise >&2; done", code: protocol.Timeout},
		"frame flood":      {output: bytes.Repeat(says(), 10_000), then: repeat, code: protocol.Timeout},
		"log flood":        {output: says(message.Log{Level: "log", Text: strings.Repeat("x", 100_000)}), then: repeat, text: "console output"},
		"forged level":     {output: says(message.Log{Level: "\x1b[2J"}), text: "console level"},
		"call flood":       {output: callsOf(101, "wait", nil), text: "more than 100 calls"},
		"record flood":     {output: bytes.Repeat(says(message.Record{Status: protocol.CallRefused}), 101), text: "false call record"},
		"forged record":    {output: says(message.Record{Status: protocol.CallOK}), text: "false call record"},
		"repeated call":    {output: callsOf(1, "wait", nil), then: repeat, text: "used twice"},
		"beyond credit":    {output: callsOf(17, "wait", bytes.Repeat([]byte("1"), 1<<20)), text: "credit"},
		"oversized call":   {output: callsOf(1, "wait", make([]byte, 4<<20)), text: "size limit"},
		"never reads":      {output: callsOf(40, "big", nil), code: protocol.Timeout},
		"fetch when off":   {output: says(message.Call{ID: 1, HTTP: &protocol.HTTP{}}), text: "fetch that is not allowed"},
		"forged confirm":   {output: says(message.Confirm{}), text: "unknown kind"},
		"retryable fault":  {output: says(message.Result{Fault: &protocol.Fault{Code: protocol.NoWorkers}}), text: "only the node"},
		"two results":      {output: says(result, result), text: "second result"},
		"no result":        {output: done, text: "without a result"},
		"result not JSON":  {output: append(says(message.Result{Value: []byte(`1}, "ok": true`)}), done...), text: "not JSON"},
		"forged execution": {output: says(message.Result{Value: []byte("1"), ExecutionID: "x"}), text: "only the node"},
		"unwanted handles": {output: says(message.Result{Value: []byte("1"), Handles: map[string]int{"": 1}}), text: "handles"},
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
			r := newRig(t, worker.Config{ChildPath: fakeChild(t, c.output, c.then), Spares: worker.None, MaxCalls: 100, Limits: limits})
			providers := newGate().providers()
			big := make([]byte, 1<<20)
			providers[0].Tools = append(providers[0].Tools, client.Tool{Name: "big", Handler: func(context.Context, json.RawMessage) (any, error) { return big, nil }})
			r.run(client.Request{Code: "1", Providers: providers}).wantFault(t, c.code, c.text)
			testkit.Until(t, "the slot and the child to be freed", func() bool { s := r.node.Status(); return s.Busy == 0 && s.Children == 0 })
		})
	}
}

func TestChildCannotReachUndeclaredTools(t *testing.T) {
	output := says(
		message.Call{ID: 1, Provider: "admin", Tool: "secret"},
		message.Call{ID: 2, Provider: "t", Tool: "secret", Value: []byte("{")},
	)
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
