package source_test

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/guest/guesttest"
	"github.com/paddock/paddock/worker/internal/source"
)

type (
	input   = source.Input
	at      = source.Position
	modules = map[string]string
)

// driver stands in for the runtime: one tool, and a report of how the program ended.
const driver = `{
	const program = globalThis.entry, report = globalThis.driverReport = {calls: 0};
	delete globalThis.entry;
	globalThis.t = {echo: async value => (report.calls++, value)};
	const show = value => typeof value === "function" ? "function" : JSON.stringify(value) ?? "undefined";
	program().then(
		value => { report.value = show(value) },
		e => { report.name = e.name; report.message = e.message; report.stack = e.stack });
}`

var frame = regexp.MustCompile(`program\.js:(\d+):(\d+)`)

// A session is an isolate and the last script that it accepted.
type session struct {
	*engine.Isolate
	script   *engine.Script
	text     string
	compiles int
}

func newSession() *session { return &session{Isolate: engine.New()} }

func (s *session) compile(text string) *source.Error {
	s.compiles++
	script, err := s.Compile(text, "program.js")
	if e := (*engine.Exception)(nil); errors.As(err, &e) {
		return &source.Error{Name: e.Name, Message: e.Message, Position: at{Line: e.Line, Column: e.Column}}
	} else if err != nil {
		panic(err)
	}
	s.script, s.text = script, text
	return nil
}

type outcome struct {
	value   string // as JSON, or "undefined" or "function"
	err     source.Error
	refused bool // by Prepare
	calls   int
}

func (o outcome) String() string {
	if o.value == "" {
		return fmt.Sprintf("%.300s (refused: %t)", o.err.Error(), o.refused)
	}
	return fmt.Sprintf("%s after %d calls", o.value, o.calls)
}

func run(t *testing.T, in input) outcome {
	t.Helper()
	s := newSession()
	defer s.Close()
	program, err := source.Prepare(in, s.compile)
	if refusal := (*source.Error)(nil); errors.As(err, &refusal) {
		return outcome{err: *refusal, refused: true}
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%q: %v", in.Code, err)
		}
	}
	check(err)

	entry, err := s.script.Run()
	check(err)
	check(s.SetGlobal("entry", entry))
	if s.eval(t, "entry.length") != "0" {
		return runInGuest(t, in)
	}
	s.eval(t, driver)
	reported := func(field string) string { return s.eval(t, "driverReport."+field+` ?? ""`) }
	got := outcome{value: reported("value")}
	got.calls, err = strconv.Atoi(reported("calls"))
	check(err)
	if got.value == "" {
		got.err = source.Error{Name: reported("name"), Message: reported("message"), Position: locate(program, reported("stack"))}
	}
	return got
}

// runInGuest runs a program that needs the runtime's loader.
func runInGuest(t *testing.T, in input) (got outcome) {
	t.Helper()
	program := &protocol.Program{Code: in.Code, Modules: in.Modules, Retain: in.Retain, Providers: []protocol.Provider{{Name: "t"}}}
	ended := guesttest.RunWith(t, program, func(call message.Call) message.Answer {
		got.calls++
		return message.Answer{Value: call.Value}
	})
	if got.value = ended.Value; ended.Fault != nil {
		f := ended.Fault
		got.err = source.Error{Name: f.Name, Message: f.Message, Position: at{Module: f.Module, Line: f.Line, Column: f.Column}}
	}
	return got
}

// eval returns the value of a script as text.
func (s *session) eval(t *testing.T, text string) string {
	t.Helper()
	script := testkit.Must(s.Compile(text, "driver.js"))(t)
	return testkit.Must(script.Run())(t).String()
}

// locate returns the first frame of a stack that lies in the caller's text.
func locate(program *source.Program, stack string) at {
	for _, match := range frame.FindAllStringSubmatch(stack, -1) {
		line, _ := strconv.Atoi(match[1])
		column, _ := strconv.Atoi(match[2])
		if position, ok := program.Locate(line, column); ok {
			return position
		}
	}
	return at{}
}

