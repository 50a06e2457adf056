package worker_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// bystander starts a job that waits. finish checks that it can still use a helper and a tool.
func (r *rig) bystander() (finish func()) {
	g, running := r.occupy(client.Request{Code: `await t.wait(); return t.echo(new URL("http://a.test/b").pathname)`})
	return func() {
		r.t.Helper()
		close(g.open)
		(<-running).wantValue(r.t, `"/b"`)
	}
}

// serves runs several jobs at once, and all must succeed.
func (r *rig) serves(jobs int) {
	r.t.Helper()
	var running []<-chan outcome
	for i := range jobs {
		running = append(running, r.start(client.Request{Code: fmt.Sprintf("t.echo(%d)", i)}))
	}
	for i, done := range running {
		(<-done).wantValue(r.t, fmt.Sprint(i))
	}
}

func TestATemplateIsReplacedAfterItsForks(t *testing.T) {
	for _, forks := range []int{1, 4} {
		t.Run(fmt.Sprint(forks), func(t *testing.T) {
			r := newRig(t, worker.Config{Spares: worker.None, Slots: 8, ForksPerTemplate: forks})
			first := only(t, templatePIDs)
			finish := r.bystander()
			if forks > 1 && only(t, templatePIDs) != first {
				t.Error("the template was replaced after one fork")
			}
			r.serves(forks - 1)
			awaitReaped(t, first)
			r.serves(forks + 2)
			finish()
		})
	}
}

func TestATemplateIsReplacedAfterAChildCrashes(t *testing.T) {
	r := newRig(t, worker.Config{Spares: worker.None, Slots: 8})
	first := only(t, templatePIDs)
	_, victim := r.occupy(client.Request{})
	pid := only(t, childPIDs)
	finish := r.bystander()
	testkit.Must(0, syscall.Kill(pid, syscall.SIGSEGV))(t)
	(<-victim).wantFault(t, protocol.WorkerCrashed, "segmentation")
	r.serves(2)
	awaitReaped(t, first)
	r.serves(2)
	finish()
}

func TestLosingATemplateCostsNoJob(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, worker.Config{Spares: worker.None, Slots: 8})
			first := only(t, templatePIDs)
			finish := r.bystander()
			testkit.Must(0, syscall.Kill(first, signal))(t)
			r.serves(3)
			awaitReaped(t, first)
			finish()
		})
	}
}

func TestShutdownLeavesNoProcessOfAnyRole(t *testing.T) {
	// With few forks for each template, the next is still starting as the node shuts down.
	for _, forks := range []int{0, 1, 3} {
		r := newRig(t, worker.Config{Spares: 2, Slots: 8, ForksPerTemplate: forks})
		r.retainEvaluator()
		if children, helpers := childPIDs(t), helperPIDs(t); len(children) == 0 || len(helpers) == 0 {
			t.Fatalf("the children are %v, and the helpers %v", children, helpers)
		}
		r.serves(3)
		testkit.Must(0, r.node.Shutdown(t.Context()))(t)
		if left := processes(t); len(left) > 0 {
			t.Fatalf("with %d forks, processes %v are left", forks, left)
		}
	}
}

func TestShutdownWhileSparesAreForkedLeavesNoZombie(t *testing.T) {
	for range 10 {
		r := newRig(t, worker.Config{Spares: 16, Slots: 16})
		testkit.Must(0, r.node.Shutdown(t.Context()))(t)
		if left := processes(t); len(left) > 0 {
			t.Fatalf("processes %v are left", left)
		}
	}
}

func TestATemplateThatIsNeverAnnouncedIsReaped(t *testing.T) {
	// The process forks its template, and then cannot write its greeting.
	mute := fmt.Sprintf(`[ "$1" = %s ] || exec >&0 </dev/null; exec '%s' "$@"`, helperFlag, testkit.Must(os.Executable())(t))
	r := newRig(t, worker.Config{})
	testkit.Must(0, r.node.Shutdown(t.Context()))(t)
	if _, err := worker.Start(r.connect(), worker.Config{ChildPath: childScript(t, nil, mute, "")}); err == nil || !strings.Contains(err.Error(), "before it was ready") {
		t.Errorf("Start returned %v", err)
	}
	if left := processes(t); len(left) > 0 {
		t.Errorf("processes %v are left", left)
	}
}
