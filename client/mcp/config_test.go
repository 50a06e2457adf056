package mcp

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestParseConfig(t *testing.T) {
	t.Setenv("TOKEN", "t0k")
	t.Setenv("EMPTY", "")
	const file = `{
  // Comments and trailing commas are fine.
  "mcpServers": {
    "zoë": {"command": "npx", "args": ["-y", 8080, "${EMPTY:-here}", "$${TOKEN}", "$TOKEN", "$UNSET"], "cwd": "/srv", "autoApprove": [],
            "env": {"KEY": "${env:TOKEN}", "DEBUG": true, "NONE": null}, "disabled": false},
    "off": {"command": "${UNSET}", "disabled": true},
    /* "old": {"command": "old"}, */
    "crm": {"type": "streamable-http", "url": "https://crm.test/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}, "disabledTools": ["drop"]},
  },
} // The end.`
	want := []Server{
		{Name: "zoë", Command: "npx", Args: []string{"-y", "8080", "here", "${TOKEN}", "t0k", "$UNSET"}, Dir: "/srv", Env: map[string]string{"KEY": "t0k", "DEBUG": "true"}},
		{Name: "crm", URL: "https://crm.test/mcp", Headers: map[string]string{"Authorization": "Bearer t0k"}, ExcludeTools: []string{"drop"}},
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":   file,
		"BOM":     "\uFEFF" + file,
		"CRLF":    strings.ReplaceAll(file, "\n", "\r\n"),
		"CR":      strings.ReplaceAll(file, "\n", "\r"),
		"fenced":  "```json\n" + file + "\n```\n",
		"UTF-16":  wide,
		"servers": strings.Replace(file, "mcpServers", "servers", 1),
		"nested":  `{"mcp": ` + file + "\n}",
	} {
		if got, err := ParseConfig([]byte(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestConfigErrors(t *testing.T) {
	entry := func(fields string) string { return "{\"mcpServers\": {\n\"a\": {" + fields + "}}}" }
	for _, c := range []struct{ text, says string }{
		{" \n", "empty"},
		{"{\"mcpServers\": {\"\xe9\": {}}}", "line 1 is not UTF-8"},
		{"\xff\xfe\"\x00=\xd8\"\x00", "damaged"},
		{"\uFEFF{\"mcpServers\":\n{\"secret\xe9\": {}}}", "line 2 is not UTF-8"},
		{"{\x00}\x00", "save it as UTF-8"},
		{`{"a": {"command": "x"}}`, `no "mcpServers"`},
		{`[]`, "line 1: the file must be an object"},
		{entry(`"command": "x" "args": []`), "line 2"},
		{entry(`"command": "C:\secret"`), "line 2"},
		{entry(`"command": secret`), "line 2"},
		{entry(``), `line 2: MCP server "a" needs a "command"`},
		{entry(`"command": "x", "url": "http://h.test"`), "both"},
		{entry(`"url": "h.test/secret"`), "http://"},
		{entry(`"type": "http", "command": "x"`), `needs a "url"`},
		{entry(`"type": "ws", "url": "http://h.test"`), "stdio, http or sse"},
		{entry("\"command\": \"x\",\n\"args\": \"secret\""), `line 3: "args" must be a list`},
		{entry(`"command": ["x"]`), `"command" must be text`},
		{entry(`"command": "x", "disabled": "true"`), "true or false"},
		{entry(`"command": "x", "envFile": "secret.env"`), `line 2: "envFile" names a file that cannot be read`},
		{entry(`"command": "secret${NOT_SET_ANYWHERE}"`), "${NOT_SET_ANYWHERE}, which is not set"},
		{entry(`"command": "${input:api-key}"`), "only an editor"},
		{entry(`"command": "x"}, "a": {"command": "y"`), `"a" twice`},
		{`{"mcpServers": {"a": {"command": "x"}}, "servers": {"a": {"command": "y"}}}`, `two servers are named "a"`},
		{`{"permissions": {"deny": ["mcp__a"]}}`, `no "mcpServers"`},
		{`{"projects": {"/elsewhere": {"mcpServers": {}}}}`, "run Paddock in the project's folder"},
		{`{"mcp": {"a": {"type": "local", "command": []}}}`, `needs a "command"`},
		{`{"mcp": {"a": {"command": ["{file:secret}"]}}}`, "cannot be read"},
		{`{"inputs": [{"id": "i", "default": "${input:i}"}], "servers": {"a": {"command": "${input:i}"}}}`, "uses an input itself"},
	} {
		_, err := ParseConfig([]byte(c.text))
		if wantError(t, err, c.says); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the error shows a value: %v", err)
		}
	}
}
