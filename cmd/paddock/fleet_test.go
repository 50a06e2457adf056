package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/internal/testkit"
)

func TestWorkerWaitsForItsBrokerAndOutlivesIt(t *testing.T) {
	front := newRelay(t)
	startBroker := func() *process {
		broker := start(t, "broker", "--listen", anyPort)
		front.forwardTo(strings.TrimPrefix(broker.await(brokerURL), "nats://"))
		return broker
	}
	server := "PADDOCK_SERVER=nats://u:hunter2@" + front.address
	node := start(t, server, "worker", "--admin", anyPort, "--name", "w\x1b1", "--queue=0", "--slots=3", oneSpare)
	admin := "PADDOCK_ADMIN=" + node.await(adminAddr)
	node.await("waiting for the broker")
	start(t, admin, "health").exits(3, "waiting for its broker")
	start(t, admin, "health", "--live").exits(0)
	start(t, server, "status").exits(3, "NO_WORKERS", "no broker answers")

	broker := startBroker()
	node.await(workerUp)
	start(t, admin, "health").exits(0)
	// Before any run, since a slot is freed only after its result has gone.
	start(t, server, "status").exits(0, "SANDBOX", `w\x1b1`, "0/3", "0/0")
	var nodes []struct{ Slots int }
	if start(t, server, "status", "--json").exits(0).decode(&nodes); len(nodes) != 1 || nodes[0].Slots != 3 {
		t.Errorf("nodes = %+v", nodes)
	}

	front.forwardTo("")
	broker.signal(syscall.SIGTERM).exits(0)
	startBroker()
	node.await("reconnected")
	start(t, server, "run", "-e", "6 * 7").exits(0, "42")
	awaitPage(t, "http://"+node.await(adminAddr)+"/metrics", `(?m)^\w+runs_total\{.*\} 1$`)
	node.signal(syscall.SIGTERM).exits(0, "worker stopped")
}

// awaitPage asks until the page at url matches pattern.
func awaitPage(t *testing.T, url, pattern string) {
	t.Helper()
	var page []byte
	if !testkit.Eventually(func() bool {
		response, err := http.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		page, _ = io.ReadAll(response.Body)
		return regexp.MustCompile(pattern).Match(page)
	}) {
		t.Fatalf("%s never matched %q:\n%s", url, pattern, page)
	}
}

func TestAnAddressThatIsNotOurs(t *testing.T) {
	taken := newRelay(t).address
	start(t, "broker", "--listen", taken, "--log-format=json").exits(1, `"level":"ERROR"`, "in use")
	start(t, "health", "--admin", taken).exits(3, "no admin listener")
}

func TestTwoWorkersStartWithDefaultFlags(t *testing.T) {
	server := "--server=" + start(t, "broker", "--listen", anyPort).await(brokerURL)
	first, second := start(t, "worker", server), start(t, "worker", server)
	first.await(workerUp)
	second.await(workerUp)
	if a, b := first.await(adminAddr), second.await(adminAddr); a == b || !strings.HasPrefix(a, "127.0.0.1:") || !strings.HasPrefix(b, "127.0.0.1:") {
		t.Errorf("admin listeners at %s and %s", a, b)
	}
	start(t, "worker", server, "--admin", first.await(adminAddr)).exits(1, "--admin")
}

func TestShutdown(t *testing.T) {
	t.Run("running jobs finish", func(t *testing.T) {
		node, server := dev(t)
		released, release := context.WithCancel(t.Context())
		page := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-released.Done() }))
		defer page.Close()
		defer release()
		job := start(t, "run", server, "--outbound=native", "-e", `console.log("started"); await fetch("`+page.URL+`"); return "finished"`)
		job.await("started")
		node.signal(syscall.SIGTERM).await("shutting down")
		release()
		job.exits(0, "finished")
		node.exits(0)
	})
	t.Run("the grace ends", func(t *testing.T) {
		node, server := dev(t, "--grace=100ms")
		job := start(t, "run", server, "-e", sleepsLong)
		job.await("started")
		node.signal(syscall.SIGTERM).exits(0)
		job.exits(3, "WORKER_LOST")
	})
	t.Run("a second signal ends the grace", func(t *testing.T) {
		node, server := dev(t)
		job := start(t, "run", server, "-e", sleepsLong)
		job.await("started")
		node.signal(syscall.SIGTERM).await("shutting down")
		node.signal(syscall.SIGTERM).exits(0)
		job.exits(3, "WORKER_LOST")
	})
}

