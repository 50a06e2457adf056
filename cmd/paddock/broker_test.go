package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/testkit"
)

func TestBrokerReloads(t *testing.T) {
	t.Parallel()
	file := write(t, "nats.conf", "authorization {token: old}")
	broker := start(t, "broker", "--listen", anyPort, "--config", file, "--max-message=256MiB")
	url := broker.await(brokerURL)
	for _, step := range [][2]string{
		{"authorization {token: hunter2}", `INFO msg="reloaded the configuration"`},
		{"no_such_setting: 1", `ERROR msg="cannot reload; the old configuration stays".*no_such_setting`},
	} {
		if err := os.WriteFile(file, []byte(step[0]), 0o600); err != nil {
			t.Fatal(err)
		}
		broker.signal(syscall.SIGHUP).await(step[1])
		testkit.Must(nats.Connect(url, nats.Token("hunter2"), nats.Timeout(testkit.Patience)))(t).Close()
	}
	broker.signal(syscall.SIGTERM).exits(0)
}

func TestBrokerWithoutAFileSurvivesSignals(t *testing.T) {
	t.Parallel()
	broker := start(t, "broker", "--listen", anyPort)
	broker.await(brokerURL)
	broker.signal(syscall.SIGHUP).await("no configuration file to reload")
	broker.signal(syscall.SIGUSR1).await("no log file to reopen")
	broker.signal(syscall.SIGUSR2).exits(0, "lame duck mode has ended")
}

func TestNodeStaysOnALoneLameDuck(t *testing.T) {
	t.Parallel()
	config := write(t, "nats.conf", `lame_duck_grace_period: "1h", lame_duck_duration: "2h"`)
	broker := start(t, "broker", "--listen", anyPort, "--admin", anyPort, "--config", config)
	url, admin := broker.await(brokerURL), "--admin="+broker.await(adminAddr)
	// The node knows of a second server, but that is the first under another name.
	node := start(t, "worker", "--server", url+","+strings.Replace(url, "127.0.0.1", "localhost", 1), "--admin", anyPort, oneSpare)
	node.await(workerUp)
	start(t, "health", admin).exits(0)

	broker.signal(syscall.SIGUSR2)
	node.await(`WARN msg="the broker is in lame duck mode, and no other answers`)
	broker.signal(syscall.SIGUSR2)
	start(t, "health", admin).exits(3, "lame duck")
	start(t, "health", "--admin", node.await(adminAddr)).exits(0)

	broker.signal(syscall.SIGTERM).exits(0)
	node.await(`WARN msg="lost the broker; reconnecting" error="the broker closed the connection.*slow consumer.*broker's log`)
}

func TestRefusedSubjectsAreWarningsAtBothEnds(t *testing.T) {
	t.Parallel()
	config := write(t, "nats.conf", `authorization {users: [{user: u, password: hunter2, permissions: {subscribe: {deny: "*.*.status"}}}]}`)
	broker := start(t, "broker", "--listen", anyPort, "--config", config)
	node := start(t, "worker", "--server", broker.await(brokerURL), "--user=u", "--password=hunter2", "--admin=off", oneSpare)
	node.await(`WARN .*Permissions Violation for Subscription.*status.*this user's permissions`)
	broker.await(`WARN .*Subscription Violation.*status`)
	broker.signal(syscall.SIGTERM).exits(0)
}
