package durable_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/client/durable/storetest"
	"github.com/paddock/paddock/internal/ports"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

func TestDirStore(t *testing.T) {
	dir := t.TempDir()
	storetest.Run(t, func(t *testing.T) durable.Store { return testkit.Must(durable.OpenDir(dir))(t) })
}

func TestJetStreamStore(t *testing.T) {
	nc := connect(t, broker.Config{InProcess: true, JetStream: t.TempDir()})
	storetest.Run(t, func(t *testing.T) durable.Store { return jetStream(t, nc) })
}

func TestReplicatedJetStreamStore(t *testing.T) {
	t.Parallel()
	var reserved ports.Set
	t.Cleanup(reserved.Release)
	routes := testkit.Must(reserved.Reserve(3))(t)
	var conns []*nats.Conn
	for _, route := range routes {
		conns = append(conns, connect(t, broker.Config{JetStream: t.TempDir(), Cluster: broker.Cluster{Listen: route, Routes: routes}}))
	}
	opened := 0
	storetest.Run(t, func(t *testing.T) durable.Store { opened++; return jetStream(t, conns[opened%3]) })
	stream := testkit.Must(testkit.Must(jetstream.New(conns[0]))(t).Stream(t.Context(), "PADDOCK_RUNS"))(t)
	if replicas := stream.CachedInfo().Config.Replicas; replicas != 3 {
		t.Errorf("the stream has %d replicas", replicas)
	}
}

func TestJournalsArePrivate(t *testing.T) {
	r := newRig(t)
	dir := filepath.Join(r.dir, "new", "runs")
	r.got(r.runner(durable.Config{Store: testkit.Must(durable.OpenDir(dir))(t)}).Run(t.Context(), "run", r.request("1"))).is("1")
	for _, path := range []string{dir, filepath.Join(dir, "run.journal")} {
		if mode := testkit.Must(os.Stat(path))(t).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, mode)
		}
	}
	_, err := durable.OpenDir(filepath.Join(dir, "run.journal"))
	wantFault(t, err, protocol.StoreFailed, "not a directory")
}

func TestAnUnfitJetStreamIsRefused(t *testing.T) {
	_, err := durable.OpenJetStream(t.Context(), connect(t, broker.Config{InProcess: true}), durable.JetStreamConfig{})
	wantFault(t, err, protocol.StoreFailed, "--jetstream")

	nc := connect(t, broker.Config{InProcess: true, JetStream: t.TempDir()})
	_, err = durable.OpenJetStream(t.Context(), nc, durable.JetStreamConfig{Replicas: 3})
	wantFault(t, err, protocol.StoreFailed, "--store-replicas")

	lossy := jetstream.StreamConfig{Name: "PADDOCK_RUNS", Subjects: []string{"paddock.v1.runs.*"}, MaxAge: time.Hour, Storage: jetstream.MemoryStorage}
	testkit.Must(testkit.Must(jetstream.New(nc))(t).CreateStream(t.Context(), lossy))(t)
	_, err = durable.OpenJetStream(t.Context(), nc, durable.JetStreamConfig{})
	wantFault(t, err, protocol.StoreFailed, "file storage", "no max_age")
}

func TestAnUnreachableStoreStopsTheWrites(t *testing.T) {
	r := newRig(t)
	nc := connect(t, broker.Config{InProcess: true, JetStream: t.TempDir()})
	hold := r.Hold(2)
	wait := r.background(t.Context(), r.runner(durable.Config{Store: jetStream(t, nc)}), r.request(`for (const order of [1, 2, 3]) await pay.refund({ order })`))
	hold.Await(t)
	nc.Close()
	hold.Release()
	wait().fails(protocol.StoreFailed, "connection closed")
	r.Want(t, 1, 2)
}
