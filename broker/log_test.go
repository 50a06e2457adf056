package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/testkit"
)

// logBuffer collects a broker's log at every level.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logBuffer) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (l *logBuffer) has(level, text string) bool {
	return regexp.MustCompile("level=" + level + " .*" + text).MatchString(l.String())
}

func (l *logBuffer) await(t *testing.T, level, text string) {
	t.Helper()
	if !testkit.Eventually(func() bool { return l.has(level, text) }) {
		t.Fatalf("no %q at %s:\n%s", text, level, l)
	}
}

// sendRaw is a client that writes text and never reads.
func sendRaw(t *testing.T, b *Broker, text string) {
	t.Helper()
	conn := testkit.Must(net.Dial("tcp", strings.TrimPrefix(b.URL(), "nats://")))(t)
	t.Cleanup(func() { conn.Close() })
	_, _ = fmt.Fprint(conn, text)
}

func rewrite(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

var quietly = nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})

func TestSlowConsumersAreWarnings(t *testing.T) {
	for want, config := range map[string]string{
		"Slow Consumer Detected: MaxPending":    `max_pending: 1MB, write_deadline: "1m"`,
		"Slow Consumer Detected: WriteDeadline": `write_deadline: "500ms"`,
	} {
		var log logBuffer
		b := start(t, Config{ConfigFile: configFile(t, config), Logger: log.logger()})
		// The client sends itself more than the sockets hold. The server may close it before it is done.
		message := "PUB s 524288\r\n" + strings.Repeat("x", 524288) + "\r\n"
		sendRaw(t, b, "CONNECT {}\r\nSUB s 1\r\n"+strings.Repeat(message, 48))
		log.await(t, "WARN", want)
	}
}

func TestClientsThatAreRefusedAreLogged(t *testing.T) {
	const users = `max_subscriptions: 1, max_payload: 100
		authorization { users: [{user: u, password: private, permissions: {publish: ok, subscribe: %s}}] }`
	var log logBuffer
	file := configFile(t, fmt.Sprintf(users, "ok"))
	b := start(t, Config{ConfigFile: file, Logger: log.logger()})
	nc := connect(t, b, nats.UserInfo("u", "private"), quietly)
	for _, subject := range []string{"no", "ok", "ok"} {
		testkit.Must(nc.SubscribeSync(subject))(t)
	}
	if err := errors.Join(nc.Publish("no", []byte("private")), nc.Flush()); err != nil {
		t.Fatal(err)
	}
	log.await(t, "WARN", "Publish Violation")
	log.await(t, "WARN", "Subscription Violation")
	log.await(t, "ERROR", "maximum subscriptions exceeded")

	const login = `CONNECT {"user":"u","pass":"private"}` + "\r\n"
	sendRaw(t, b, login+"PUB ok 101\r\n")
	log.await(t, "ERROR", "maximum payload exceeded")
	sendRaw(t, b, login+"PUB ok 1\r\n1 private\r\n")
	log.await(t, "ERROR", "parser ERROR")
	sendRaw(t, b, `CONNECT {"pass":"private`+strings.Repeat(" ", 5000)+"\"}\r\n")
	log.await(t, "ERROR", "maximum control line")

	rewrite(t, file, fmt.Sprintf(users, "other"))
	if err := b.Reload(); err != nil {
		t.Fatal(err)
	}
	log.await(t, "WARN", "Removed sub")
	if text := log.String(); strings.Contains(text, "private") || strings.Contains(text, "Client connection created") {
		t.Errorf("the log holds a secret, or debug lines that the file did not ask for:\n%s", text)
	}
}

func TestLapsedClientsAreWarnings(t *testing.T) {
	var log logBuffer
	sendRaw(t, start(t, Config{ConfigFile: configFile(t, "authorization { token: t, timeout: 0.01 }"), Logger: log.logger()}), "")
	sendRaw(t, start(t, Config{ConfigFile: configFile(t, `ping_interval: "10ms"`), Logger: log.logger()}), "CONNECT {}\r\n")
	log.await(t, "WARN", "Authentication Timeout")
	log.await(t, "WARN", "Stale Client Connection")
}
