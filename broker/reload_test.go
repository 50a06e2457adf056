package broker

import (
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

func TestReloadKeepsWhatTheFileDoesNotDecide(t *testing.T) {
	for name, cfg := range map[string]Config{
		"defaults":   {},
		"overrides":  {Listen: ":0", MaxMessage: 2 << 20, Cluster: Cluster{Name: "c"}},
		"JetStream":  {JetStream: t.TempDir()},
		"in process": {InProcess: true},
	} {
		t.Run(name, func(t *testing.T) {
			const listeners = "http_port: -1, leafnodes { port: -1 }, websocket { port: -1, no_tls: true }\n"
			var log logBuffer
			cfg.ConfigFile, cfg.Logger = configFile(t, listeners+"authorization { token: old }"), log.logger()
			b := start(t, cfg)
			url, cluster := b.URL(), b.ClusterURL()

			rewrite(t, cfg.ConfigFile, listeners+"authorization { token: new }, max_payload: 1MB, debug: true, trace: true")
			if err := b.Reload(); err != nil {
				t.Fatal(err)
			}
			if _, err := b.Connect(nats.Token("old")); !errors.Is(err, nats.ErrAuthorization) {
				t.Errorf("the old token: %v", err)
			}
			want := int64(1 << 20)
			if cfg.MaxMessage > 0 {
				want = int64(cfg.MaxMessage + protocol.Overhead)
			}
			if got := connect(t, b, nats.Token("new")).MaxPayload(); got != want {
				t.Errorf("max_payload is %d, want %d", got, want)
			}
			if b.URL() != url || b.ClusterURL() != cluster || b.server.JetStreamEnabled() != (cfg.JetStream != "") {
				t.Errorf("moved from %q and %q to %q and %q, or lost JetStream", url, cluster, b.URL(), b.ClusterURL())
			}
			// A change to logging must not swap our logger for the server's, which writes traces.
			log.await(t, "DEBUG", "Client connection created")
		})
	}
}

func TestFailedReloadChangesNothing(t *testing.T) {
	const gateway = "gateway { name: g, port: -1, authorization { user: u, password: secret } }\n"
	file := configFile(t, gateway+"authorization { token: old }")
	b := start(t, Config{ConfigFile: file})
	for want, text := range map[string]string{
		"max_paylod":                 "max_paylod: 1",
		"Gateway; undo that change,": strings.Replace(gateway, "secret", "secret2", 1) + "authorization { token: new }",
	} {
		rewrite(t, file, text)
		if err := b.Reload(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want it to name %s", err, want)
		}
		connect(t, b, nats.Token("old"))
	}
}

func TestLameDuckClosesClientsAndReturns(t *testing.T) {
	b := start(t, Config{ConfigFile: configFile(t, `lame_duck_grace_period: "1ms"`)})
	nc := connect(t, b)
	b.LameDuck()
	testkit.Until(t, "the connection to close", nc.IsClosed)
	start(t, Config{InProcess: true}).LameDuck()
}
