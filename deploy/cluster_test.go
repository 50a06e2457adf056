package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/internal/ports"
	"github.com/paddock/paddock/internal/testkit"
)

func TestConfigMapHoldsTheSameRoles(t *testing.T) {
	embedded := object(standalone, "ConfigMap", "paddock-nats").at("data nats.conf").String()
	bare := regexp.MustCompile(`(?m)^ *(#.*)?\n`).ReplaceAllString(string(read("nats.conf")), "")
	if strings.Replace(embedded, ", $PADDOCK_ROUTE_PASSWORD", "", 1) != bare {
		t.Errorf("the ConfigMap's nats.conf should be:\n%s", bare)
	}
}

func TestConfigMapFormsACluster(t *testing.T) {
	dir := t.TempDir()
	for name, text := range object(standalone, "ConfigMap", "paddock-nats").at("data").value.(map[string]any) {
		must(os.WriteFile(filepath.Join(dir, name), []byte(text.(string)), 0o600))
	}
	container := pod(standalone, "StatefulSet", "paddock-nats").at("containers").items()[0]
	for name, value := range variables(container) {
		t.Setenv(name, value)
	}
	file := filepath.Join(dir, filepath.Base(container.at("args").words()[1]))

	t.Setenv("POD_NAME", "paddock-nats-0")
	opts, err := server.ProcessConfigFile(file)
	if err != nil {
		t.Fatal(err)
	}
	login := "nats://" + opts.Cluster.Username + ":" + opts.Cluster.Password + "@"
	if len(opts.Routes) != 3 || opts.Cluster.Password != passwords["route"] || opts.Routes[2].String() != login+"paddock-nats-2.paddock-routes:6222" {
		t.Fatalf("routes %v do not match the login %s", opts.Routes, login)
	}

	stopAfter := seconds(pod(standalone, "StatefulSet", "paddock-nats").at("terminationGracePeriodSeconds").String())
	hook := strings.Join(container.at("lifecycle preStop exec command").words(), " ")
	if !strings.HasSuffix(hook, "--signal ldm=1") || opts.LameDuckDuration == 0 || stopAfter < opts.LameDuckDuration+10*time.Second {
		t.Errorf("the hook %q must start a lame duck mode (%v) that ends well before the pod is killed (%v)", hook, opts.LameDuckDuration, stopAfter)
	}

	// The pods' names and volumes mean nothing here, so each server gets loopback ports and a directory.
	var reserved ports.Set
	t.Cleanup(reserved.Release)
	routes := testkit.Must(reserved.Reserve(3))(t)
	var brokers []*broker.Broker
	text := read(file)
	must(os.WriteFile(file, regexp.MustCompile(`(?m)^ *routes:.*\n`).ReplaceAll(text, nil), 0o600))
	for i, name := range []string{"paddock-nats-0", "paddock-nats-1", "paddock-nats-2"} {
		t.Setenv("POD_NAME", name)
		cluster := broker.Cluster{Listen: routes[i], Routes: []string{login + routes[0], login + routes[1], login + routes[2]}}
		b, err := broker.Start(broker.Config{ConfigFile: file, Listen: "127.0.0.1:0", Cluster: cluster, JetStream: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(b.Close)
		brokers = append(brokers, b)
	}

	caller := logIn(t, brokers[1], "caller")
	jobs, err := logIn(t, brokers[0], "worker").QueueSubscribeSync("paddock.v1.run", "workers")
	must(err)
	replies, err := caller.SubscribeSync("paddock.v1.inbox.caller.>")
	must(err)
	answerer := logIn(t, brokers[2], "worker")
	arrives := func(from *nats.Conn, subject string, to *nats.Subscription) {
		testkit.Until(t, subject+" to cross the cluster", func() bool {
			must(from.Publish(subject, nil))
			_, err := to.NextMsg(50 * time.Millisecond)
			return err == nil
		})
	}
	arrives(caller, "paddock.v1.run", jobs)
	arrives(answerer, "paddock.v1.inbox.caller.x", replies)
	checkStore(t, caller)
}
