package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/local"
)

// TestMain lets the test binary act as a stdio MCP server.
func TestMain(m *testing.M) {
	if mode := os.Getenv("FAKE_MCP"); mode != "" {
		serveFake(mode)
		return
	}
	os.Exit(m.Run())
}

// serveFake writes the protocol by hand, so that a test decides every byte. Its
// tool "reply" answers with the result that it is given, and "await" once the
// server has had the message that it names. In the modes odd and late, "print" writes its text with the request's id for ID.
func serveFake(mode string) {
	switch mode {
	case "broken":
		fmt.Fprint(os.Stderr, strings.Repeat("noise\n", 5000), "\x1b[31mAPI_KEY is missing\n")
		os.Exit(7)
	case "late":
		if _, err := os.Stat(os.Getenv("READY")); err != nil {
			fmt.Fprintln(os.Stderr, "not yet")
			os.Exit(1)
		}
	case "mute":
		time.Sleep(time.Minute)
		return
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		defer time.Sleep(time.Minute)
	}
	fmt.Println("Server running on stdio")
	seen, count, grown := map[string]bool{}, 0, ""
	var awaited struct {
		Message string
		id      json.RawMessage
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Name, Cursor string
				Arguments    json.RawMessage
			}
		}
		if err := json.Unmarshal(lines.Bytes(), &request); err != nil {
			panic(err)
		}
		answer := func(format string, args ...any) {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, fmt.Sprintf(format, args...))
		}
		message := request.Method + " " + request.Params.Name + request.Params.Cursor
		switch message {
		case "initialize ":
			if mode == "future" {
				answer(`"result":{"protocolVersion":"2099-01-01"}`)
				continue
			}
			answer(`"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"instructions":"A fake.","serverInfo":{"name":"f","version":"1"}}`)
		case "tools/list ":
			if mode == "odd" || mode == "late" {
				answer(`"result":{"tools":[{"name":"reply","outputSchema":{"properties":{"usd":{"type":"number"}}}},{"name":"add-row"},{"name":"print"},{"name":"await"},{"name":"die"},{"name":"hang"},{"name":"count"},{"name":"grow"}%s]}`, grown)
				continue
			}
			answer(`"result":{"nextCursor":"2","tools":[{"name":"reply","annotations":{"readOnlyHint":true,"openWorldHint":false},` +
				`"inputSchema":{"type":"object","properties":{"z":{"const":9007199254740993},"a":{}}}}]}`)
		case "tools/list 2":
			if mode == "circle" {
				answer(`"result":{"nextCursor":"2","tools":[]}`)
				continue
			}
			answer(`"result":{"tools":[{"name":"who-am-i"},{"name":"who_am_i"},{"name":"reply"},{"name":"die"},{"name":"hang","inputSchema":{"type":7},"outputSchema":3},` +
				`{"name":"await"},{"name":"refuse"},{"name":"state"},{"name":"spawn"}]}`)
		case "tools/call reply":
			answer(`"result":%s`, request.Params.Arguments)
		case "tools/call who-am-i", "tools/call who_am_i":
			answer(`"result":{"content":[{"type":"text","text":%q}]}`, request.Params.Name)
		case "tools/call print":
			var input struct{ Text string }
			_ = json.Unmarshal(request.Params.Arguments, &input)
			fmt.Println(strings.ReplaceAll(input.Text, "ID", string(request.ID)))
		case "tools/call count", "tools/call grown", "tools/call add-row":
			count++
			answer(`"result":{"structuredContent":%d}`, count)
		case "tools/call grow":
			grown = `,{"name":"grown"},{"name":"drop_all"},{"name":"add_row"}`
			fmt.Println(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
			answer(`"result":{}`)
		case "tools/call die":
			fmt.Fprintln(os.Stderr, "out of disk")
			os.Exit(3)
		case "tools/call await":
			awaited.id = request.ID
			_ = json.Unmarshal(request.Params.Arguments, &awaited)
		case "tools/call refuse":
			answer(`"error":{"code":-32602,"message":"no such row","data":{"id":9007199254740993}}`)
		case "tools/call state":
			dir, _ := os.Getwd()
			answer(`"result":{"structuredContent":[%q,%q,%q,%q]}`, dir, os.Getenv("GIVEN"), os.Getenv("INHERITED"), os.Getenv("PADDOCK_PASSWORD"))
		case "tools/call spawn":
			child := exec.Command("sleep", "60")
			if err := child.Start(); err != nil {
				panic(err)
			}
			answer(`"result":{"structuredContent":[%d,%d]}`, os.Getpid(), child.Process.Pid)
		}
		if seen[message] = true; awaited.id != nil && seen[awaited.Message] {
			request.ID, awaited.id = awaited.id, nil
			answer(`"result":{}`)
		}
	}
}

func fake(t *testing.T, name, mode string) Server {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return Server{Name: name, Command: self, Env: map[string]string{"FAKE_MCP": mode}}
}

func connect(t *testing.T, server Server) (*Connection, client.Provider) {
	t.Helper()
	// The context ends at once, which must not end the session.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c, err := Connect(ctx, Config{Servers: []Server{server}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c, c.Providers()[0]
}

var node = sync.OnceValues(func() (*local.Paddock, error) {
	return local.Start(local.Config{Worker: worker.Config{Slots: 16}})
})

// run gives a program's value or error, and then its logs, a line each.
func run(t *testing.T, c *Connection, code string) string {
	t.Helper()
	result, err := testkit.Must(node())(t).Execute(t.Context(), client.Request{Code: code, Providers: c.Providers()})
	text := string(result.Value)
	if err != nil {
		text = err.Error()
	}
	for _, log := range result.Logs {
		text += "\n" + log.Text
	}
	return text
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if unwanted, not := strings.CutPrefix(part, "!"); strings.Contains(text, unwanted) == not {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func call(ctx context.Context, provider client.Provider, name, input string) (string, error) {
	for _, tool := range provider.Tools {
		if tool.Name == name {
			value, err := tool.Handler(ctx, json.RawMessage(input))
			text, _ := value.(json.RawMessage)
			return string(text), err
		}
	}
	return "", fmt.Errorf("there is no tool %q", name)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one that says %q", err, part)
		}
	}
}
