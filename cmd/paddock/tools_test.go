package main

import (
	"strings"
	"testing"
)

func TestConfigWarningsGoToStderr(t *testing.T) {
	servers := write(t, "mcp.json", `{"mcpServers": {"db": {"command": "no-such-command"}}}`)
	filters := write(t, "settings.json", `{"mcp": {"allowed": ["bd"]}}`)
	for _, args := range [][]string{{"types"}, {"run", "--json", "-e", "1"}, {"mcp"}} {
		p := start(t, append(args, "--mcp", servers, "--mcp", filters)...).exits(0)
		if !strings.Contains(p.stderr.String(), "matches no server") || strings.Contains(p.stdout.String(), "matches no server") {
			t.Errorf("%s wrote %q, and on stderr %q", args[0], &p.stdout, &p.stderr)
		}
	}
}
