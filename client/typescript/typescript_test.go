package typescript_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/client/typescript"
	"github.com/paddock/paddock/protocol"
)

func load(t *testing.T, name, path string) client.Provider {
	t.Helper()
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) && !strings.HasPrefix(path, "testdata") {
		t.Skipf("the tool list %s is absent", path)
	}
	p := client.Provider{Name: name}
	if err := errors.Join(err, json.Unmarshal(text, &p.Tools)); err != nil {
		t.Fatal(err)
	}
	return p
}

func servers(t *testing.T) []client.Provider {
	t.Helper()
	return []client.Provider{
		load(t, "github", "../../../shared/data/mcp-github/tools.json"),
		load(t, "keboola", "../../../shared/data/mcp-keboola/tools.json"),
	}
}

func declare(t testing.TB, providers ...client.Provider) string {
	t.Helper()
	text, err := typescript.Declarations(providers...)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// typeCheck fails on an error in the declarations or the calls, and on a call marked as wrong that passes.
func typeCheck(t *testing.T, declarations, callsFile string) {
	t.Helper()
	tsc, err := exec.LookPath("../../node_modules/.bin/tsc")
	if err != nil {
		t.Skip("tsc is absent; run npm ci at the repository's root")
	}
	calls, err := os.ReadFile(callsFile)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"tools.d.ts": declarations, "calls.ts": string(calls),
		"tsconfig.json": `{"compilerOptions": {"strict": true, "noEmit": true, "target": "es2022", "lib": ["es2022"], "types": []}}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if output, err := exec.CommandContext(t.Context(), tsc, "--project", dir).CombinedOutput(); err != nil {
		t.Errorf("tsc: %v\n%s", err, output)
	}
}

func TestShapesTypeCheck(t *testing.T) {
	type query struct {
		At  time.Time `json:"at"`
		Key []byte    `json:"key,omitempty"`
		ID  int64     `json:"id,omitempty"`
	}
	files := client.Provider{
		Name:     "files",
		Tools:    []client.Tool{client.Func("read", "", func(context.Context, query) ([]byte, error) { return nil, nil })},
		Dispatch: func(context.Context, string, json.RawMessage) (any, error) { return nil, nil },
	}
	text := declare(t, append(sharing(), load(t, "t", "testdata/shapes.json"), files, client.Provider{Name: "empty"})...)
	if strings.ContainsAny(text, "\x1b\r\u2028") || strings.Contains(text, "\n```") {
		t.Errorf("a description's controls or fence got through:\n%q", text)
	}
	typeCheck(t, text, "testdata/shapes.ts")
}

func TestRealServersTypeCheck(t *testing.T) {
	typeCheck(t, declare(t, servers(t)...), "testdata/servers.ts")
}

// openPlaces counts where a schema's text says nothing of a value, an array's items or an object's other fields.
func openPlaces(value any) int {
	s, _ := value.(map[string]any)
	fields, _ := s["properties"].(map[string]any)
	count := 0
	switch {
	case s["type"] == nil && s["$ref"] == nil && s["anyOf"] == nil && s["oneOf"] == nil && s["enum"] == nil && s["const"] == nil,
		s["type"] == "array" && s["items"] == nil,
		s["type"] == "object" && len(fields) == 0 && s["oneOf"] == nil && s["additionalProperties"] == nil:
		count++
	}
	for keyword, child := range s {
		switch keyword {
		case "items", "additionalProperties":
			if child != false {
				count += openPlaces(child)
			}
		case "properties", "$defs":
			for _, part := range child.(map[string]any) {
				count += openPlaces(part)
			}
		case "anyOf", "oneOf":
			for _, part := range child.([]any) {
				count += openPlaces(part)
			}
		}
	}
	return count
}

func TestNothingDescribedIsUnknown(t *testing.T) {
	notTypes := regexp.MustCompile(`(?s)/\*\*.*?\*/|"[^"\n]*"|Promise<unknown>`)
	vague := regexp.MustCompile(`\b(any|unknown)\b`)
	for _, p := range servers(t) {
		for _, tool := range p.Tools {
			if _, err := schema.Compile(tool.InputSchema); err != nil {
				t.Errorf("%s: %v", tool.Name, err)
			}
			var decoded any
			if err := json.Unmarshal(tool.InputSchema, &decoded); err != nil {
				t.Fatal(err)
			}
			text := notTypes.ReplaceAllString(declare(t, client.Provider{Name: p.Name, Tools: []client.Tool{tool}}), "")
			if got, open := len(vague.FindAllString(text, -1)), openPlaces(decoded); got > open {
				t.Errorf("%d vague types for %d open places:\n%s", got, open, text)
			}
		}
	}
}

func TestUnusableProvidersAreNamed(t *testing.T) {
	for want, p := range map[string]client.Provider{
		"x: 1":   {Name: "x: 1"},
		"a_b":    {Name: "p", Tools: []client.Tool{{Name: "a-b"}, {Name: "a_b"}}},
		"broken": {Name: "p", Tools: []client.Tool{{Name: "broken", InputSchema: []byte("{")}}},
	} {
		if _, err := typescript.Declarations(p); !errors.Is(err, protocol.InvalidRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

// manyTools share one definition, and each has another of its own under a common name.
func manyTools(count int) client.Provider {
	p := client.Provider{Name: "p"}
	for i := range count {
		p.Tools = append(p.Tools, client.Tool{Name: fmt.Sprint("tool", i), InputSchema: fmt.Appendf(nil,
			`{"properties":{"a":{"$ref":"#/$defs/Same"},"b":{"$ref":"#/$defs/Own"}},"$defs":{"Same":{"type":"string"},"Own":{"const":%d}}}`, i)})
	}
	return p
}

func TestDefinitionsAreShared(t *testing.T) {
	text := declare(t, manyTools(1000))
	if same, own := strings.Count(text, "type p_Same"), strings.Count(text, "type p_Own"); same != 1 || own != 1000 {
		t.Errorf("got %d and %d definitions, want 1 and 1000", same, own)
	}
}

func BenchmarkDeclarations(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			p := manyTools(count)
			for b.Loop() {
				declare(b, p)
			}
		})
	}
}
