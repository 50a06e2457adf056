package broker

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

func start(t testing.TB, cfg Config) *Broker {
	t.Helper()
	b, err := Start(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

func connect(t testing.TB, b *Broker, opts ...nats.Option) *nats.Conn {
	t.Helper()
	nc, err := b.Connect(opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nc.Close)
	return nc
}

func configFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "nats.conf")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func serveEcho(t *testing.T, nc *nats.Conn) {
	t.Helper()
	_, err := nc.Subscribe("echo", func(m *nats.Msg) { _ = m.Respond(m.Data) })
	if err = errors.Join(err, nc.Flush()); err != nil {
		t.Fatal(err)
	}
}

func TestZeroConfigCarriesTheLargestMessageOnLoopback(t *testing.T) {
	b := start(t, Config{})
	if !strings.HasPrefix(b.URL(), "nats://127.0.0.1:") || b.ClusterURL() != "" {
		t.Fatalf("listening on %q and %q", b.URL(), b.ClusterURL())
	}
	serveEcho(t, connect(t, b))
	nc, err := nats.Connect(b.URL(), nats.Timeout(testkit.Patience))
	if err != nil {
		t.Fatal(err)
	}
	defer nc.Close()
	largest := bytes.Repeat([]byte{7}, 4<<20+protocol.Overhead)
	if reply, err := nc.Request("echo", largest, testkit.Patience); err != nil || !bytes.Equal(reply.Data, largest) {
		t.Fatalf("the largest message did not come back: %v", err)
	}
	if err := nc.Publish("echo", append(largest, 7)); !errors.Is(err, nats.ErrMaxPayload) {
		t.Errorf("one byte more: %v", err)
	}
}

func TestInProcessOpensNoListener(t *testing.T) {
	b := start(t, Config{InProcess: true, ConfigFile: configFile(t, "port: -1\nhttp_port: -1")})
	if b.URL() != "" || b.server.Addr() != nil || b.server.MonitorAddr() != nil {
		t.Errorf("listening on %v and %v", b.server.Addr(), b.server.MonitorAddr())
	}
	serveEcho(t, connect(t, b))
	if _, err := connect(t, b).Request("echo", nil, testkit.Patience); err != nil {
		t.Error(err)
	}
}

func TestListenersWithNoHostStayOnLoopback(t *testing.T) {
	opts, err := Config{ConfigFile: configFile(t, `
		listen: 4222
		http_port: 8222
		cluster { name: c, port: 6222 }
		gateway { name: c, port: 7222 }
		leafnodes { port: 7422 }
		websocket { port: 8080, no_tls: true }
		mqtt { port: 1883 }`)}.serverOptions()
	if err != nil {
		t.Fatal(err)
	}
	for i, host := range []string{opts.Host, opts.HTTPHost, opts.Cluster.Host, opts.Gateway.Host, opts.LeafNode.Host, opts.Websocket.Host, opts.MQTT.Host} {
		if host != "127.0.0.1" {
			t.Errorf("listener %d is on %q", i, host)
		}
	}
	for listen, want := range map[string]string{":4222": "127.0.0.1", "0.0.0.0:4222": "0.0.0.0", "[::1]:4222": "::1"} {
		if opts, err := (Config{Listen: listen}).serverOptions(); err != nil || opts.Host != want || opts.Port != 4222 {
			t.Errorf("Listen %q: %v", listen, err)
		}
	}
}

func TestMaxPayload(t *testing.T) {
	stock := configFile(t, "max_payload: 1MB")
	for want, cfg := range map[int64]Config{
		1 << 20:                    {ConfigFile: stock},
		2<<20 + protocol.Overhead:  {ConfigFile: stock, MaxMessage: 2 << 20},
		4<<20 + protocol.Overhead:  {ConfigFile: configFile(t, "server_name: n")},
		16<<20 + protocol.Overhead: {MaxMessage: 16 << 20},
		64 << 20:                   {MaxMessage: 256 << 20},
		8 << 20:                    {ConfigFile: configFile(t, "max_pending: 8MB"), MaxMessage: 32 << 20},
	} {
		if got := connect(t, start(t, cfg)).MaxPayload(); got != want {
			t.Errorf("%+v: max_payload is %d, want %d", cfg, got, want)
		}
	}
}

func TestPortInUseIsNamed(t *testing.T) {
	holder, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Close()
	taken := holder.Addr().String()
	for name, cfg := range map[string]Config{
		"clients":              {Listen: taken},
		"clients of a cluster": {Listen: taken, Cluster: Cluster{Name: "c"}},
		"cluster":              {Cluster: Cluster{Listen: taken}},
		"leaf nodes":           {ConfigFile: configFile(t, fmt.Sprintf("leafnodes { listen: %q }", taken))},
		"monitoring":           {ConfigFile: configFile(t, fmt.Sprintf("http: %q", taken))},
	} {
		if _, err := Start(cfg); err == nil || !strings.Contains(err.Error(), taken+": bind: "+syscall.EADDRINUSE.Error()) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBadConfigIsNamed(t *testing.T) {
	for want, cfg := range map[string]Config{
		`"4222": write HOST:PORT`: {Listen: "4222"},
		`":70000"`:                {Listen: ":70000"},
		"cluster: cannot listen":  {Cluster: Cluster{Listen: "x"}},
		"route 2":                 {Cluster: Cluster{Routes: []string{"127.0.0.1:1", "nats://u:secret@"}}},
		"MaxMessage is -1":        {MaxMessage: -1},
		"MaxMessage is 268":       {MaxMessage: 256<<20 + 1},
		"InProcess":               {InProcess: true, Cluster: Cluster{Name: "c"}},
		"absent.conf":             {ConfigFile: "absent.conf"},
		"max_paylod":              {ConfigFile: configFile(t, "max_paylod: 1")},
	} {
		if _, err := Start(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want it to name %s", err, want)
		}
		if cfg.Validate() == nil {
			t.Errorf("%+v passes validation", cfg)
		}
	}
}

func TestCloseFreesThePort(t *testing.T) {
	first := start(t, Config{})
	url := first.URL()
	first.Close()
	if _, err := first.Connect(); err == nil {
		t.Error("connected to a closed broker")
	}
	if again := start(t, Config{Listen: strings.TrimPrefix(url, "nats://")}); again.URL() != url {
		t.Errorf("restarted on %s, want %s", again.URL(), url)
	}
}

func TestInProcessConnectionsNeedCredentialsToo(t *testing.T) {
	var log bytes.Buffer
	b := start(t, Config{
		ConfigFile: configFile(t, "trace: true\nauthorization { user: u, password: p }"),
		Logger:     slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	if _, err := b.Connect(); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("without credentials: %v", err)
	}
	nc := connect(t, b, nats.UserInfo("u", "p"))
	if err := errors.Join(nc.Publish("s", []byte("a private value")), nc.Flush()); err != nil {
		t.Fatal(err)
	}
	b.Close()
	if text := log.String(); !strings.Contains(text, "authentication error") || strings.Contains(text, "private") {
		t.Errorf("the log should hold the refusal and no message:\n%s", text)
	}
}

func TestClusterFormsFromOneRoute(t *testing.T) {
	seed := start(t, Config{Cluster: Cluster{Listen: ":0"}})
	second := start(t, Config{Cluster: Cluster{Routes: []string{seed.ClusterURL()}}})
	third := start(t, Config{Cluster: Cluster{Routes: []string{strings.TrimPrefix(seed.ClusterURL(), "nats://")}}})
	serveEcho(t, connect(t, second))
	nc := connect(t, third)
	testkit.Until(t, "a request to cross the cluster", func() bool {
		_, err := nc.Request("echo", nil, time.Second)
		return err == nil
	})
}

func BenchmarkStartAndConnect(b *testing.B) {
	for b.Loop() {
		broker := start(b, Config{InProcess: true})
		connect(b, broker).Close()
		broker.Close()
	}
}
