package worker_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

func TestANodeThatCannotStartAChildHandsJobsBackAndRecovers(t *testing.T) {
	t.Parallel()
	self := testkit.Must(os.Executable())(t)
	for cause, replacement := range map[string]string{"no such file": "/absent", "before it was ready": "/bin/sh"} {
		path := filepath.Join(t.TempDir(), "child")
		pointAt := func(target string) {
			testkit.Must(0, os.Symlink(target, path+".new"))(t)
			testkit.Must(0, os.Rename(path+".new", path))(t)
		}
		pointAt(self)
		r := newRig(t, worker.Config{ChildPath: path, Spares: worker.None, ForksPerTemplate: 1})
		healthy := r.addNode(worker.Config{})
		pointAt(replacement)
		for runs := 0; r.node.Ready() == nil; runs++ {
			if runs == 100 {
				t.Fatal("the node is still ready")
			}
			r.run(client.Request{Code: "t.echo(1)"}).wantValue(t, "1")
		}
		if err := r.node.Ready(); !strings.Contains(err.Error(), cause) {
			t.Errorf("the node is unready because %v", err)
		}

		testkit.Must(0, healthy.Shutdown(t.Context()))(t)
		r.run(client.Request{Code: "1"}).wantFault(t, protocol.NoWorkers, "no node listens")
		pointAt(self)
		testkit.Until(t, "the node to recover", func() bool { return r.node.Ready() == nil })
		r.run(client.Request{Code: "t.echo(1)"}).wantValue(t, "1")
	}
}

func TestAJobThatIsHandedBackIsLoggedWithItsCause(t *testing.T) {
	path, logged := filepath.Join(t.TempDir(), "child"), filepath.Join(t.TempDir(), "log")
	testkit.Must(0, os.Symlink(testkit.Must(os.Executable())(t), path))(t)
	log := testkit.Must(os.Create(logged))(t)
	defer log.Close()
	r := newRig(t, worker.Config{ChildPath: path, Slots: 1, Spares: worker.None, Logger: slog.New(slog.NewTextHandler(log, nil))})
	template := only(t, templatePIDs)
	testkit.Must(0, os.Remove(path))(t)
	// The node works until it needs another template, by when it has accepted a second job.
	g, running := r.occupy(client.Request{})
	w := r.offer(fleetSubjects.Run(), &protocol.Request{Action: protocol.ActionRun, Program: &protocol.Program{Code: "1"}})
	w.awaitPacket("a place in the queue", hasNotice(protocol.NoticeQueued))
	testkit.Must(0, syscall.Kill(template, syscall.SIGKILL))(t)
	awaitReaped(t, template)
	close(g.open)
	(<-running).wantValue(t, `"opened"`)
	w.awaitPacket("the job to come back", hasNotice(protocol.NoticeFull))
	cause := regexp.MustCompile(`handed a job back.*no such file`)
	testkit.Until(t, "the cause to be logged", func() bool { return cause.Match(testkit.Must(os.ReadFile(logged))(t)) })
}

func TestABusyNodeDoesNotChargeAProgramForWaitingForACore(t *testing.T) {
	const jobs, spin = 16, "const spin = () => { let x = 0; for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0; return x };"
	r := newRig(t, worker.Config{Slots: jobs})
	// These rounds take at most 150 ms of CPU.
	measured := r.run(client.Request{Code: spin + "let rounds = 0; for (const end = Date.now() + 150; Date.now() < end; rounds++) globalThis.x = spin(); return rounds"})
	g := newGate()
	request := client.Request{
		Code:      fmt.Sprintf("%s await t.wait(); for (let i = 0; i < %s; i++) globalThis.x = spin(); return 1", spin, testkit.Must(measured.Value, measured.err)(t)),
		Providers: g.providers(), Limits: protocol.Limits{Timeout: 800 * time.Millisecond},
	}
	var running []<-chan outcome
	for i := range jobs {
		running = append(running, r.start(request))
		g.awaitEntry(t, running[i])
	}
	close(g.open)
	for _, done := range running {
		(<-done).wantValue(t, "1")
	}
}

func TestASmallJobPassesALargeOneThatWaits(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Slots: 8})
	g, running := r.occupy(client.Request{})
	large := r.enqueue(client.Request{Code: "2", Limits: protocol.Limits{Memory: 1 << 30}})
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	result, err := r.Execute(ctx, client.Request{Code: "1"})
	outcome{result, err}.wantValue(t, "1")
	close(g.open)
	<-running
	(<-large).wantValue(t, "2")
}
