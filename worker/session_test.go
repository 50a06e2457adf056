package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// session starts with its first program.
type session struct {
	rig *rig
	id  string
}

func (r *rig) newSession() *session { return &session{r, client.NewSession} }

func (s *session) send(ctx context.Context, request client.Request) outcome {
	if request.Session = s.id; request.Providers == nil {
		request.Providers = handlers(nil)
	}
	result, err := s.rig.Execute(ctx, request)
	if s.id == client.NewSession && result.ExecutionID != "" {
		s.id = result.ExecutionID
	}
	return outcome{result, err}
}

func (s *session) run(code string) outcome {
	return s.send(s.rig.t.Context(), client.Request{Code: code})
}

func (s *session) start(ctx context.Context, request client.Request) <-chan outcome {
	done := make(chan outcome, 1)
	go func() { done <- s.send(ctx, request) }()
	return done
}

func (s *session) release() { _ = s.rig.Release(context.Background(), s.id) }

// stuck are the ways in which a program does not end.
var stuck = []string{
	"for (;;);",
	"for (;;) try { for (;;); } catch {} finally { continue }",
	"for (;;) await 0",
	"await new Promise((resolve) => setTimeout(resolve, 1e6))",
	"await new Promise(() => setInterval(() => {}, 1))",
	"await new Promise(() => setTimeout(() => { for (;;); }))",
	"/(a+)+$/.test('a'.repeat(99) + 'b')",
	"for (;;) new URL('http://a.test/' + Math.random())",
	"for (;;) await t.echo(1)",
	"return {toJSON() { for (;;); }}",
}

func TestASessionSurvivesATimeOut(t *testing.T) {
	t.Parallel()
	s := newRig(t, worker.Config{}).newSession()
	s.run("const kept = 'kept'; let turn = -1")
	for i, code := range stuck {
		// The limit has to pass in the stuck code, however slowly that is reached.
		for limit := 100 * time.Millisecond; ; limit *= 2 {
			o := s.send(t.Context(), client.Request{Code: fmt.Sprintf("turn = %d; %s; const never = 1", i, code), Limits: protocol.Limits{WallTimeout: limit}})
			if o.wantFault(t, protocol.Timeout, ""); o.ExecutionID != s.id || strings.Contains(o.err.Error(), "gone") {
				t.Fatalf("%s ended its session: %v", code, o.err)
			}
			if string(s.run("turn").Value) == fmt.Sprint(i) || limit > 10*time.Second {
				break
			}
		}
		s.run("[turn, typeof never, await t.echo(kept), new URL('http://b.test').host]").wantValue(t, fmt.Sprintf(`[%d,"undefined","kept","b.test"]`, i))
	}
}

func TestASessionSurvivesACancellation(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	for _, code := range []string{"await t.wait(); await t.echo('never')", "t.wait(); await t.echo(0); for (;;);"} {
		// Even a first program that is cancelled leaves its session.
		s, g := r.newSession(), newGate()
		ctx, cancel := context.WithCancel(t.Context())
		done := s.start(ctx, client.Request{Code: "const kept = 1; " + code, Providers: g.providers()})
		g.awaitEntry(t, done)
		cancel()
		if o := (<-done).wantFault(t, protocol.Cancelled, ""); o.ExecutionID == "" {
			t.Fatal("the result names no session")
		}
		if o := s.run("await new Promise((resolve) => setTimeout(resolve, 20)); kept").wantValue(t, "1"); len(o.Calls) > 0 {
			t.Errorf("the cancelled program went on to call %v", o.Calls)
		}
	}
}