func TestRetainInvokeRelease(t *testing.T) {
	_, server := dev(t, "--prefix=team", "--token-file", write(t, "tokens", "ada hunter2-is-a-long-enough-token\n"))
	caller := func(args ...string) *process {
		return start(t, append([]string{"PADDOCK_PREFIX=team", "PADDOCK_CREDENTIAL=hunter2-is-a-long-enough-token"}, append(args, server)...)...)
	}
	caller("run", "--credential=hunter2-is-wrong", "-e", "1").exits(1, "UNAUTHORIZED")
	const counter = "let sum = 0; return {add: (n, ...rest) => [sum += n, ...rest]}"
	caller("run", "--retain", "-e", counter).exits(0, "execution ", `at "/add"`)
	var retained struct {
		ExecutionID string
		Handles     map[string]int
	}
	caller("run", "--retain", "--json", "-e", counter).exits(0).decode(&retained)
	id, add := retained.ExecutionID, strconv.Itoa(retained.Handles["/add"])
	if p := caller("invoke", id, add, "5").exits(0, "[5]"); strings.Contains(p.stderr.String(), id) {
		t.Errorf("an invocation repeated the execution's id: %s", &p.stderr)
	}
	caller("invoke", "--json", id, add, "-2", `{"a": [1, 12345678901234567891]}`).exits(0, `"value":[3,{"a":[1,12345678901234567891]}]`)
	caller("release", id).exits(0)
	caller("invoke", id, add, "1").exits(1, "EXECUTION_NOT_FOUND")
}

func TestCheckConnectsToNothing(t *testing.T) {
	// Every address is this listener's, so a command that tried to listen would fail too.
	listener := testkit.Must(net.Listen("tcp", anyPort))(t)
	defer listener.Close()
	address := listener.Addr().String()
	start(t, "PADDOCK_SLOT=4", "worker", "--check", "--server", address, "--admin", address, "--egress=public", "--egress-allow=10.0.0.0/8, *.example.test").
		exits(0, "valid", "name=PADDOCK_SLOT")
	start(t, "dev", "--check", "--listen", address, "--admin", address).exits(0, "valid")
	start(t, "broker", "--check", "--listen", address, "--admin", address).exits(0, "valid")

	// Connections wait in the order of their arrival, even closed ones, so one from a command would come before ours.
	ours := testkit.Must(net.Dial("tcp", address))(t)
	defer ours.Close()
	first := testkit.Must(listener.Accept())(t)
	defer first.Close()
	if first.RemoteAddr().String() != ours.LocalAddr().String() {
		t.Errorf("a command connected, from %s", first.RemoteAddr())
	}
}

func TestEveryFlagHasAVariableAndIsDocumented(t *testing.T) {
	manual := readFile(t, "../../docs/cli.md") + readFile(t, "../../docs/limits.md")
	for _, command := range kong.Must(&commands{}, kong.DefaultEnvars("PADDOCK")).Model.Leaves(false) {
		for _, flag := range command.Flags {
			want := "PADDOCK_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
			if slices.Contains([]string{"durable", "input", "reason", "value", "error", "again"}, flag.Name) {
				want = "" // one left in a shell would name, feed or decide a run unseen
			}
			if command.Name == "mcp" && flag.Name == "token-file" {
				want = "PADDOCK_MCP_TOKEN_FILE" // the nodes' tokens are not the hosts'
			}
			if strings.Join(flag.Envs, " ") != want {
				t.Errorf("%s --%s has the variables %q, want %s", command.Name, flag.Name, flag.Envs, want)
			}
			if !regexp.MustCompile("--" + flag.Name + "[` =]").MatchString(manual) {
				t.Errorf("the manual lacks %s --%s", command.Name, flag.Name)
			}
		}
	}
}
