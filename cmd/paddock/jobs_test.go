package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
)

func TestJobsAndCancel(t *testing.T) {
	node, server := dev(t, "--name", "n\x1b1", "--token-file", write(t, "tokens", "ada hunter2\n"))
	const credential = "PADDOCK_CREDENTIAL=hunter2"
	start(t, credential, "jobs", server, "--json").exits(0, "[]")
	run := start(t, credential, "run", server, "-e", sleepsLong)
	run.await("started")

	var jobs []struct{ RunID, Identity, State string }
	start(t, credential, "jobs", server, "--json").exits(0, `"waitingFor":[]`, "ageSeconds", "cpuSeconds", "memoryBytes").decode(&jobs)
	if len(jobs) != 1 || jobs[0].Identity != "ada" || jobs[0].State != "running" {
		t.Fatalf("jobs = %+v", jobs)
	}
	id := jobs[0].RunID
	start(t, credential, "jobs", server).exits(0, "WAITING FOR", id, `n\x1b1`, "ada")
	start(t, "jobs", server).exits(1, "UNAUTHORIZED")
	start(t, "cancel", server, id).exits(1, "UNAUTHORIZED")
	start(t, credential, "cancel", server, id).exits(0)
	run.exits(1, "CANCELLED", "operator")
	node.await("action=cancel runId=" + id + " identity=ada")
	start(t, credential, "cancel", server, id).exits(1, "may have ended")
}

func TestAPausedCallerLearnsWhyItsJobEnded(t *testing.T) {
	t.Parallel()
	node, server := dev(t)
	run := start(t, "run", server, "-e", sleepsLong)
	run.await("started")
	run.signal(syscall.SIGSTOP)
	node.await("gave up a silent caller")
	run.signal(syscall.SIGCONT).exits(3, "WORKER_LOST", "its caller was paused")
}

func TestAPagerThatStopsReadingHoldsUpNoJob(t *testing.T) {
	t.Parallel()
	node, server := dev(t, "--log-level=debug")
	unread, pager, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pager.Close()
	// The logs are more than a pipe holds.
	run := command(t, "run", server, "--mcp", realServers(t, "", map[string]string{"t": "memory"}), "-e",
		`console.log("x".repeat(2e5)); await t.read_graph({}); return 42`)
	run.cmd.Stderr = pager
	run.start()
	node.await(`action=run .* outcome=OK`)
	unread.Close()
	run.exits(0, "42")
}

func TestANodeThatRunsOutOfDescriptorsLosesNoJob(t *testing.T) {
	t.Parallel()
	_, server := dev(t, "--slots=64")
	tight := command(t, "worker", server, "--admin", anyPort, "--slots=64", oneSpare)
	tight.cmd.Args = append([]string{"sh", "-c", `ulimit -n 32 && exec "$0" "$@"`}, tight.cmd.Args...)
	tight.cmd.Path = testkit.Must(exec.LookPath("sh"))(t)
	tight.start().await(workerUp)

	nc := testkit.Must(nats.Connect(strings.TrimPrefix(server, "--server=")))(t)
	defer nc.Close()
	caller := testkit.Must(client.New(nc, client.Config{}))(t)
	defer caller.Close()
	entered, open, ended := make(chan struct{}), make(chan struct{}), make(chan error, 64)
	request := client.Request{Code: "t.wait()", Providers: []client.Provider{{Name: "t", Dispatch: func(context.Context, string, json.RawMessage) (any, error) {
		entered <- struct{}{}
		<-open
		return nil, nil
	}}}}
	// Each job keeps its child, until the tight node has run out and several more jobs have come.
	jobs := 0
	for more := 6; more > 0 && jobs < cap(ended); jobs++ {
		if strings.Contains(tight.stderr.String(), "cannot start a child") {
			more--
		}
		go func() {
			_, err := caller.Execute(t.Context(), request)
			ended <- err
		}()
		select {
		case <-entered:
		case err := <-ended:
			t.Fatalf("a job ended with %v", err)
		}
	}
	tight.await("cannot start a child.*too many open files")
	close(open)
	for range jobs {
		testkit.Must(0, <-ended)(t)
	}
	tight.await("children start again")
	start(t, "health", "--admin", tight.await(adminAddr)).exits(0)
}