func TestNothingOfAFailedProgramRunsInTheNext(t *testing.T) {
	t.Parallel()
	s := newRig(t, worker.Config{}).newSession()
	s.run("let ran = 0; const write = () => { ran++; return t.echo('write') }")
	for _, code := range []string{
		"setTimeout(write, 1); throw 1",
		"setInterval(write, 1); 0",
		"setTimeout(write, 6e4); 0",
		"Promise.resolve().then(() => { for (;;); }); Promise.resolve().then(write); await new Promise(() => {})",
	} {
		s.send(t.Context(), client.Request{Code: code, Limits: protocol.Limits{Timeout: 300 * time.Millisecond}})
		if o := s.run("ran = 0; await new Promise((resolve) => setTimeout(resolve, 20)); ran").wantValue(t, "0"); len(o.Calls) > 0 {
			t.Errorf("after %s the next program called %v", code, o.Calls)
		}
	}
	s.run("console.group(); throw 1")
	if logs := s.run("console.log('a'); console.group(); console.log('b')").Logs; len(logs) != 2 || logs[0].Text+logs[1].Text != "a  b" {
		t.Errorf("after an open group, the logs are %q", logs)
	}
	// Only the next program itself can wake one, and the result is still its own.
	s.run("const gate = Promise.withResolvers(); await gate.promise; 'old'")
	s.run("gate.resolve(); await t.echo(0); 'new'").wantValue(t, `"new"`)
}

func TestASessionSaysWhenAndWhyItIsGone(t *testing.T) {
	const gone = "the session has ended and its variables are gone, because "
	for why, end := range map[string]func(*testing.T, *session){
		"it was released": func(_ *testing.T, s *session) { s.release() },
		"its child process died": func(t *testing.T, s *session) {
			pid := only(t, childPIDs)
			_ = syscall.Kill(pid, syscall.SIGKILL)
			awaitReaped(t, pid)
			testkit.Until(t, "the session to close", func() bool { return s.rig.node.Status().Retained == 0 })
		},
		"a program ended with MEMORY_LIMIT": func(t *testing.T, s *session) {
			if o := s.run("const all = []; for (;;) all.push({n: all.length})").wantFault(t, protocol.MemoryLimit, gone); o.ExecutionID != "" {
				t.Error("the result still names the session")
			}
		},
		"a program would not stop": func(t *testing.T, s *session) {
			g := newGate()
			ctx, cancel := context.WithCancel(t.Context())
			done := s.start(ctx, client.Request{Code: "await t.wait()", Providers: g.providers()})
			g.awaitEntry(t, done)
			_ = syscall.Kill(only(t, childPIDs), syscall.SIGSTOP)
			cancel()
			<-done
		},
	} {
		t.Run(why, func(t *testing.T) {
			s := newRig(t, worker.Config{Spares: worker.None, Limits: protocol.Limits{Memory: 16 << 20}}).newSession()
			s.run("const a = 1; a").wantValue(t, "1")
			end(t, s)
			s.run("a").wantFault(t, protocol.ExecutionNotFound, gone+why)
		})
	}
}

func TestASessionEndsWithIdlenessAndWithItsNode(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{RetainIdle: 50 * time.Millisecond})
	s := r.newSession()
	s.run("0").wantValue(t, "0")
	testkit.Until(t, "the session to expire", func() bool { return r.node.Status().Retained == 0 })
	s.run("0").wantFault(t, protocol.ExecutionNotFound, "variables are gone, because it was idle for 50ms")

	if err := r.node.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.addNode(worker.Config{})
	s.run("0").wantFault(t, protocol.ExecutionNotFound, "variables are gone")
}

func TestProgramsOfOneSessionTakeTurns(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Slots: 4})
	s, g := r.newSession(), newGate()
	s.run("const order = []")
	first := s.start(t.Context(), client.Request{Code: "await t.wait(); order.push(1)", Providers: g.providers()})
	g.awaitEntry(t, first)
	second := s.start(t.Context(), client.Request{Code: "order.push(2); order"})
	testkit.Until(t, "the second program to wait", func() bool { jobs, _ := r.Jobs(t.Context()); return len(jobs) == 2 })
	close(g.open)
	(<-first).wantValue(t, "1")
	(<-second).wantValue(t, "[1,2]")

	s, g = newRig(t, worker.Config{QueueWait: 200 * time.Millisecond}).newSession(), newGate()
	s.run("let n = 0")
	first = s.start(t.Context(), client.Request{Code: "await t.wait(); n", Providers: g.providers()})
	g.awaitEntry(t, first)
	if o := s.run("n++").wantFault(t, protocol.QueueOverflow, "one job at a time"); o.ExecutionID != s.id {
		t.Error("a refusal does not name the session, which lives on")
	}
	close(g.open)
	(<-first).wantValue(t, "0")
}

