//go:build compat

package compat

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit"
)

// facts is a set of statements about a build, such as "run: -e is short for --eval".
type facts map[string]bool

func (f facts) addf(format string, args ...any) { f[fmt.Sprintf(format, args...)] = true }

// requireKept fails for each fact of the release that the current build lacks. The
// samples must be among the release's facts, so that a reader that finds nothing cannot pass.
func requireKept(t *testing.T, before, now facts, samples ...string) {
	t.Helper()
	for _, sample := range samples {
		if !before[sample] {
			t.Errorf("the release was misread, since this was not found in it: %s", sample)
		}
	}
	for _, fact := range slices.Sorted(maps.Keys(before)) {
		if !now[fact] {
			t.Errorf("no longer true: %s", fact)
		}
	}
	t.Logf("compared %d facts of the release", len(before))
}

// run runs a build's command to its end, and returns its standard output. Another exit status than want fails the test.
func run(t *testing.T, b build, env []string, want int, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	cmd := isolated(ctx, env, b.paddock(), args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if status := cmd.ProcessState.ExitCode(); status != want {
		t.Fatalf("the %s paddock %q exited with %d, want %d (%v):\n%s%s", b.name, args, status, want, err, stdout, &stderr)
	}
	return string(stdout)
}

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) `)
	// A flag's entry is its first line, and the more deeply indented lines that continue it.
	flagEntry = regexp.MustCompile(`(?m)^(?:  (-\w), |  |      )(--[\w-]+)(?:=(\S+))?(.*(?:\n {8,}.*)*)`)
	variable  = regexp.MustCompile(`\$PADDOCK_\w+`)
)

func TestCommandsAndFlags(t *testing.T) {
	_, commands, _ := strings.Cut(run(t, released, nil, 0, "--help"), "\nCommands:\n")
	read := func(b build) facts {
		found := facts{}
		for _, match := range commandLine.FindAllStringSubmatch(commands, -1) {
			command := match[1]
			found.addFlags(command, run(t, b, nil, 0, command, "--help"))
		}
		return found
	}
	requireKept(t, read(released), read(current),
		"run: -e is short for --eval", "status: --json takes no value", "worker: --egress accepts public",
		"worker: $PADDOCK_EGRESS_ALLOW sets --egress-allow", "version: --help takes no value")
}

func (f facts) addFlags(command, help string) {
	for _, match := range flagEntry.FindAllStringSubmatch(help, -1) {
		short, name, placeholder, description := match[1], match[2], match[3], match[4]
		if placeholder == "" {
			f.addf("%s: %s takes no value", command, name)
		} else {
			f.addf("%s: %s takes a value", command, name)
		}
		if short != "" {
			f.addf("%s: %s is short for %s", command, short, name)
		}
		if strings.Contains(placeholder, "|") {
			for choice := range strings.SplitSeq(placeholder, "|") {
				f.addf("%s: %s accepts %s", command, name, choice)
			}
		}
		for _, env := range variable.FindAllString(description, -1) {
			f.addf("%s: %s sets %s", command, env, name)
		}
	}
}

func TestJSONOutput(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	module := filepath.Join(t.TempDir(), "lib.js")
	if err := os.WriteFile(module, []byte(`export function fail() { throw new TypeError("no") }`), 0o600); err != nil {
		t.Fatal(err)
	}
	// A native fetch enters the call log as a tool call does, and needs no MCP server.
	functions := fmt.Sprintf(`import {fail} from "lib.js";
		const work = async () => { console.log("hello"); return {status: (await fetch(%q)).status} };
		const nest = () => ({work});`, web.URL)

	read := func(b build) facts {
		env := startFleet(t, b)
		found := facts{}
		observe := func(name string, status int, args ...string) []byte {
			text := []byte(run(t, b, env, status, append(args, "--json")...))
			var value any
			if err := json.Unmarshal(text, &value); err != nil {
				t.Fatalf("%s: the %s output is not JSON: %v\n%s", name, b.name, err, text)
			}
			found.addTypes(name+": $", value)
			return text
		}
		program := func(ending string, flags ...string) []string {
			return append([]string{"run", "--outbound=native", "--module", "lib.js=" + module, "-e", functions + ending}, flags...)
		}
		observe("status", 0, "status")
		observe("plain run", 0, program("return 1")...)
		observe("run with calls", 0, program("return work()")...)
		observe("failed run", 1, program("await work(); fail()")...)
		observe("wrong usage", 2, "run", "--timeout=soon")

		var retained struct {
			ExecutionID string         `json:"executionId"`
			Handles     map[string]int `json:"handles"`
		}
		text := observe("retained run", 0, program("return {work, nest, fail}", "--retain")...)
		if err := json.Unmarshal(text, &retained); err != nil || retained.ExecutionID == "" || len(retained.Handles) == 0 {
			t.Fatalf("the %s output lacks an executionId or handles (%v): %s", b.name, err, text)
		}
		invoke := func(pointer string) []string {
			return []string{"invoke", retained.ExecutionID, fmt.Sprint(retained.Handles[pointer])}
		}
		observe("invocation with calls", 0, invoke("/work")...)
		observe("invocation with handles", 0, invoke("/nest")...)
		observe("failed invocation", 1, invoke("/fail")...)
		run(t, b, env, 0, "release", retained.ExecutionID)
		return found
	}
	requireKept(t, read(released), read(current),
		"status: $[].slots is a number", "run with calls: $.calls[].ms is a number", "run with calls: $.logs[].text is a string",
		"failed run: $.error.module is a string", "failed invocation: $.error.line is a number",
		"invocation with handles: $.handles is an object")
}

// addTypes notes the JSON type of a value, and of everything in it.
func (f facts) addTypes(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		f.addf("%s is an object", path)
		for key, field := range value {
			f.addTypes(path+"."+key, field)
		}
	case []any:
		f.addf("%s is an array", path)
		for _, element := range value {
			f.addTypes(path+"[]", element)
		}
	case string:
		f.addf("%s is a string", path)
	case float64:
		f.addf("%s is a number", path)
	case bool:
		f.addf("%s is a boolean", path)
	default:
		f.addf("%s is null", path)
	}
}

func TestGuestGlobals(t *testing.T) {
	const program = `return Object.fromEntries(Object.getOwnPropertyNames(globalThis).map(name => [name, typeof globalThis[name]]))`
	read := func(b build) facts {
		var types map[string]string
		if err := json.Unmarshal([]byte(run(t, b, nil, 0, "run", "-e", program)), &types); err != nil {
			t.Fatalf("reading the %s globals: %v", b.name, err)
		}
		found := facts{}
		for name, kind := range types {
			found.addf("the global %s has the type %s", name, kind)
		}
		return found
	}
	requireKept(t, read(released), read(current), "the global fetch has the type function")
}
