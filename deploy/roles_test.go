package deploy

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/client/durable/storetest"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

const (
	callerPassword = "callerTestPassword"
	workerPassword = "workerTestPassword"
)

var passwords = map[string]string{
	"caller": callerPassword, "worker": workerPassword, "route": "routeTestPassword",
	"billing": "billingTestPassword", "support": "supportTestPassword",
}

func setPasswords(t *testing.T) {
	t.Setenv("PADDOCK_CALLER_PASSWORD", callerPassword)
	t.Setenv("PADDOCK_WORKER_PASSWORD", workerPassword)
}

// startBroker runs nats.conf itself, on a free loopback port.
func startBroker(t *testing.T) *broker.Broker {
	t.Helper()
	setPasswords(t)
	b, err := broker.Start(broker.Config{ConfigFile: "nats.conf", Listen: "127.0.0.1:0", JetStream: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

func logIn(t *testing.T, b *broker.Broker, user string) *nats.Conn {
	t.Helper()
	nc, err := nats.Connect(b.URL(), nats.UserInfo(user, passwords[user]), nats.Timeout(testkit.Patience),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nc.Close)
	return nc
}

func TestBrokerRequiresCredentials(t *testing.T) {
	b := startBroker(t)
	for _, login := range [][2]string{{"", ""}, {"caller", ""}, {"caller", workerPassword}, {"worker", callerPassword}, {"other", callerPassword}} {
		if _, err := nats.Connect(b.URL(), nats.UserInfo(login[0], login[1]), nats.Timeout(testkit.Patience)); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("logging in as %q: %v", login, err)
		}
	}
	if got := logIn(t, b, "caller").MaxPayload(); got != 4<<20+protocol.Overhead {
		t.Errorf("max_payload is %d, which does not fit the default message bound of older peers", got)
	}
}

func TestBrokerDoesNotStartWithoutPasswords(t *testing.T) {
	for _, variable := range []string{"PADDOCK_CALLER_PASSWORD", "PADDOCK_WORKER_PASSWORD"} {
		setPasswords(t)
		for state, spoil := range map[string]func() error{
			"unset": func() error { return os.Unsetenv(variable) },
			"empty": func() error { return os.Setenv(variable, "") },
		} {
			if err := spoil(); err != nil {
				t.Fatal(err)
			}
			if b, err := broker.Start(broker.Config{ConfigFile: "nats.conf", Listen: "127.0.0.1:0"}); err == nil {
				b.Close()
				t.Errorf("started with %s %s", variable, state)
			}
		}
	}
}

func TestOnlyACallerKeepsJournals(t *testing.T) {
	b := startBroker(t)
	checkStore(t, logIn(t, b, "caller"))
	_, err := durable.OpenJetStream(t.Context(), logIn(t, b, "worker"), durable.JetStreamConfig{})
	if !errors.Is(err, protocol.StoreFailed) || !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("a worker that opens the store gets %v", err)
	}
}

func checkStore(t *testing.T, nc *nats.Conn) {
	t.Helper()
	storetest.Run(t, func(t *testing.T) durable.Store {
		return testkit.Must(durable.OpenJetStream(t.Context(), nc, durable.JetStreamConfig{}))(t)
	})
}

func TestRolesHaveLeastPrivilege(t *testing.T) {
	b := startBroker(t)
	// Each line is an action and the one role that may take it, if any.
	for action, role := range map[string]string{
		"pub paddock.v1.run":            "caller",
		"pub paddock.v1.idle":           "caller",
		"pub paddock.v1.exec.hash":      "caller",
		"pub paddock.v1.status":         "caller",
		"pub paddock.v1.node.n.attempt": "caller",
		"sub paddock.v1.inbox.caller.>": "caller",

		"pub paddock.v1.runs.id":                  "caller",
		"pub $JS.API.STREAM.MSG.GET.PADDOCK_RUNS": "caller",
		"sub _INBOX.>":                            "caller",

		"sub paddock.v1.run workers":        "worker",
		"sub paddock.v1.idle workers":       "worker",
		"sub paddock.v1.exec.hash":          "worker",
		"sub paddock.v1.status":             "worker",
		"sub paddock.v1.node.n.>":           "worker",
		"pub paddock.v1.inbox.caller.c.job": "worker",

		"sub paddock.v1.run":                     "",
		"sub paddock.v1.run others":              "",
		"sub paddock.v1.* workers":               "",
		"sub paddock.v1.inbox.other.>":           "",
		"sub paddock.v1.inbox.*.>":               "",
		"sub paddock.v1.inbox.>":                 "",
		"sub >":                                  "",
		"sub paddock.v1.runs.*":                  "",
		"pub $JS.API.STREAM.CREATE.OTHER":        "",
		"pub $JS.API.STREAM.UPDATE.PADDOCK_RUNS": "",
		"pub $JS.API.STREAM.DELETE.PADDOCK_RUNS": "",
		"pub $SYS.REQ.SERVER.PING":               "",
		"pub elsewhere":                          "",
	} {
		for _, user := range []string{"caller", "worker"} {
			nc := logIn(t, b, user)
			var err error
			if words := strings.Fields(action); words[0] == "pub" {
				err = nc.Publish(words[1], nil)
			} else {
				_, err = nc.QueueSubscribeSync(words[1], strings.Join(words[2:], ""))
			}
			// The server's refusal arrives before its answer to the flush.
			if err = errors.Join(err, nc.Flush()); err != nil {
				t.Fatal(err)
			}
			if refused := errors.Is(nc.LastError(), nats.ErrPermissionViolation); refused == (user == role) {
				t.Errorf("%s: %s: refused is %v", user, action, refused)
			}
			nc.Close()
		}
	}
}
