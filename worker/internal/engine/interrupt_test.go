package engine_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

const patience = time.Minute

func init() { roles["interrupt"] = printStacks }

// printStacks calls source in the sandbox, with a function that prints an empty line. It prints a line for each interrupt.
func printStacks(source string) {
	iso := engine.New()
	must(sandbox.Enter(sandbox.Options{Seccomp: runtime.GOOS == "linux"}))
	iso.OnInterrupt(func(stack []engine.Frame) { fmt.Println(string(must(json.Marshal(stack)))) })
	ready := iso.Func(func([]any) (any, error) { return fmt.Println() })
	must(must(eval(iso, source).Function()).Evaluate(ready))
}

func TestInterruptTellsWhereTheProgramIs(t *testing.T) {
	at := func(function string, line, column int) engine.Frame {
		return engine.Frame{Script: "test", Function: function, Line: line, Column: column}
	}
	for name, c := range map[string]struct {
		source string
		// A column of zero stands for any, since V8 chooses where in a loop it checks.
		want []engine.Frame
	}{
		"empty loop": {"ready => {\nready();\nfor(;;);\n}", []engine.Frame{at("", 3, 0)}},
		"optimised loop": {`ready => {
function inner(n) { let x = 0; for (let i = 0; i !== n; i = (i + 1) & 0xffff) x ^= i; return x }
function outer(n) { return inner(n) + 1 }
for (let i = 0; i < 2e4; i++) outer(1000);
ready();
outer(-1) }`, []engine.Frame{at("inner", 2, 0), at("outer", 3, 28), at("", 6, 1)}},
		"loop in a microtask": {"async function later(ready) {\nawait 0;\nready();\nwhile (true) {}\n}; later", []engine.Frame{at("later", 4, 0)}},
		"regular expression":  {"ready => {\nconst text = 'a'.repeat(99);\nready();\n/(a+)+b/.test(text) }", []engine.Frame{at("", 4, 10)}},
		"evaluated text":      {"ready => {\nready();\n(0, eval)('for(;;);') }", []engine.Frame{{Function: "eval", Line: 1}, at("", 3, 10)}},
		"deep stack": {"ready => { function f(n) {\nif (n) f(n - 1);\nelse for (ready();;); }\nf(50) }",
			append([]engine.Frame{at("f", 3, 0)}, slices.Repeat([]engine.Frame{at("f", 2, 8)}, 19)...)},
		"long name": {"ready => { const name = 'é'.repeat(999), o = {[name]() {\nfor (ready();;); }};\no[name]() }",
			[]engine.Frame{at(strings.Repeat("é", 127), 2, 0), at("", 3, 8)}},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := helper(t, "interrupt", c.source)
			cmd.Stderr = os.Stderr
			out := must(cmd.StdoutPipe()).(*os.File)
			must(0, out.SetReadDeadline(time.Now().Add(patience)))
			must(0, cmd.Start())
			t.Cleanup(func() { _ = cmd.Wait() })

			// The first signals may come before the program has reached its loop.
			var got []engine.Frame
			for lines := bufio.NewScanner(out); lines.Scan(); {
				if len(lines.Bytes()) > 0 {
					must(0, json.Unmarshal(lines.Bytes(), &got))
				}
				if slices.EqualFunc(got, c.want, sameFrame) {
					return
				}
				must(0, cmd.Process.Signal(syscall.SIGUSR1))
			}
			t.Errorf("got %+v, want %+v", got, c.want)
		})
	}
}

func sameFrame(got, want engine.Frame) bool {
	if want.Column == 0 && got.Column > 0 {
		got.Column = 0
	}
	return got == want
}

// spinUntil signals this process, and runs JavaScript until done.
func spinUntil(t *testing.T, iso *engine.Isolate, done *bool) {
	t.Helper()
	must(0, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
	spin := must(eval(iso, "() => { for (let i = 0; i < 1e4; i++); }").Function())
	for deadline := time.Now().Add(patience); !*done; must(0, spin.Call()) {
		if time.Now().After(deadline) {
			t.Fatal("the isolate was not interrupted")
		}
	}
}

func TestOnlyTheNewestIsolateIsInterrupted(t *testing.T) {
	registered, release, closed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(closed)
		older := engine.New()
		defer older.Close()
		older.OnInterrupt(func([]engine.Frame) { t.Error("the older isolate was interrupted") })
		close(registered)
		<-release
		eval(older, "for (let i = 0; i < 1e4; i++);")
	}()
	<-registered
	newer, interrupted := newIsolate(t), false
	newer.OnInterrupt(func([]engine.Frame) { interrupted = true })
	spinUntil(t, newer, &interrupted)

	// Closing the older one must leave the newer one's callback in place.
	close(release)
	<-closed
	interrupted = false
	spinUntil(t, newer, &interrupted)
}

func TestSignalsAreHarmlessWhileIsolatesComeAndGo(t *testing.T) {
	for range 50 {
		iso, interrupted := engine.New(), false
		iso.OnInterrupt(func([]engine.Frame) { interrupted = true })
		spinUntil(t, iso, &interrupted)
		closed, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for range 200 {
				must(0, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
			}
			<-closed
			must(0, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
		}()
		iso.Close()
		close(closed)
		<-stopped
	}
}
