package main

import (
	"strings"
	"syscall"
	"testing"
)

func TestValueAndLogsStayApart(t *testing.T) {
	p := start(t, "run", "../../examples/programs/hello.js").exits(0)
	if p.stdout.String() != `{"north":165,"south":80}`+"\n" || p.stderr.String() != "Hello from Paddock. Adding up 3 orders.\n" {
		t.Errorf("stdout = %q, stderr = %q", &p.stdout, &p.stderr)
	}
	p = start(t, "run", "-q", "-e", `console.log("x"); return 2n ** 70n`).exits(0)
	if p.stdout.String() != "1180591620717411303424\n" || p.stderr.String() != "" {
		t.Errorf("stdout = %q, stderr = %q", &p.stdout, &p.stderr)
	}
}

func TestSources(t *testing.T) {
	module := write(t, "a,b.js", "\uFEFFexport const n = 21;\r\nexport const fail = () => null.x;\r\n")
	p := command(t, "run", "--module", "https://m.test/m?v=1="+module, "-")
	p.cmd.Stdin = strings.NewReader(`import { n } from "https://m.test/m?v=1"; return n * 2`)
	p.start().exits(0, "42")
	start(t, "run", write(t, "wide.js", "\xff\xfe'\x00\xe9\x00'\x00")).exits(0, `"é"`)
	start(t, "run", "--module", "m="+module, "-e", `import { fail } from "m"; fail()`).exits(1, module+":2:", "2 | export const fail")
}

func TestErrorShowsItsLine(t *testing.T) {
	file := write(t, "p.js", "const row = null;\r\nconsole.log('\\x1b[2J');\r\nrow.id;\r\n")
	p := start(t, "run", file).exits(1, `\x1b[2J`, "PROGRAM_ERROR: TypeError", file+":3:5\n  3 | row.id;\n    |     ^\n")
	if p.stdout.String() != "" || strings.Contains(p.stderr.String(), "\x1b") {
		t.Errorf("stdout = %q, stderr = %q", &p.stdout, &p.stderr)
	}
}

func TestJSON(t *testing.T) {
	for _, c := range []struct {
		status int
		args   []string
		want   string
	}{
		{0, []string{"-e", `console.warn("<w>"); return {a: 1}`}, `{"ok":true,"value":{"a":1},"logs":[{"level":"warn","text":"<w>"}],"calls":[],"runId":"run_`},
		{1, []string{"-e", "\nthrow new RangeError('no')"},
			`{"ok":false,"value":null,"logs":[],"calls":[],"error":{"code":"PROGRAM_ERROR","name":"RangeError","message":"no","line":2,"column":7,"retryable":false},"runId":"run_`},
		{1, []string{"-e", ""}, `"code":"INVALID_REQUEST"`},
		{2, []string{"missing.js"}, `"code":"INVALID_REQUEST","message":"open missing.js`},
		{2, []string{"--no-such-flag"}, `"code":"INVALID_REQUEST","message":"unknown flag`},
		{3, []string{"--server", "nats://u:hunter2@" + newRelay(t).address, "-e", "1"}, `"retryable":true`},
	} {
		p := start(t, append([]string{"run", "--json"}, c.args...)...).exits(c.status, c.want)
		var out struct{ OK bool }
		if p.decode(&out); out.OK != (c.status == 0) || p.stderr.String() != "" {
			t.Errorf("%q: ok = %v, stderr = %q", c.args, out.OK, &p.stderr)
		}
	}
}

func TestLimits(t *testing.T) {
	start(t, "PADDOCK_TIMEOUT=0.2 s", "PADDOCK_SLOTS=", "run", "-e", "for (;;);").exits(1, "TIMEOUT", "--timeout")
	start(t, "PADDOCK_TIMEOUT=1ns", "run", "--timeout", "2 hours", "--memory", "1.5GB", "-e", "1 + 1").exits(0, "2")
	start(t, "run", "--max-response", "1k", "-e", "'x'.repeat(2000)").exits(1, "PAYLOAD_TOO_LARGE")
}

func TestARefusedBufferNamesTheLimit(t *testing.T) {
	start(t, "run", "-e", "new ArrayBuffer(2 ** 31)").exits(1, "\noperator: raise --memory")
	start(t, "run", "--json", "-e", "new ArrayBuffer(2 ** 31)").exits(1, `use a smaller one","`, `"operator":"raise --memory"`)
}

func TestWrongUsage(t *testing.T) {
	servers := write(t, "mcp.json", `{"mcpServers": {"db": {"command": "true"}}}`)
	for says, args := range map[string][]string{
		"paddock dev":        {"run", "--retain", "-e", "1"},
		"two programs":       {"run", "-e", "return", "1"},
		"paddock run -e":     {"-e", "1"},
		"command is missing": {write(t, "a.js", "1")},
		"put -e before it":   {"run", "return 1"},
		"dashes: --timeout":  {"run", "-timeout=1s", "-e", "1"},
		"NAME=FILE":          {"run", "--module", "m.js", "-e", "1"},
		"such as 500ms":      {"run", "--timeout", "30", "-e", "1"},
		"paddock worker":     {"run", "--server", "nats://127.0.0.1:1", "--slots", "2", "-e", "1"},
		"add --server":       {"run", "--password", "hunter2", "-e", "1"},
		"line 2":             {"run", "--mcp", write(t, "mcp.json", "{\n\"mcpServers\": hunter2}"), "-e", "1"},
		"argument 1 is not":  {"invoke", "id", "1", "hello"},
		"--mcp FILE":         {"types"},
		"on loopback":        {"mcp", "--http", "0.0.0.0:0"},
		"unexpected":         {"worker", "nats://u:hunter2@127.0.0.1"},
		"--server is not":    {"worker", "--check", "--server", "nats://u:1/hunter2@127.0.0.1"},
		"PADDOCK_MAX_MEMORY": {"PADDOCK_MAX_MEMORY=lots", "worker", "--check"},
		"contradicts":        {"worker", "--check", "--egress=off", "--egress-allow", "example.test"},
		"--creds":            {"worker", "--check", "--creds", "hunter2"},
		"--nkey":             {"worker", "--check", "--nkey", "hunter2"},
		"--tls-ca":           {"worker", "--check", "--tls-ca", write(t, "ca.pem", "none")},
		"no-tokens":          {"dev", "--check", "--token-file", "no-tokens"},
		"like a heading":     {"dev", "--check", "--token-file", write(t, "tokens", "Identity Token\nada hunter2\n")},
		"earlier --mcp":      {"types", "--mcp", servers, "--mcp", servers},
		"(--max-output)":     {"mcp", "--max-output=10", oneSpare},
		"--max-timeout":      {"dev", "--check", "--timeout=2min", "--max-timeout=1min"},
		"--child-path":       {"dev", "--check", "--child-path", "/no/such/binary"},
		"no.conf":            {"broker", "--check", "--config", "no.conf"},
		"HOST:PORT":          {"broker", "--check", "--listen", "localhost"},
	} {
		start(t, args...).exits(2, says)
	}
}

func TestHelpAndVersion(t *testing.T) {
	start(t).exits(0, "Usage:")
	start(t, "help", "run").exits(0, "Examples:", "$PADDOCK_WALL_TIMEOUT")
	start(t, "--version").exits(0, "paddock ", "V8")
}

func TestInterruptCancels(t *testing.T) {
	p := start(t, "run", "-e", `console.log("spinning"); for (;;);`)
	p.await("spinning")
	// A terminal signals the whole group.
	if err := syscall.Kill(-p.cmd.Process.Pid, syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	p.exits(1, "CANCELLED")
}
