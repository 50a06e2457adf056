package worker_test

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

func TestTimersAfterAReturn(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	run := func(code string) outcome {
		return r.run(client.Request{Code: "const sleep = (ms) => new Promise((done) => setTimeout(done, ms));\n" + code + "; return 1"})
	}
	for _, c := range []struct {
		code    string
		calls   int
		warning string
	}{
		{"[1, 2, 3].forEach(async (id) => { await sleep(20); await t.echo(id) })", 3, ""},
		{"(async () => { for (let i = 0; i < 3; i++) { await sleep(1); await t.echo(i) } })()", 3, ""},
		{"setImmediate(t.echo, 1)", 1, ""},
		{"setTimeout(t.echo, 5, 1); setInterval(t.echo, 1e3, 2); AbortSignal.timeout(1e3).onabort = () => t.echo(3)", 1, ""},
		{"clearTimeout(setTimeout(t.echo, 6e4))", 0, ""},
		{"setTimeout(t.echo, 6e4)", 0, "program:2:1"},
		{"setTimeout(t.echo, 1); sleep(6e4).then(t.echo); sleep(7e4).then(t.echo)", 1, "2 timers"},
		{"const again = () => setTimeout(again, 100); again()", 0, "timer"},
		{"setTimeout(() => { for (;;); }, 1)", 0, "still running 2s after it returned"},
	} {
		o := run(c.code).wantValue(t, "1")
		if got := o.statuses()[protocol.CallOK]; got != c.calls || len(o.Calls) != got {
			t.Errorf("%s made the calls %v, want %d", c.code, o.Calls, c.calls)
		}
		if c.warning == "" && len(o.Logs) > 0 || c.warning != "" && (len(o.Logs) != 1 || o.Logs[0].Level != "warn" || !strings.Contains(o.Logs[0].Text, c.warning)) {
			t.Errorf("%s logged %v, want %q", c.code, o.Logs, c.warning)
		}
	}
	run("setTimeout(() => { throw new Error('late') }, 1)").wantFault(t, protocol.ProgramError, "late")
}
