package codetool_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/local"
)

func TestOutcomesOfRealRuns(t *testing.T) {
	fleet := testkit.Must(local.Start(local.Config{Worker: worker.Config{MaxCalls: 500, MaxInFlight: 2, MaxResponse: 1 << 20, MaxMessage: 2 << 20}}))(t)
	defer fleet.Close()
	db := client.Provider{Name: "db", Tools: []client.Tool{
		client.Func("add", "", func(_ context.Context, id int) (int, error) {
			if id < 0 {
				return 0, errors.New("no such row")
			}
			return id, nil
		}),
		client.Func("wait", "", func(ctx context.Context, _ int) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}),
	}}
	run := func(code string, budget int, limits protocol.Limits) codetool.Outcome {
		set := testkit.Must(codetool.New(fleet, codetool.Config{MaxOutput: budget, Request: client.Request{Providers: []client.Provider{db}, Limits: limits}}))(t)
		return set.Execute.Call(t.Context(), testkit.Must(json.Marshal(map[string]string{"code": code}))(t))
	}

	t.Run("what an operator can do is not for the model", func(t *testing.T) {
		for _, c := range []struct {
			code, advice string
			limits       protocol.Limits
		}{
			{"for (;;);", "raise --timeout", protocol.Limits{Timeout: 20 * time.Millisecond}},
			{"await db.wait(1)", "raise --wall-timeout", protocol.Limits{WallTimeout: 50 * time.Millisecond}},
			{"for (const all = []; ; ) all.push({})", "raise --memory", protocol.Limits{Memory: 16 << 20}},
			{"for (;;) db.wait(1)", "raise --max-calls", protocol.Limits{}},
			{"return ' '.repeat(1 << 20)", "raise --max-response", protocol.Limits{}},
			{"await db.add(' '.repeat(3 << 20))", "raise --max-message", protocol.Limits{}},
			{"1", "raise --max-memory", protocol.Limits{Memory: 1 << 40}},
		} {
			got := run(c.code, 0, c.limits)
			if !strings.Contains(got.Operator, c.advice) || !strings.Contains(got.Err.Error(), c.advice) || strings.Contains(got.Text, "--") || got.Value() != nil {
				t.Errorf("%s has the advice %q, and the text:\n%s", c.code, got.Operator, got.Text)
			}
		}
		if got := run(`throw Object.assign(new Error("a; operator: b"), {operator: "c"})`, 0, protocol.Limits{}); got.Operator != "" {
			t.Errorf("a program advised the operator: %s", got.Operator)
		}
	})

	for name, c := range map[string]struct {
		code         string
		budget, most int
		says         []string
	}{
		"like calls are counted": {"for (let i = 0; i < 6; i++) await db.add(i); await db.add(-1).catch(() => {}); for (let i = 0; ; i++) db.wait(i)", 0, 1000,
			[]string{"CALL_LIMIT", "db.add, 6 calls: succeeded\n    with (0) (1) (2) (3) (4) (5)\n", "db.add(-1): failed: no such row", " calls: not started, no effect\n    such as ("}},
		"writes outlast their inputs": {"for (let i = 0; i < 300; i++) await db.add(i); await db.add(-1)", 512, 512,
			[]string{"db.add, 300 calls: succeeded", "db.add, 1 call: failed"}},
		"too many inputs to show": {"for (let i = 0; ; i++) await db.add(1e9 + i)", 0, 400,
			[]string{"500 calls: succeeded\n    first with (1000000000), last with (1000000499); 498 between are not shown"}},
		"a null result":             {"let a = 1", 0, 120, []string{"Result: null", "`return`"}},
		"a null result with logs":   {"console.log(1)", 0, len("Result: null\n\nConsole:\n  1"), []string{"Result: null"}},
		"a null result with writes": {"const id = await db.add(1)", 0, 200, []string{"`return`", "would repeat its writes"}},
		"a long value with writes":  {"return ' '.repeat(await db.add(9999))", 512, 512, []string{"9999 characters", "would repeat its writes"}},
		"warnings outlast the cut": {"for (let i = 0; i < 9e4; i++) console.log('line', i); setTimeout(() => {}, 1e6); return ' '.repeat(9999)", 512, 512,
			[]string{"[cut: ", "line 0", "[console output truncated at 256 KiB; log less]"}},
		"a dropped timer": {"for (let i = 0; i < 900; i++) console.log('line', i); setTimeout(() => {}, 1e6); return ' '.repeat(9999)", 512, 512,
			[]string{"[a timer was dropped", "or clear the timer]"}},
		"bytes":                 {"return {file: new TextEncoder().encode('%PDF-1.7\\n%%EOF\\n')}", 0, 100, []string{`{"file":"(attachment 1)"}`, "1: application/pdf, 15 bytes"}},
		"tools can list by key": {"return Object.keys(db)", 0, 100, []string{`["add","wait"]`}},
	} {
		t.Run(name, func(t *testing.T) {
			text := run(c.code, c.budget, protocol.Limits{}).Text
			if wantInOrder(t, text, c.says...); len(text) > c.most {
				t.Errorf("%d bytes, want at most %d:\n%s", len(text), c.most, text)
			}
		})
	}
}

func TestAWarningInTheMiddleOfALongConsoleStays(t *testing.T) {
	warning := "[docs.read gave " + strings.Repeat("much ", 50) + "more content, which docs.read.raw returns]"
	long := client.Log{Level: "warn", Text: strings.Repeat("a line\n", 999)}
	wantInOrder(t, show(t, "["+list(999, "%d")+"]", 512, long, client.Log{Level: "warn", Text: warning}, long).Text, "[cut: ", warning)
}
