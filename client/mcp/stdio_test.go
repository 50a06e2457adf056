package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/mcp/internal/session"
	"github.com/paddock/paddock/internal/testkit"
)

func TestListing(t *testing.T) {
	server := fake(t, "my-server", "plain")
	server.ExcludeTools = []string{"die", "spawn"}
	_, provider := connect(t, server)
	var names []string
	for _, tool := range provider.Tools {
		names = append(names, tool.Name)
	}
	if want := []string{"reply", "who_am_i_2", "who_am_i", "hang", "await", "refuse", "state"}; !slices.Equal(names, want) {
		t.Errorf("tools = %q, want %q", names, want)
	}
	if provider.Name != "my_server" || provider.Description != "A fake." {
		t.Errorf("provider = %q, %q", provider.Name, provider.Description)
	}
	if got := string(provider.Tools[0].InputSchema); !strings.Contains(got, `{"z":{"const":9007199254740993},"a":{}}`) {
		t.Errorf("the schema lost digits or order: %s", got)
	}
	if got := provider.Tools[0].Annotations; got != (client.Annotations{ReadOnly: true}) {
		t.Errorf("annotations = %+v", got)
	}
	if got := provider.Tools[1].Annotations; got != (client.Annotations{Destructive: true, OpenWorld: true}) {
		t.Errorf("default annotations = %+v", got)
	}
	if broken := provider.Tools[3]; string(broken.InputSchema) != `{"type":"object"}` || broken.OutputSchema != nil || !strings.Contains(broken.Description, "faulty") {
		t.Errorf("a tool with broken schemas became %+v", broken)
	}
	for name, want := range map[string]string{"who_am_i": `"who_am_i"`, "who_am_i_2": `"who-am-i"`} {
		if got, err := call(t.Context(), provider, name, ""); got != want {
			t.Errorf("%s reached %s, %v", name, got, err)
		}
	}

	server.IncludeTools = []string{"state", "die"}
	if _, provider := connect(t, server); len(provider.Tools) != 1 || provider.Tools[0].Name != "state" {
		t.Errorf("included tools = %+v", provider.Tools)
	}
}

func TestToolListsTakeTheNamesThatProgramsUse(t *testing.T) {
	listed := func() []session.Tool { return []session.Tool{{Name: "drop-table"}, {Name: "read"}} }
	excluded, _ := (Server{ExcludeTools: []string{"drop_table"}}).offered(listed())
	if len(excluded) != 1 || excluded[0].Name != "read" {
		t.Errorf("without drop_table: %+v", excluded)
	}
	included, _ := (Server{IncludeTools: []string{"drop_table"}}).offered(listed())
	if len(included) != 1 || included[0].Name != "drop-table" {
		t.Errorf("with only drop_table: %+v", included)
	}
	// A name that is a tool's own admits no other.
	both := append(listed(), session.Tool{Name: "drop_table"})
	if included, _ := (Server{IncludeTools: []string{"drop_table"}}).offered(both); len(included) != 1 || included[0].Name != "drop_table" {
		t.Errorf("with only drop_table, of two: %+v", included)
	}
}

func TestResults(t *testing.T) {
	_, provider := connect(t, fake(t, "t", "plain"))
	const image = `{"type":"image","mimeType":"image/png","data":"iVBORw0KGgo="}`
	for _, c := range []struct{ result, want string }{
		{`{"content":[{"type":"text","text":"x"}],"structuredContent":{"z":12345678901234567891,"a":1.50}}`, `{"z":12345678901234567891,"a":1.50}`},
		{`{"content":[{"type":"text","text":"[9007199254740993]"}],"structuredContent":null}`, `[9007199254740993]`},
		{`{"content":[{"type":"text","text":"42"}]}`, `"42"`},
		{`{"content":[{"type":"text","text":"[FILE] a.txt"}]}`, `"[FILE] a.txt"`},
		{`{"content":[{"type":"text","text":""}]}`, `""`},
		{`{"content":[` + image + `]}`, `[` + image + `]`},
		{`{"content":[{"type":"text","text":"{}"},{"type":"hologram"}]}`, `[{"type":"text","text":"{}"},{"type":"hologram"}]`},
		{`{}`, `[]`},
	} {
		if got, err := call(t.Context(), provider, "reply", c.result); got != c.want {
			t.Errorf("%s gave %s, %v; want %s", c.result, got, err, c.want)
		}
	}
	_, err := call(t.Context(), provider, "reply", `{"content":7}`)
	wantError(t, err, "malformed")
	_, err = call(t.Context(), provider, "reply", `"text"`)
	wantError(t, err, "one object")
}