func gives(t *testing.T, cases map[string]string) {
	t.Helper()
	for code, want := range cases {
		if got := run(t, input{Code: code}); got.value != want {
			t.Errorf("%q gave %v, want %s", code, got, want)
		}
	}
}

func calls(t *testing.T, code, want string, count int) {
	t.Helper()
	if got := run(t, input{Code: code}); got.value != want || got.calls != count {
		t.Errorf("%q gave %v, want %s after %d calls", code, got, want, count)
	}
}

func fails(t *testing.T, in input, name string, position at, says ...string) {
	t.Helper()
	got := run(t, in)
	if got.err.Name != name || got.err.Position != position {
		t.Errorf("%q gave %v, want a %s at %+v", in.Code, got, name, position)
	}
	for _, part := range says {
		if !strings.Contains(got.err.Message, part) {
			t.Errorf("%q gave %v, which lacks %q", in.Code, got, part)
		}
	}
}

func TestPlainJavaScriptIsCompiledOnceAsWritten(t *testing.T) {
	const code = "const   odd='spacing' /* esbuild would drop this */"
	s := newSession()
	defer s.Close()
	program, err := source.Prepare(input{Code: code, Modules: library()}, s.compile)
	if err != nil || s.compiles != 1 || !strings.Contains(s.text, code) {
		t.Fatalf("%d compiles ended in %q, %v", s.compiles, s.text, err)
	}
	for _, wrapper := range [][2]int{{1, 1}, {2, 1}, {0, 0}, {9, 1}} {
		if position, ok := program.Locate(wrapper[0], wrapper[1]); ok {
			t.Errorf("Locate%v = %+v, want none", wrapper, position)
		}
	}
}

func FuzzPrepare(f *testing.F) {
	for _, seed := range []string{
		"return 1", "async () => 1", "function main() {}\nvoid 0", "export default function () {}", "{a: 1}",
		"Text\n```ts\nenum E {A}\nf<E>(1)\n```", "~~~\n`${1}`\n~~~", "\xff\xfe1\x00", "'\x00'", "#!x\nif (a) {} /b/.c",
		"import a, {b as c} from 'm'; export * from 'm'; import(a)", "export const {a = 1, b: [c]} = d", "using a = b", "}); (function () {",
	} {
		f.Add(seed, "export default 1; export let b", false)
	}
	f.Fuzz(func(t *testing.T, code, module string, retain bool) {
		s := newSession()
		defer s.Close()
		program, err := source.Prepare(input{Code: code, Modules: modules{"m": module}, Retain: retain}, s.compile)
		if err != nil {
			if refusal := (*source.Error)(nil); !errors.As(err, &refusal) || refusal.Name == "" || refusal.Message == "" {
				t.Fatalf("refused with %#v", err)
			}
			return
		}
		if strings.Contains(s.text, "\x00") {
			t.Fatalf("the script holds a NUL: %q", s.text)
		}
		// Evaluating the script runs none of the program.
		testkit.Must(0, s.SetGlobal("entry", testkit.Must(s.script.Run())(t)))(t)
		if kind := s.eval(t, "typeof entry"); kind != "function" {
			t.Fatalf("the script gives a value of type %s", kind)
		}
		for line := range strings.Count(s.text, "\n") + 2 {
			position, ok := program.Locate(line, 20)
			if ok && (position.Line < 1 || position.Column < 1 || position.Line+position.Column > max(len(code), len(module))+2) {
				t.Fatalf("line %d maps outside the text, to %+v", line, position)
			}
		}
	})
}

// BenchmarkPrepare includes V8's compiles, all but the first of a text served from its cache.
func BenchmarkPrepare(b *testing.B) {
	const body = "const rows = await t.echo({open: true});\nconst total = rows.reduce((sum, r) => sum + r.total, 0);\n({total, count: rows.length})"
	for _, c := range []struct{ name, code string }{
		{"JavaScript", body},
		{"Fence", "Summing:\n```js\n" + body + "\n```"},
		{"TypeScript", "interface Row { total: number }\n" + body},
		{"Import", "import {half} from 'half.js';\n" + body},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := newSession()
			defer s.Close()
			in := input{Code: c.code, Modules: library()}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := source.Prepare(in, s.compile); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
