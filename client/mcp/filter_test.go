package mcp

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/mcp/internal/session"
)

// writeFiles makes a folder of files, given as name and text in turn, and returns their paths.
func writeFiles(t *testing.T, files ...string) (paths []string) {
	t.Helper()
	folder := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(folder, file[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

// filterFile has the servers db and my.web, with further keys in db's entry and at the top.
func filterFile(entry, top string) string {
	return fmt.Sprintf(`{"mcpServers": {"db": {"command": "run", "args": ["db"], %s}, "my.web": {"url": "https://web.test/mcp"}}, %s}`, entry, top)
}

// filtered shows what programs get when every server lists the same three tools.
func filtered(t *testing.T, paths ...string) (string, []string) {
	t.Helper()
	servers, warnings, err := ReadConfig(paths...)
	if err != nil {
		t.Fatal(err)
	}
	var shown []string
	for _, server := range servers {
		kept, more := server.offered([]session.Tool{{Name: "items"}, {Name: "drop_table"}, {Name: "drop-row"}})
		warnings = append(warnings, more...)
		var names []string
		for _, tool := range kept {
			names = append(names, tool.Name)
		}
		shown = append(shown, fmt.Sprint(server.Name, names))
	}
	return strings.Join(shown, " "), warnings
}

const (
	wholeDB  = "db[items drop_table drop-row]"
	wholeWeb = "my.web[items drop_table drop-row]"
)

// checkFilter fails on a warning, other than that a server is left with no tools.
func checkFilter(t *testing.T, entry, top, want string) {
	t.Helper()
	got, warnings := filtered(t, writeFiles(t, "mcp.json", filterFile(entry, top))...)
	if got != want || len(warnings) != strings.Count(want, "[]") {
		t.Errorf("with %s%s: got %s and %q, want %s", entry, top, got, warnings, want)
	}
}

func TestFiltersInAnEntry(t *testing.T) {
	t.Setenv("HIDE", "drop_*")
	for want, entries := range map[string][]string{
		"db[items]": {
			`"allowedTools": ["items"]`, `"tools": ["it*"]`, `"enabled_tools": [" items "]`, `"includeTools": ["mcp__db__items"]`, `"includeTools": ["items(n)"]`,
			`"excludeTools": ["drop_*"]`, `"disabledTools": ["db.drop?*"]`, `"blockedTools": ["[!i]*"]`, `"excludeTools": ["${HIDE}"]`,
			`"tools": ["*"], "disallowedTools": ["drop_table", "drop_row"]`, `"tools": ["items", "drop_table"], "allowedTools": ["items", "drop-row"]`,
			`"tools": {"*": false, "items": true}`, `"tools": {"include": ["*"], "exclude": ["d*"]}`, `"permissions": {"deny": ["drop*"], "allow": ["drop*"]}`,
			`"tools": {"drop_table": {"disabled": true}, "drop-row": {"enabled": false, "description": "d"}, "items": {"disabled": false}}`,
			`"tools": {"drop_table": {"hidden": "true"}, "drop-row": {"permission": "deny"}, "items": {"enabled": true, "cache": false}}`,
			`"tools": {"drop*": {"enabled": true, "disabled": true}}`, `"tools": {"drop*": false, "drop*": true}`,
			`"toolConfiguration": {"enabled": true, "allowedTools": ["items"]}`, `"permissions": {"deny": ["drop_table"], "deny": ["drop-row"]}`,
		},
		"db[]": {`"tools": []`, `"excludeTools": ["*"]`, `"tools": ["items"], "excludeTools": ["items"]`, `"tool_configuration": {"enabled": false}`},
		wholeDB: {
			`"tools": ["*"]`, `"tools": "*"`, `"tools": ["db/*"]`, `"excludeTools": []`,
			`"alwaysAllow": ["items"], "autoApprove": ["items"], "trust": true, "timeout": 5, "oauth": {"enabled": true}`,
			`"retry": {"enabled": false}, "logging": {"color": false}, "toolTimeouts": {"items": 5}, "isActive": true, "permissions": [], "tools": {}`,
		},
	} {
		for _, entry := range entries {
			checkFilter(t, entry, "", want+" "+wholeWeb)
		}
	}
}

func TestQualifiedNames(t *testing.T) {
	for _, form := range []string{"mcp__%s__%s", "mcp_%s_%s", "mcp:%s:%s", "Mcp(%s:%s)", "@%s/%s", "%s(%s)", "%s__%s", "%s.%s", "%s/%s", "%s:%s", "%s_%s", "%s-%s", "mcp__%s__%s(*)"} {
		list := func(key, server, tool string) string {
			return fmt.Sprintf(`%q: [%q]`, key, fmt.Sprintf(form, server, tool))
		}
		checkFilter(t, list("excludeTools", "db", "drop_table"), "", "db[items drop-row] "+wholeWeb)
		checkFilter(t, "", list("excludeTools", "db", "drop*"), "db[items] "+wholeWeb)
		checkFilter(t, "", list("excludeTools", "my_web", "*"), wholeDB+" my.web[]")
		checkFilter(t, "", list("includeTools", "my.web", "items"), "db[] my.web[items]")
	}
}

func TestFiltersAtTheTop(t *testing.T) {
	t.Setenv("HIDE", "drop*")
	for want, tops := range map[string][]string{
		"db[items] my.web[items]": {
			`"excludeTools": ["drop_*", "run_shell_command(rm)"]`, `"tools": {"sandbox": false, "useRipgrep": true, "core": ["x"], "exclude": ["drop*"]}`,
			`"disallowedTools": ["mcp__*__drop*"]`, `"permissions": {"deny": ["Mcp(*:drop*)"]}`, `"tools": ["items"]`, `"tools": {"*_drop*": false}`,
			`"mcp": {"excludeTools": ["drop*"]}`, `"mcp": {"tools": {"*_drop*": false}}`,
			`"tools": {"drop*": {"disabled": true}, "shell": {"showColor": false}, "sandbox": {"enabled": false}}`, `"excludeTools": ["${HIDE}(${NOT_SET})"]`,
		},
		"db[items] " + wholeWeb: {
			`"permissions": {"allow": ["mcp__db"], "deny": ["Bash(rm [)", "Read(./.env)", "mcp__db__drop*"], "defaultMode": "plan"}`,
			`"permissions": {"deny": ["Bash(echo ${NOT_SET}:*)", "Read(${env:NOT_SET})", "mcp__db__drop*"], "ask": ["Bash(rm ${input:x} ${config:x})"]}`,
			`"excludeTools": ["run_shell_command(echo ${NOT_SET})", "db.drop*"]`, `"mode": {"build": {"tools": {"db_drop*": false}}}`,
			`"tools": {"write": false, "db_*": false, "db_items": true}`,
			`"permission": {"bash": {"*": "ask"}, "db_drop*": {"*": "deny"}, "*": "allow"}`,
			`"tools": {"db_drop*": false}, "permission": {"db_drop*": "allow"}`,
			`"permissions": [{"action": "db_drop*", "resource": "*", "effect": "deny"}]`,
			`"tools": {"my_web*": false}, "agent": {"build": {"tools": {"my_web*": true, "db_drop*": false}}}`,
			`"agent": {"profiles": {"write": {"context_servers": {"db": {"tools": {"drop_table": false, "drop-row": false}}}}}}`,
			`"agent": {"tool_permissions": {"default": "allow", "tools": {"terminal": {"default": "deny"}, "mcp:db:drop*": {"default": "deny"}}}}`,
		},
		"db[items] my.web[]": {
			`"permission": {"*": "deny", "read": "allow", "db_items": "allow"}`,
			`"assistant": {"default_profile": "p", "profiles": {"write": {}, "p": {"context_servers": {"db": {"tools": {"items": true}}}}}}`,
		},
		"db[] " + wholeWeb: {`"permissions": {"deny": ["mcp__db"]}`, `"excludeTools": ["db"]`, `"tools": {"db_items": true, "db*": false}`},
		"db[] my.web[]":    {`"permission": "deny"`, `"permissions": {"deny": ["mcp__*"]}`, `"agent": {"default_profile": "minimal"}`},
		wholeDB: {
			`"mcp": {"allowed": ["db"]}`, `"mcp": {"excluded": ["my*"]}`, `"mcp.excluded": ["my_web"]`, `"allowMCPServers": ["db"]`, `"excludeMCPServers": ["my.web"]`,
			`"mcp": {"allowed": ["*"], "excluded": ["my.web"]}`, `"enabledMcpjsonServers": ["db"]`, `"mcp": {"my.web": {"enabled": false}}`,
			`"disabledMcpjsonServers": ["my.web"], "permissions": {"deny": ["mcp__my_web__items"]}`,
			`"deniedMcpServers": [{"serverName": "my.web"}]`, `"deniedMcpServers": [{"serverUrl": "https://*.TEST/*"}]`,
			`"allowedMcpServers": [{"serverCommand": ["run", "db"]}]`,
		},
		wholeWeb: {`"deniedMcpServers": [{"serverCommand": ["run", "db"]}]`, `"allowedMcpServers": [{"serverUrl": "https://web.test/*"}]`},
		wholeDB + " " + wholeWeb: {
			`"mcp": {"allowed": []}`, `"enabledMcpjsonServers": ["db"], "enableAllProjectMcpServers": true`, `"permissions": {"allow": ["mcp__db__items"]}`,
			`"tools": {"allowed": ["items"]}, "files.exclude": {"a": true, "a": true}, "chat.tools.terminal.autoApprove": {"ls": true}, "agent": "mine"`,
			`"lsp": {"go": {"settings": {"exclude": ["vendor"], "hints": {"enabled": false}}}}, "mode": "dark", "projects": {"a": 1, "a": 2}`,
			`"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "x"}]}]}, "permission": {"db_*": "allow"}`,
		},
	} {
		for _, top := range tops {
			checkFilter(t, "", top, want)
		}
	}
}

func TestAllowedNameDoesNotAdmitAnotherCommand(t *testing.T) {
	top := `"allowedMcpServers": [{"serverName": "db"}, {"serverName": "my.web"}, {"serverCommand": ["run", "other"]}]`
	if got, _ := filtered(t, writeFiles(t, "mcp.json", filterFile("", top))...); got != wholeWeb {
		t.Errorf("got %s", got)
	}
}

func TestAllowedGlobDoesNotCoverTheServersName(t *testing.T) {
	if got, _ := filtered(t, writeFiles(t, "mcp.json", filterFile(`"tools": ["items", "db*"]`, ""))...); got != "db[items] "+wholeWeb {
		t.Errorf("got %s", got)
	}
}

func TestServerThatIsLeftOutIsNotRead(t *testing.T) {
	checkFilter(t, `"env": {"KEY": "${NOT_SET_ANYWHERE}"}`, `"mcp": {"excluded": ["db"]}`, wholeWeb)
}

func TestExportedListsHoldTheirVariablesValues(t *testing.T) {
	t.Setenv("TOOL", "items")
	got, err := ParseConfig([]byte(filterFile(`"includeTools": ["${TOOL}"], "excludeTools": ["${TOOL}_2"]`, "")))
	if err != nil || fmt.Sprint(got[0].IncludeTools, got[0].ExcludeTools) != "[items] [items_2]" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFileOfFiltersAppliesToOtherFiles(t *testing.T) {
	paths := writeFiles(t, "settings.json", `{"permissions": {"deny": ["mcp__db__drop*"]}, "disabledMcpjsonServers": ["my.web"]}`, ".mcp.json", filterFile("", ""))
	if got, warnings := filtered(t, paths...); got != "db[items]" || warnings != nil {
		t.Errorf("got %s and %q", got, warnings)
	}
}

func TestFilterWarnings(t *testing.T) {
	t.Setenv("HIDE", "hunter2")
	for _, c := range []struct{ entry, top, says string }{
		{`"excludeTools": ["dorp_*"]`, "", `"dorp_*" in the list of excluded tools matches no tool of MCP server "db"`},
		{`"tools": ["items", "my.web.items"]`, "", `"my.web.items" in the list of allowed tools matches no tool`},
		{`"excludeTools": ["${HIDE}"]`, "", `line 1: "${HIDE}" in "excludeTools" matches no tool`},
		{`"excludeTools": ["\u001b[2J]\u202e"]`, "", `"\x1b[2J]\u202e"`},
		{"", `"mcp": {"a": {"enabled": false}}`, `the entry for "a" matches no server`},
		{`"exludeTools": ["hunter2"]`, "", `line 1: "exludeTools" looks like a filter`},
		{`"toolFilter": {"block": ["hunter2"]}`, "", `"toolFilter" looks like a filter`},
		{`"denylist": "hunter2"`, "", `"denylist" looks like a filter`},
		{`"requireApproval": true`, "", "--ask"},
		{`"excludeTools": ["drop_[a"]`, "", `"drop_[a" in the list of excluded tools matches no tool`},
		{`"excludeTools": [404]`, "", `"404" in the list of excluded tools matches no tool`},
		{`"blockedTools": ["${NOT_SET}"]`, "", `"${NOT_SET}" in the list of excluded tools matches no tool`},
		{`"includeTools": ["items", "\u0024{HIDE}"]`, "", `"${HIDE}" in "includeTools" matches no tool`},
		{`"tools": {"items": true}`, "", `"items" is turned on, but no tool is turned off`},
		{`"tools": {"items": {"disabled": false}}`, "", "no tool is turned off"},
		{`"tools": {"drop_table": false, "items": {"enabled": true, "requireApproval": true}}`, "", "--ask"},
		{`"toolSettings": {"drop_table": {"enabled": false}}`, "", `"toolSettings" looks like a filter`},
		{`"toolSettings": {"hunter2": false}`, "", `"toolSettings" looks like a filter`},
		{`"options": {"hunter2": {"allowedTools": ["hunter2"]}}`, "", `"options" looks like a filter`},
		{`"options": {"excludeTools": "hunter2"}`, "", `"options" looks like a filter`},
		{`"overrides": [{"name": "hunter2", "disabled": true}]`, "", `"overrides" looks like a filter`},
		{`"policy": {"drop_table": "deny"}`, "", `"policy" looks like a filter`},
		{`"policy": {"confirm": ["drop_table"]}`, "", "--ask"},
		{`"permissions": {"drop_table": false}`, "", `"permissions.drop_table" looks like a filter`},
		{`"isActive": false`, "", `"isActive" looks like a filter`},
		{"", `"tools": {"db_items": true}`, "no tool is turned off"},
		{"", `"security": {"rules": {"blockedTools": ["hunter2"]}}`, `"security" looks like a filter`},
		{"", `"toolSettings": {"drop_table": {"enabled": false}}`, `"toolSettings" looks like a filter`},
		{"", `"agents": [{"name": "a", "tools": ["items"]}]`, `"agents" looks like a filter`},
		{"", `"agent": {"build": {"tools": ["items"]}}`, `"tools" looks like a filter`},
		{"", `"agent": {"tools": {"drop_table": false}}`, `"tools" looks like a filter`},
		{"", `"mode": {"plan": {"tools": {"db*": false}}}`, `agent "plan" are not applied`},
		{"", `"deniedMcpServers": [{"serverUrl": "${NOT_SET}"}]`, "matches no server"},
		{"", `"context_servers": {"db": {"command": "zed"}}`, `"context_servers" is passed over`},
		{"", `"permissions": {"deny": ["mcp__bd__items"]}`, `"mcp__bd__items" in "permissions.deny" matches no tool`},
		{"", `"excludeTools": ["login(hunter2)"]`, `"login(…" in "excludeTools" matches no tool`},
		{"", `"permissions": {"ask": ["Bash(git:*)", "mcp__db__drop_table"]}`, "--ask"},
		{"", `"permission": {"db_*": "ask"}`, "--ask"},
		{"", `"agent": {"tool_permissions": {"default": "confirm"}}`, "--ask"},
		{"", `"mcp": {"excluded": ["bd"]}`, `"bd" in "excluded" matches no server`},
		{"", `"deniedMcpServers": [{"serverUrl": "https://hunter2.test"}]`, "matches no server"},
		{"", `"allowedMcpServers": []`, "every server is left out"},
		{"", `"blockedServers": ["db"]`, `"blockedServers" looks like a filter`},
		{"", `"mcp": {"denied": ["db"]}`, `"denied" looks like a filter`},
		{"", `"allowedTools": ["items"]`, "hides no tool"},
		{"", `"agent": {"plan": {"tools": {"db*": false}}}`, `agent "plan" are not applied`},
		{"", `"agent": {"profiles": {"safe": {}}}`, `profile "safe" is not applied`},
	} {
		_, warnings := filtered(t, writeFiles(t, "mcp.json", filterFile(c.entry, c.top))...)
		if len(warnings) != 1 || !strings.Contains(warnings[0], c.says) || strings.Contains(warnings[0], "hunter2") {
			t.Errorf("with %s%s: got %q, want one warning that says %s", c.entry, c.top, warnings, c.says)
		}
	}
}

func TestGenericKeyThatIsNoFilterIsAWarning(t *testing.T) {
	check := func(entry, top string) {
		got, warnings := filtered(t, writeFiles(t, "mcp.json", filterFile(entry, top))...)
		if got != wholeDB+" "+wholeWeb || len(warnings) != 1 || !strings.Contains(warnings[0], "not apply") || strings.Contains(warnings[0], "hunter2") {
			t.Errorf("with %s%s: got %s and %q, want every tool and one warning", entry, top, got, warnings)
		}
	}
	for _, key := range []string{
		`"tools": [{"name": "items", "description": "hunter2"}]`, `"tools": "hunter2"`, `"tools": false`, `"availableTools": [{"name": "items"}]`,
		`"tools": {"items": {"description": "hunter2"}, "drop_table": {"cache": false}}`, `"tools": {"drop_table": "no"}`, `"tools": {"db_*": 0}`,
		`"permissions": ["hunter2"]`, `"permissions": "hunter2"`, `"permissions": {"ask": true}`, `"permission": ["db_*"]`, `"permission": "hunter2"`,
		`"permissions": [{"action": ["hunter2"], "effect": "Allow"}]`, `"toolConfiguration": "hunter2"`,
	} {
		check(key, "")
		check("", key)
	}
	for _, top := range []string{
		`"agents": {"a": {"permission": "hunter2"}}`, `"agent": {"build": {"tools": {"web": {"key": "hunter2"}}}}`,
		`"agent": {"profiles": ["hunter2"]}`, `"assistant": {"profiles": {"write": "hunter2"}}`,
	} {
		check("", top)
	}
}

func TestFilterOfTheWrongShapeIsAnError(t *testing.T) {
	for _, c := range []struct{ entry, top, says string }{
		{`"allowedTools": "items"`, "", "must be a list"},
		{`"excludeTools": {"drop_table": true}`, "", "must be a list"},
		{`"excludeTools": [{"name": "items"}]`, "", "must be a name"},
		{`"excludeTools": [true]`, "", "must be a name"},
		{`"excludeTools": ["${NOT_SET}"]`, "", "not set"},
		{"", `"mcp": {"excluded": "db"}`, "must be a list"},
		{"", `"mcp": {"excluded": {"enabled": true}}`, "must be a list"},
		{"", `"tools": {"exclude": "drop_table"}`, "must be a list"},
		{"", `"tools": {"exclude": true}`, "must be a list"},
		{"", `"permissions": {"deny": "mcp__db"}`, "must be a list"},
		{"", `"agent": {"tool_permissions": {"default": "no"}}`, "must be true, false"},
		{"", `"deniedMcpServers": [{"name": "db"}]`, `"serverName"`},
		{"", `"agent": {"profiles": {"write": {"context_servers": ["db"]}}}`, "must be an object"},
	} {
		_, err := ParseConfig([]byte(filterFile(c.entry, c.top)))
		wantError(t, err, "line 1", c.says)
	}
}
