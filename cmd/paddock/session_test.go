package main

import (
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock/paddock/internal/testkit"
)

func TestSessionFlag(t *testing.T) {
	_, server := dev(t)
	var first struct{ ExecutionID string }
	start(t, "run", server, "--json", "--session", "new", "-e", "const a = 20; null.b").exits(1).decode(&first)
	start(t, "run", server, "--session", first.ExecutionID, "--input", "22", "-e", "a + input").exits(0, "42")
	start(t, "release", server, first.ExecutionID).exits(0)
	start(t, "run", server, "--session", first.ExecutionID, "-e", "a").exits(1, "variables are gone, because it was released")

	id := start(t, "run", server, "--session", "new", "-e", "let b = 42").exits(0).await(`execution (\S+)`)
	start(t, "PADDOCK_SESSION="+id, "run", server, "-e", "b").exits(0, "42")
	start(t, "run", server, "--session", "mine", "-e", "1").exits(1, "not a UUID")
	start(t, "run", server, "--session=", "-e", "1").exits(2, "give new")
	start(t, "run", "--session", "new", "-e", "1").exits(2, "--session needs --server")
	start(t, "run", server, "--session", "new", "--durable", "a", "--store", t.TempDir(), "-e", "1").exits(2, "session")
}

func TestInputFlag(t *testing.T) {
	_, server := dev(t)
	for _, saved := range []string{`{"a": "é"}`, "\uFEFF{\r\n\"a\": \"é\"\r\n}\r\n", "\xff\xfe{\x00\"\x00a\x00\"\x00:\x00\"\x00\xe9\x00\"\x00}\x00"} {
		start(t, "run", server, "--input", "@"+write(t, "in put.json", saved), "-e", "input").exits(0, `{"a":"é"}`)
	}
	start(t, "run", server, "--input=null", "-e", "input === null").exits(0, "true")
	for input, want := range map[string]string{
		"hello":        "text needs quotes",
		"":             "not JSON",
		"@absent.json": "absent.json",
		"@" + write(t, "a.json", "{\n\"a\": 1,\n}"): "line 3",
		"@" + write(t, "a.json", ""):                "not JSON",
		"@" + write(t, "a.jsonl", "{}\n{}\n"):       "one JSON value",
	} {
		start(t, "run", server, "--input="+input, "-e", "1").exits(2, want)
	}
}

func TestAStatefulGatewayKeepsHostsApart(t *testing.T) {
	_, server := dev(t, "--packages="+testkit.Folder(t, map[string]string{"package.json": `{"dependencies": {"dice": "*"}}`, "node_modules/dice/index.js": ""}))
	gateway := start(t, "mcp", "--stateful", "--http", anyPort, server)
	url := gateway.await(`"mcp listening" url=(\S+)`)
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		host := testkit.Must(sdk.NewClient(&sdk.Implementation{Name: "host"}, nil).Connect(t.Context(),
			&sdk.StreamableClientTransport{Endpoint: url}, &sdk.ClientSessionOptions{ProtocolVersion: version}))(t)
		defer host.Close()
		if tools := testkit.Must(host.ListTools(t.Context(), nil))(t).Tools; !strings.Contains(tools[1].Description, `"dice"`) {
			t.Errorf("the description is:\n%s", tools[1].Description)
		}
		for _, want := range []string{"1", "2"} {
			result := testkit.Must(host.CallTool(t.Context(), &sdk.CallToolParams{Name: "execute", Arguments: map[string]any{"code": "var n = (n ?? 0) + 1; n"}}))(t)
			if got := result.Content[0].(*sdk.TextContent).Text; got != "Result: "+want {
				t.Errorf("a host of %s got %s, want %s", version, got, want)
			}
		}
	}
	start(t, "status", server, "--json").exits(0, `"retained":2,`)
	gateway.signal(syscall.SIGTERM).exits(0)
	start(t, "status", server, "--json").exits(0, `"retained":0,`)
	start(t, "mcp", "--stateful", "--durable").exits(2, "exclude each other")
}