func TestEachProgramOfASessionHasItsOwnGrant(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	s := r.newSession()
	s.run("const {echo} = t; const viaGlobal = () => t.echo(1)")
	other := []client.Provider{{Name: "u", Tools: handlers(nil)[0].Tools}}
	s.send(t.Context(), client.Request{Code: "u.echo(2)", Providers: other}).wantValue(t, "2")
	for _, code := range []string{"await echo(1)", "await viaGlobal()"} {
		if o := s.send(t.Context(), client.Request{Code: code, Providers: other}).wantFault(t, protocol.ProgramError, ""); o.statuses()[protocol.CallOK] > 0 {
			t.Errorf("%s reached a tool that its request lacks", code)
		}
	}
	s.run("[await echo(3), await viaGlobal()]").wantValue(t, "[3,1]")
	s.send(t.Context(), client.Request{Code: "0", Limits: protocol.Limits{Memory: 64 << 20}}).wantFault(t, protocol.InvalidRequest, "memory is fixed")

	handle := s.send(t.Context(), client.Request{Code: "let n = 1; return () => ++n", RetainHandles: true}).handleAt(t, "")
	r.call(handle).wantValue(t, "2")
	s.run("n").wantValue(t, "2")
	r.run(client.Request{Code: "0", Session: r.retainEvaluator().handle.ExecutionID}).wantFault(t, protocol.InvalidRequest, "no session")
}

func TestErrorsInASessionHaveTheirOwnProgramsLines(t *testing.T) {
	t.Parallel()
	s := newRig(t, worker.Config{}).newSession()
	s.run("\n\nconst first = (row: any) => row.a.b")
	fault, _ := errors.AsType[*protocol.Fault](s.run("const a = 1\nconst b = first({})").err)
	if fault == nil || fault.Line != 2 || fault.Column != 11 || !strings.Contains(fault.Stack, "at first (program #1:3:35)") {
		t.Errorf("the fault is %+v", fault)
	}
}

func TestInput(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	for want, input := range map[string]any{
		`{"ids":[1,2]}`:        map[string][]int{"ids": {1, 2}},
		`"</script>\"${1}\\"`:  `</script>"${1}\`,
		`false`:                false,
		`null`:                 json.RawMessage("null"),
		`12345678901234567891`: json.RawMessage("12345678901234567891"),
		`{"__proto__":1}`:      json.RawMessage(`{"__proto__": 1}`),
	} {
		r.run(client.Request{Code: "input", Input: input}).wantValue(t, want)
	}
	r.run(client.Request{Code: "input.length", Input: strings.Repeat("é", 5<<20)}).wantValue(t, fmt.Sprint(5<<20))
	r.run(client.Request{Code: "const input = 2; input", Input: 1}).wantValue(t, "2")
	r.run(client.Request{Code: "input"}).wantFault(t, protocol.ProgramError, "given no input")
	r.run(client.Request{Code: "0", Input: json.RawMessage("{a: 1}")}).wantFault(t, protocol.InvalidRequest, "JSON")
	r.run(client.Request{Code: "0", Input: 1, Providers: []client.Provider{{Name: "input"}}}).wantFault(t, protocol.InvalidRequest, "rename the provider")

	s := r.newSession()
	s.send(t.Context(), client.Request{Code: "const input = input + 1; input", Input: 1}).wantValue(t, "2")
	s.run("input").wantValue(t, "2")
	s.send(t.Context(), client.Request{Code: "input", Input: 7}).wantValue(t, "7")
}
