package codetool_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/local"
)

func TestConversations(t *testing.T) {
	fleet := testkit.Must(local.Start(local.Config{}))(t)
	defer fleet.Close()
	config := codetool.Config{Stateful: true, Packages: []string{"lodash"}, Request: client.Request{Limits: protocol.Limits{Memory: 16 << 20}}}
	first := testkit.Must(codetool.New(fleet.Client, config))(t)
	if text := first.Execute.Description; !strings.Contains(text, "one session") || !strings.Contains(text, `"lodash"`) {
		t.Errorf("the description is:\n%s", text)
	}
	say := func(set *codetool.Set, code, has, lacks string) codetool.Outcome {
		t.Helper()
		got := set.Execute.Call(t.Context(), testkit.Must(json.Marshal(map[string]string{"code": code}))(t))
		if !strings.Contains(got.Text, has) || strings.Contains(got.Text, lacks) || got.Result.ExecutionID != "" && strings.Contains(got.Text, got.Result.ExecutionID) {
			t.Errorf("%s gave:\n%s", code, got.Text)
		}
		return got
	}
	second := first.NewConversation()
	say(first, "const n = 41; null.a", "TypeError", "session")
	say(second, "typeof n", "undefined", "session")
	id := say(first, "n + 1", "42", "session").Result.ExecutionID

	config.Request.Session = id
	elsewhere := testkit.Must(codetool.New(fleet.Client, config))(t)
	say(elsewhere, "n + 2", "43", "session")
	third := elsewhere.NewConversation()
	say(third, "typeof n", "undefined", "session")

	if err := fleet.Release(t.Context(), id); err != nil {
		t.Fatal(err)
	}
	say(first, "const m = 7; typeof n", "ran in a new session", "number")
	say(first, "m", "7", "session")
	say(first, "for (const all = []; ; ) all.push({})", "variables are gone", "new session")
	say(first, "typeof m", "undefined", "session")

	for _, set := range []*codetool.Set{first, second, second, third} {
		if err := set.Close(t.Context()); err != nil {
			t.Error(err)
		}
	}
	if nodes := testkit.Must(fleet.Nodes(t.Context()))(t); nodes[0].Retained != 0 {
		t.Errorf("%d sessions are left", nodes[0].Retained)
	}
}
