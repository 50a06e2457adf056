package mcp

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestHostsFiles(t *testing.T) {
	t.Setenv("TOKEN", "t0k")
	t.Setenv("HOME", "/home/me")
	t.Setenv("PADDOCK_MCP_INPUT_API_KEY", "typed")
	type table = map[string]string
	for host, c := range map[string]struct {
		files []string // The first is the configuration.
		want  []Server // @ stands for the files' folder.
		warns string
	}{
		"VS Code": {
			files: []string{".vscode/mcp.json", `{
				"inputs": [{"id": "db.name", "type": "promptString", "default": "${userHome}/db"}, {"id": "api-key", "password": true}],
				"servers": {"a": {"type": "stdio", "command": "~/bin/a", "args": ["${workspaceFolder}${/}x", "${input:db.name}", "~/y"],
					"envFile": ".env", "env": {"KEY": "${input:api-key}", "NONE": "${env:NOT_SET}"}}}}`,
				".env", "\uFEFF# A comment.\r\nexport KEY=old\r\nWORD=pa$HOME\r\nQUOTED=\"a # b\"\r\n"},
			want: []Server{{Name: "a", Command: "/home/me/bin/a", Args: []string{"@/x", "/home/me/db", "/home/me/y"}, Dir: "@",
				Env: table{"KEY": "typed", "NONE": "", "WORD": "pa$HOME", "QUOTED": "a # b"}}},
			warns: `"NOT_SET", which is not set`,
		},
		"VS Code's settings": {
			files: []string{"settings.json", `{"editor.fontSize": 12, "mcp": {"inputs": [{"id": "n", "default": 7}], "gallery": {"url": "http://g.test"},
				"servers": {"a": {"type": "sse", "url": "http://h.test/${input:n}", "headers": {"X": "${config:x}"}}}}}`},
			want:  []Server{{Name: "a", URL: "http://h.test/7", SSE: true, Headers: table{"X": "${config:x}"}}},
			warns: "only an editor knows",
		},
		"Cursor": {
			files: []string{".cursor/mcp.json", `{"mcpServers": {"a": {"command": "npx", "cwd": "sub",
				"args": ["mcp-remote", "Authorization:${AUTH}", "~/x", "{file:x}", "{env:NOT_SET}"], "env": {"AUTH": "Bearer ${env:TOKEN}"}}}}`},
			want: []Server{{Name: "a", Command: "npx", Args: []string{"mcp-remote", "Authorization:${AUTH}", "~/x", "{file:x}", "{env:NOT_SET}"},
				Dir: "@/sub", Env: table{"AUTH": "Bearer t0k"}}},
		},
		"Copilot CLI": {
			files: []string{"mcp-config.json", `{"mcpServers": {"a": {"type": "local", "command": "sh", "args": ["-ec", "a $TOKEN", "$TOKEN"], "tools": ["*"]}}}`},
			want:  []Server{{Name: "a", Command: "sh", Args: []string{"-ec", "a $TOKEN", "t0k"}, IncludeTools: []string{"*"}}},
		},
		"Gemini CLI": {
			files: []string{"settings.json", `{"mcpServers": {"a": {"httpUrl": "http://h.test/mcp", "url": "http://h.test/sse", "trust": true,
				"headers": {"A": "Bearer $TOKEN", "B": "pa$word$", "C": "$$TOKEN", "D": "a$$b"}}}}`},
			want: []Server{{Name: "a", URL: "http://h.test/mcp", Headers: table{"A": "Bearer t0k", "B": "pa$word$", "C": "$TOKEN", "D": "a$$b"}}},
		},
		"opencode": {
			files: []string{"opencode.json", `{"mcp": {
				"a": {"type": "local", "command": ["bun", "x"], "environment": {"A": "{env:TOKEN}", "B": "{file:./key}"}, "enabled": true},
				"b": {"type": "remote", "url": "http://h.test", "oauth": false}, "off": {"type": "local", "command": ["x"], "enabled": false}}}`,
				"key", "$TOKEN\n"},
			want: []Server{{Name: "a", Command: "bun", Args: []string{"x"}, Env: table{"A": "t0k", "B": "$TOKEN"}}, {Name: "b", URL: "http://h.test"}},
		},
		"Zed": {
			files: []string{"settings.json", `{"context_servers": {"old": {"command": {"path": "a", "args": ["1"], "env": {"K": "v"}}, "settings": {}},
				"new": {"source": "custom", "command": "b", "args": [], "env": null}, "web": {"url": "http://h.test"}, "ext": {"settings": {"key": "k"}}}}`},
			want:  []Server{{Name: "old", Command: "a", Args: []string{"1"}, Env: table{"K": "v"}}, {Name: "new", Command: "b"}, {Name: "web", URL: "http://h.test"}},
			warns: `"ext" is left out`,
		},
	} {
		path := writeFiles(t, c.files...)[0]
		servers, warnings, err := ReadConfig(path)
		got := strings.ReplaceAll(fmt.Sprintf("%+v", servers), strings.TrimSuffix(path, "/"+c.files[0]), "@")
		if want := fmt.Sprintf("%+v", c.want); got != want {
			t.Errorf("%s: got %s, %v\nwant %s", host, got, err, want)
		}
		if len(warnings) != min(len(c.warns), 1) || !strings.Contains(strings.Join(warnings, ""), c.warns) {
			t.Errorf("%s: got the warnings %q, want %q", host, warnings, c.warns)
		}
	}
}

