package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

func TestTimeoutSaysWhereTheProgramWas(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	short := protocol.Limits{Timeout: 200 * time.Millisecond}
	for name, c := range map[string]struct {
		request client.Request
		module  string
		line    int
	}{
		"a loop":     {client.Request{Code: "let n = 0\n\nwhile (true) n++", Limits: short}, "", 3},
		"TypeScript": {client.Request{Code: "interface A {\n  a: 1\n}\nawait t.echo(1)\nfor (let n: number = 0; ; n++);", Limits: short}, "", 5},
		"a module":   {client.Request{Code: "import {spin} from 'm'\nspin()", Modules: map[string]string{"m": "\n\n\nexport function spin() { for (;;); }"}, Limits: short}, "m", 4},
		"a pattern":  {client.Request{Code: "\nreturn /^(a+)+$/.test('a'.repeat(64) + '!')", Limits: short}, "", 2},
		"a sleep":    {client.Request{Code: "\nawait new Promise(done => setTimeout(done, 1e6))", Limits: short}, "", 2},
		"a tool":     {client.Request{Code: "await t.echo(1)\nawait t.wait()", Limits: protocol.Limits{WallTimeout: time.Second}}, "", 2},
	} {
		c.request.Providers = newGate().providers()
		var fault *protocol.Fault
		// On a busy machine, a child can be too late with its answer, or still be starting.
		for range 10 {
			fault, _ = errors.AsType[*protocol.Fault](r.run(c.request).wantFault(t, protocol.Timeout, "").err)
			if fault.Line == c.line {
				break
			}
		}
		if fault.Line != c.line || fault.Module != c.module {
			t.Errorf("%s: got %v", name, fault)
		}
	}
}

func TestAChildThatIsStoppedStillTimesOut(t *testing.T) {
	r := newRig(t, worker.Config{Spares: worker.None})
	r.run(client.Request{Code: "await t.stop(); for (;;);", Limits: protocol.Limits{Timeout: time.Second, WallTimeout: testkit.Patience},
		Providers: handlers(map[string]client.Handler{"stop": func(context.Context, json.RawMessage) (any, error) {
			for _, pid := range childPIDs(t) {
				_ = syscall.Kill(pid, syscall.SIGSTOP)
			}
			return nil, nil
		}}),
	}).wantFault(t, protocol.Timeout, "--timeout")
}
