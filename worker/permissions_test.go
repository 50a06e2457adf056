package worker_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// configuredRig has a broker with a configuration file, whose users "caller" and "worker" have the password "p".
type configuredRig struct {
	rig
	file string
	// warnings has what the node has logged at that level.
	warnings logLines
}

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func newConfiguredRig(t *testing.T, configuration string) *configuredRig {
	r := &configuredRig{rig: rig{t: t}, file: filepath.Join(t.TempDir(), "nats.conf"), warnings: make(logLines, 100)}
	r.write(configuration)
	r.broker = testkit.Must(broker.Start(broker.Config{ConfigFile: r.file}))(t)
	t.Cleanup(r.broker.Close)
	r.node = testkit.Must(worker.Start(r.logIn("worker"), worker.Config{
		Spares: 1, Limits: protocol.Limits{Timeout: noHurry}, Logger: slog.New(slog.NewTextHandler(r.warnings, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}))(t)
	t.Cleanup(func() { _ = r.node.Shutdown(context.Background()) })
	r.Client = testkit.Must(client.New(r.logIn("caller"), client.Config{}))(t)
	t.Cleanup(r.Close)
	return r
}

func (r *configuredRig) write(configuration string) {
	if err := os.WriteFile(r.file, []byte(configuration), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func (r *configuredRig) reload(configuration string) {
	r.write(configuration)
	if err := r.broker.Reload(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *configuredRig) logIn(user string) *nats.Conn {
	nc := testkit.Must(r.broker.Connect(nats.UserInfo(user, "p"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))(r.t)
	r.t.Cleanup(nc.Close)
	return nc
}

func (r *configuredRig) awaitWarning(text string) {
	r.t.Helper()
	testkit.Until(r.t, "the warning "+text, func() bool { return len(r.warnings) > 0 && strings.Contains(<-r.warnings, text) })
}

func TestAServiceImportFailsWithItsCause(t *testing.T) {
	t.Parallel()
	r := newConfiguredRig(t, `accounts {
		fleet { users: [{user: worker, password: p}], exports: [{service: "paddock.>", response_type: stream}] }
		app { users: [{user: caller, password: p}], imports: [{service: {account: fleet, subject: "paddock.>"}}] }
	}`)
	r.run(client.Request{Code: "1"}).wantFault(t, protocol.InvalidRequest, "service import")
	r.awaitWarning("refused a request")
}

func TestAnAccountsLowerMaxPayloadIsHonoured(t *testing.T) {
	t.Parallel()
	r := newConfiguredRig(t, `accounts { all { limits: {max_payload: 32KB}, users: [{user: worker, password: p}, {user: caller, password: p}] } }`)
	for _, size := range []int{20_000, 32_700, 300_000} {
		text := `"` + strings.Repeat("x", size) + `"`
		r.run(client.Request{Code: "t.echo(" + text + ")"}).wantValue(t, text)
	}
}

func TestANodeThatIsRefusedASubscriptionIsUnreadyUntilItIsAllowed(t *testing.T) {
	t.Parallel()
	denying := func(subject string) string {
		return `authorization { users: [{user: caller, password: p}, {user: worker, password: p, permissions: {subscribe: {deny: "` + subject + `"}}}] }`
	}
	r := newConfiguredRig(t, denying("other"))
	for _, subject := range []string{"paddock.v1.run", "paddock.v1.node.>"} {
		r.reload(denying(subject))
		r.awaitWarning("a subscription is refused")
		if err := r.node.Ready(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), strings.TrimSuffix(subject, ">")) {
			t.Errorf("with %s denied, Ready gives %v", subject, err)
		}
		r.reload(denying("other"))
		testkit.Until(t, "the node to be ready", func() bool { return r.node.Ready() == nil })
		r.run(client.Request{Code: "t.echo(1)"}).wantValue(t, "1")
	}
}

func TestANodeWithTooFewSubscriptionsIsUnready(t *testing.T) {
	t.Parallel()
	r := newConfiguredRig(t, `max_subscriptions: 2, authorization { users: [{user: caller, password: p}, {user: worker, password: p}] }`)
	r.awaitWarning("a subscription is refused")
	if err := r.node.Ready(); !errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
		t.Errorf("Ready gives %v", err)
	}
}