func TestWorkspaceOfOtherFilesIsTheWorkingDirectory(t *testing.T) {
	const file = `{"mcpServers": {"a": {"command": "${workspaceFolder}/a"}}}`
	paths := writeFiles(t, "mcp.json", file, ".cursor/mcp.json", file)
	t.Setenv("HOME", filepath.Dir(paths[0]))
	want := []Server{{Name: "a", Command: absolute("a")}}
	for _, path := range paths {
		if got, err := LoadConfig(path); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", path, got, err)
		}
	}
}

func TestDirectoryOfAnEditorsServer(t *testing.T) {
	paths := writeFiles(t, "here.py", "", "both/file", "", "proj/there.py", "", "proj/both/file", "", "proj/sub/file", "", "proj/python3", "", "proj/.cursor/mcp.json", "")
	t.Chdir(filepath.Dir(paths[0]))
	project := absolute("proj")
	for entry, want := range map[string]string{
		`"command": "python3", "args": ["here.py", "there.py"]`:          "",
		`"command": "python3", "args": ["-m", "srv"]`:                    "",
		`"command": "python3", "args": ["both/file"]`:                    "",
		`"command": "./here.py", "args": ["sub"]`:                        "",
		`"command": "python3", "cwd": "both"`:                            "both",
		`"command": "python3", "cwd": "/nowhere"`:                        "/nowhere",
		`"command": "python3", "args": ["-u", "", "/", "there.py", "."]`: project,
		`"command": "./there.py"`:                                        project,
		`"command": "python3", "cwd": "sub"`:                             filepath.Join(project, "sub"),
	} {
		for _, section := range []string{"mcpServers", "servers"} {
			if err := os.WriteFile("proj/.cursor/mcp.json", fmt.Appendf(nil, `{%q: {"a": {%s}}}`, section, entry), 0o600); err != nil {
				t.Fatal(err)
			}
			if got, err := LoadConfig("proj/.cursor/mcp.json"); err != nil || got[0].Dir != want {
				t.Errorf("with %s: got %+v, %v, want the directory %q", entry, got, err, want)
			}
		}
	}
}

// Each of these means something to one host, and must keep its plain meaning elsewhere.
func TestOneHostsSyntaxLeavesOtherEntriesAlone(t *testing.T) {
	t.Setenv("TOKEN", "t0k")
	t.Setenv("_", "/bin/paddock")
	for entry, want := range map[string][]string{
		`"command": "a", "environment": {"A": {"b": 1}, "B": "${NOT_SET}"}`:                 nil,
		`"command": "a", "args": ["{env:TOKEN}", "{env:${TOKEN}}", "$_", "${X:+${TOKEN}}"]`: {"{env:TOKEN}", "{env:t0k}", "$_", "${X:+t0k}"},
		`"command": "a", "args": ["${extensionPath:-/opt/a}", "${NOT_SET:-a\nb}"]`:          {"/opt/a", "a\nb"},
		`"command": "/bin/perl", "args": ["-w", "-e", "my $TOKEN", "$TOKEN"]`:               {"-w", "-e", "my $TOKEN", "t0k"},
		`"command": "node", "args": ["a.js", "-e", "$TOKEN"]`:                               {"a.js", "-e", "t0k"},
		`"command": "ssh", "args": ["host", "~/server"]`:                                    {"host", "~/server"},
	} {
		got, err := ParseConfig([]byte(`{"servers": {"a": {` + entry + `}}}`))
		if err != nil || !reflect.DeepEqual(got[0].Args, want) || got[0].Env != nil {
			t.Errorf("with %s: got %+v, %v", entry, got, err)
		}
	}
}

func TestClaudeProjects(t *testing.T) {
	paths := writeFiles(t, "repo/.git", "", "repo/sub/file", "")
	repo := filepath.Dir(paths[0])
	file := fmt.Sprintf(`{"projects": {%q: {"mcpServers": {"far": {"command": "far"}}},
		%q: {"allowedTools": ["x"], "enabledMcpjsonServers": ["x"], "mcpServers": {"a": {"command": "project"}}, "disabledMcpServers": ["b"]}},
		"mcpServers": {"a": {"command": "user"}, "b": {"command": "b"}}}`, filepath.Dir(repo), repo)
	own := []Server{{Name: "a", Command: "project"}}
	for folder, want := range map[string][]Server{repo: own, filepath.Dir(paths[1]): own, os.TempDir(): {{Name: "a", Command: "user"}, {Name: "b", Command: "b"}}} {
		t.Chdir(folder)
		if got, err := ParseConfig([]byte(file)); !reflect.DeepEqual(got, want) {
			t.Errorf("in %s: got %+v, %v", folder, got, err)
		}
	}
}

func TestFaultyEnvFileShowsNoValue(t *testing.T) {
	_, err := LoadConfig(writeFiles(t, ".vscode/mcp.json", `{"servers": {"a": {"command": "a", "envFile": ".env"}}}`, ".env", "A=1\nB=\"hunter2\n")[0])
	if wantError(t, err, `line 2 of the file that "envFile" names`); strings.Contains(fmt.Sprint(err), "hunter2") {
		t.Errorf("the error shows a value: %v", err)
	}
}