func TestToolErrors(t *testing.T) {
	_, provider := connect(t, fake(t, "t", "plain"))
	for _, c := range []struct{ tool, input, message, code, data string }{
		{"reply", `{"isError":true,"content":[{"type":"text","text":"denied"}]}`, "denied", "", "null"},
		{"reply", `{"isError":true,"structuredContent":{"retry":3}}`, "the tool failed without saying why", "", `{"retry":3}`},
		{"refuse", `{}`, "no such row", "-32602", `{"id":9007199254740993}`},
	} {
		_, err := call(t.Context(), provider, c.tool, c.input)
		var failure *client.ToolError
		if !errors.As(err, &failure) {
			t.Fatalf("%s gave %v", c.input, err)
		}
		if data, _ := json.Marshal(failure.Data); failure.Message != c.message || failure.Code != c.code || string(data) != c.data {
			t.Errorf("%s gave %q, %q, %s", c.input, failure.Message, failure.Code, data)
		}
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("INHERITED", "yes")
	t.Setenv("PADDOCK_PASSWORD", "secret")
	server := fake(t, "t", "plain")
	server.Env["GIVEN"] = "too"
	server.Dir, _ = filepath.EvalSymlinks(t.TempDir())
	_, provider := connect(t, server)
	if got, err := call(t.Context(), provider, "state", ""); got != fmt.Sprintf(`[%q,"too","yes",""]`, server.Dir) {
		t.Errorf("state = %s, %v", got, err)
	}
}

func TestCancellationIsPassedOn(t *testing.T) {
	_, provider := connect(t, fake(t, "t", "plain"))
	await := func(message string) {
		ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
		defer cancel()
		if _, err := call(ctx, provider, "await", fmt.Sprintf(`{"message":%q}`, message)); err != nil {
			t.Fatalf("the server never had %q: %v", message, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := call(ctx, provider, "hang", "")
		ended <- err
	}()
	await("tools/call hang")
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the call ended with %v", err)
	}
	await("notifications/cancelled ")
}

func TestStartFailures(t *testing.T) {
	for _, c := range []struct {
		server Server
		says   []string
	}{
		{fake(t, "db", "broken"), []string{`"db" did not start`, "exit status 7", "noise\n[31mAPI_KEY is missing"}},
		{fake(t, "db", "circle"), []string{`"db" did not list`, "circle"}},
		{fake(t, "db", "future"), []string{`"db" did not start`, "2099-01-01"}},
		{Server{Name: "db", Command: "no-such-command"}, []string{`"db"`, `"no-such-command" was not found`}},
		{Server{Name: "db", Command: "npx -y server"}, []string{`go in "args"`}},
		{Server{Name: "db", Command: "sh", Dir: "/no/such/dir"}, []string{`"cwd"`}},
		{Server{Name: "slow", Command: "sh"}, []string{"two MCP servers"}},
	} {
		// The server that never answers comes first: the others must not wait for it.
		_, err := Connect(t.Context(), Config{Servers: []Server{fake(t, "slow", "mute"), c.server}})
		wantError(t, err, c.says...)
		if len(err.Error()) > 4<<10 {
			t.Errorf("the error is %d bytes long", len(err.Error()))
		}
	}
	_, err := Connect(t.Context(), Config{Servers: []Server{fake(t, "slow", "mute")}, StartTimeout: 50 * time.Millisecond})
	wantError(t, err, `"slow"`, "no answer within 50ms")
}

func TestDeathIsNamed(t *testing.T) {
	_, provider := connect(t, fake(t, "db", "plain"))
	for _, tool := range []string{"die", "state"} {
		_, err := call(t.Context(), provider, tool, "")
		wantError(t, err, `MCP server "db"`, "exit status 3", "out of disk")
	}
}

func TestCloseLeavesNoProcess(t *testing.T) {
	for _, mode := range []string{"plain", "stubborn"} {
		c, provider := connect(t, fake(t, "t", mode))
		text, err := call(t.Context(), provider, "spawn", "")
		var pids []int
		if err := errors.Join(err, json.Unmarshal([]byte(text), &pids)); err != nil {
			t.Fatal(err)
		}
		if !running(pids[0]) || !running(pids[1]) {
			t.Fatalf("%v are not both running", pids)
		}
		c.Close()
		testkit.Until(t, fmt.Sprintf("the end of the %s server's %v", mode, pids), func() bool { return !slices.ContainsFunc(pids, running) })
		_, err = call(t.Context(), provider, "state", "")
		wantError(t, err, "closed")
	}
}

// running is false for a zombie too: an orphan may wait long to be reaped.
func running(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	process, err := os.FindProcess(pid)
	return err == nil && process.Signal(syscall.Signal(0)) == nil && !strings.Contains(string(stat), ") Z ")
}

func TestOnlyACallThatReachedItsServerHasAnUnknownOutcome(t *testing.T) {
	_, provider := connect(t, fake(t, "t", "plain"))
	for _, c := range []struct {
		tool, input string
		unknown     bool
	}{{"refuse", "", false}, {"reply", `{"content":7}`, true}, {"die", "", true}, {"state", "", false}} {
		if _, err := call(t.Context(), provider, c.tool, c.input); err == nil || errors.Is(err, client.ErrOutcomeUnknown) != c.unknown {
			t.Errorf("%s gave %v", c.tool, err)
		}
	}
}
