package codetool_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/internal/testshop"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/local"
)

func TestDurablePrograms(t *testing.T) {
	fleet := testkit.Must(local.Start(local.Config{}))(t)
	defer fleet.Close()
	runner := testkit.Must(durable.New(fleet.Client, durable.Config{Store: testkit.Must(durable.OpenDir(t.TempDir()))(t)}))(t)
	var shop testshop.Shop
	providers, budget := shop.Providers(), 512
	// Each use has a set of its own, as an agent has after a crash.
	set := func(d codetool.Durable) *codetool.Set {
		d.Runner = runner
		return testkit.Must(codetool.New(nil, codetool.Config{Request: client.Request{Providers: providers}, MaxOutput: budget, Durable: &d}))(t)
	}
	call := func(tool codetool.Tool, key, value string) codetool.Outcome {
		return tool.Call(t.Context(), testkit.Must(json.Marshal(map[string]string{key: value}))(t))
	}

	for _, key := range []string{"call 1", "call 1", "call 2"} {
		if got := call(set(codetool.Durable{Key: func(context.Context) string { return key }}).Execute, "code", `pay.refund({ order: 9 })`); got.Err != nil {
			t.Fatal(got.Text)
		}
	}
	shop.Want(t, 9, 9)

	scoped := codetool.Durable{Ask: []string{"writes"}, Scope: strings.Repeat("s", 64)}
	paused := call(set(scoped).Execute, "code", "await pay.orders(); console.log('x'.repeat(999));\nawait pay.refund({ order: 1, note: 'y'.repeat(999) }); null.x")
	if !errors.Is(paused.Err, protocol.Paused) || len(paused.Text) > 512 || !strings.Contains(paused.Text, paused.DurableID) {
		t.Fatalf("got %v in %d bytes:\n%s", paused.Err, len(paused.Text), paused.Text)
	}
	testkit.Must(runner.Decide(t.Context(), paused.DurableID, durable.Decision{Verdict: durable.Approve, By: "tester"}))(t)
	if got := call(set(codetool.Durable{}).Resume, "id", paused.DurableID); !errors.Is(got.Err, protocol.RunNotFound) {
		t.Errorf("another scope gets %s", got.Text)
	}
	providers[0].Tools = providers[0].Tools[:1]
	if got := call(set(scoped).Resume, "id", paused.DurableID); !strings.Contains(got.Text, "Do not write") || !strings.Contains(got.Text, "mended") {
		t.Errorf("a run that has lost its tool is told as:\n%s", got.Text)
	}
	providers, budget = shop.Providers(), 0
	if got := call(set(scoped).Resume, "id", paused.DurableID); !errors.Is(got.Err, protocol.ProgramError) || !strings.Contains(got.Text, "null.x") {
		t.Errorf("the failure lacks its source line:\n%s", got.Text)
	}
	shop.Want(t, 1, 9, 9)
}
