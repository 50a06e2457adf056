package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/internal/testshop"
)

func TestAPersonApprovesFromShow(t *testing.T) {
	var shop testshop.Shop
	mcp, state := shop.Serve(t), t.TempDir()
	paddock := func(args ...string) *process {
		return start(t, append([]string{"XDG_STATE_HOME=" + state}, args...)...)
	}
	long := strings.Repeat("x", 5000)
	program := `await pay.orders(); console.log("a\nCall 9 waits\x1b[2J"); // ` + "\x1b[31m\u202e" + `
		await pay.refund({ order: 7, note: "\x9b\u200b\u{e0041}` + long + `end" })`
	paddock("run", "--durable", "r-1", "--ask", "pay.ref*", mcp, "-e", program).exits(4, "PAUSED: run r-1 waits", "paddock runs show r-1")
	paddock("runs", "list").exits(0, "r-1  waiting  2      1")

	shown := paddock("runs", "show", "r-1").exits(0, "1 | await pay.orders()", `1. pay.orders() → ok: {"orders":[1,2,3]}`,
		"\nCall 2 waits for approval: pay.refund\n", `\u009b\u200b\udb40\udc41`+long+"end", "paddock runs approve r-1 2").stdout.String()
	if regexp.MustCompile(`[^\n -~→]|\nCall 9`).MatchString(shown) {
		t.Errorf("a program's text can drive the terminal, or pass for a heading:\n%q", shown)
	}

	paddock("runs", "approve", "r-1", "--by", "the tester").exits(0, "call 2, pay.refund(", "approved by the tester")
	paddock("runs", "approve", "r-1", "2").exits(1, "NOT_WAITING", "decided already")
	shop.Want(t)
	paddock("runs", "resume", "r-1").exits(1, `needs the provider "pay"`)
	paddock("runs", "resume", "r-1", mcp).exits(0, `{"id":"re_7"}`)
	paddock("runs", "show", "r-1", "--json").exits(0, `"state":"succeeded"`, `"by":"the tester"`, `"waiting":[]`)
	shop.Want(t, 7)
	testkit.Must(os.Stat(filepath.Join(state, "paddock", "runs", "r-1.journal")))(t)
	paddock("runs", "delete", "r-1").exits(0)
	paddock("runs", "list", "--json").exits(0, "[]")
}

func TestDurableMistakesAreNamed(t *testing.T) {
	store := "PADDOCK_STORE=" + t.TempDir()
	_, server := dev(t)
	for _, c := range []struct {
		args   []string
		status int
		text   string
	}{
		{[]string{"run", "-e", "1", "--durable", "../x"}, 1, "letters, digits"},
		{[]string{"run", "-e", "1", "--durable="}, 1, "letters, digits"},
		{[]string{"run", "-e", "1", "--durable=a", "--outbound=native"}, 1, "natively"},
		{[]string{"run", "-e", "1", "--durable=a", "--retain"}, 1, "retain"},
		{[]string{"run", "-e", "1", "--durable=a", "--ask=pay.*"}, 1, "matches no tool"},
		{[]string{"run", "-e", "1", "--durable=a", "--store=nats"}, 2, "--server"},
		{[]string{"run", "-e", "1", "--durable=a", "--store=nats", server}, 3, "--jetstream"},
		{[]string{"run", "-e", "1", "--durable=a", "--store=nats://127.0.0.1:1"}, 2, "--store nats --server"},
		{[]string{"run", "-e", "1", "--durable=a", "--store", write(t, "file", "")}, 3, "not a directory"},
		{[]string{"run", "-e", "1", "--store=nats"}, 2, "add --durable"},
		{[]string{"mcp", "--stateful", "--ask=writes", "--retention=1h"}, 2, "--durable"},
		{[]string{"runs", "show", "a", "--json"}, 1, `"code":"RUN_NOT_FOUND"`},
		{[]string{"runs", "resume", "a"}, 1, "RUN_NOT_FOUND"},
		{[]string{"runs", "resolve", "a", "1"}, 2, "paddock runs resolve --help"},
		{[]string{"runs", "resolve", "a", "1", "--again", "--value=1"}, 2, "together"},
		{[]string{"runs", "resolve", "a", "1", "--value=re_4"}, 1, "not JSON"},
		{[]string{"runs", "approve", "a", "first", "--json"}, 2, `"ok":false`},
	} {
		start(t, append([]string{store}, c.args...)...).exits(c.status, c.text)
	}
}

func TestAModelIsToldToWaitAndThenResumes(t *testing.T) {
	var shop testshop.Shop
	_, server := dev(t, "--jetstream", t.TempDir())
	gateway := start(t, "mcp", shop.Serve(t), "--http", anyPort, "--durable", "--ask=writes", "--store=nats", server)
	transport := &sdk.StreamableClientTransport{Endpoint: gateway.await(`"mcp listening" url=(\S+)`)}
	session := testkit.Must(sdk.NewClient(&sdk.Implementation{Name: "host"}, nil).Connect(t.Context(), transport, nil))(t)
	defer session.Close()
	call := func(tool, key, value string, failed bool, wants ...string) string {
		t.Helper()
		result := testkit.Must(session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: map[string]string{key: value}}))(t)
		text := result.Content[0].(*sdk.TextContent).Text
		for _, want := range wants {
			if !strings.Contains(text, want) || result.IsError != failed {
				t.Fatalf("%s lacks %q, or its isError is %t:\n%s", tool, want, result.IsError, text)
			}
		}
		return text
	}
	told := call("execute", "code", testshop.Together, false, "waits for a person", "Do not write this program", `pay.refund({"order":3`)
	id := regexp.MustCompile(`mcp-\w+`).FindString(told)
	call("execute", "code", testshop.Together, false, id) // a model that does not listen
	call("resume", "id", id, false, "waits for a person")

	start(t, "run", "--durable=private", "--store=nats", server, "-e", `"not the model's"`).exits(0)
	call("resume", "id", "private", true, "RUN_NOT_FOUND")

	start(t, "runs", "approve", id, "--store=nats", server).exits(0)
	call("resume", "id", id, false, `Result: ["re_1","re_2","re_3"]`)
	shop.Want(t, 1, 2, 3)
}
