package durable_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client"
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

func TestLargeValuesAreRecordedAndReplayed(t *testing.T) {
	t.Parallel()
	for name, store := range map[string]durable.Store{
		"directory": nil,
		"JetStream": jetStream(t, connect(t, broker.Config{InProcess: true, JetStream: t.TempDir(), MaxMessage: 1 << 20})),
	} {
		t.Run(name, func(t *testing.T) {
			r, echoes := newRig(t), 0
			r.Runner = r.runner(durable.Config{Store: store})
			request := r.request("const text = await big.echo('é'.repeat(25e5)); await pay.refund({order: 1}); return text //"+strings.Repeat("x", 2e6), "pay.refund")
			request.Providers = append(request.Providers, client.Provider{Name: "big", Tools: []client.Tool{
				{Name: "echo", Handler: func(_ context.Context, input json.RawMessage) (any, error) { echoes++; return input, nil }},
			}})
			r.got(r.Run(t.Context(), "run", request)).waits(durable.Approval, 2)
			r.approve(2)
			for range 2 { // the second time, the result is the stored one
				result := testkit.Must(r.Run(t.Context(), "run", request))(t)
				if string(result.Value) != `"`+strings.Repeat("é", 25e5)+`"` || echoes != 1 {
					t.Fatalf("got %d bytes after %d calls", len(result.Value), echoes)
				}
			}
		})
	}
}

// farStore takes longer than a lease over a large commit, and any commit is late.
type farStore struct {
	durable.Store
	parts *atomic.Int64
}

func (s farStore) Append(ctx context.Context, id, version string, data []byte) (_ string, err error) {
	for part := range slices.Chunk(data, 64<<10) {
		time.Sleep(150 * time.Millisecond) // the passing of time is what is under test
		if version, err = s.Store.Append(ctx, id, version, part); err != nil {
			return "", err
		}
		s.parts.Add(1)
	}
	return version, nil
}

func TestALongCommitKeepsItsRun(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	far, hold := farStore{r.store, new(atomic.Int64)}, r.Hold(1)
	request := r.request("const text = await big.text(); await pay.refund({order: 1}); return text.length")
	request.Providers = append(request.Providers, client.Provider{Name: "big", Tools: []client.Tool{
		{Name: "text", Handler: func(context.Context, json.RawMessage) (any, error) { return strings.Repeat("x", 2e6), nil }},
	}})
	owner := r.background(t.Context(), r.runner(durable.Config{Store: far, Lease: 2 * time.Second}), request)
	testkit.Until(t, "the commit to outlast its lease", func() bool { return far.parts.Load() > 20 })
	watcher := r.background(t.Context(), r.Runner, request)
	wantFault(t, r.Delete(t.Context(), "run"), protocol.RunBusy)
	hold.Await(t)
	hold.Release()
	owner().is("2000000")
	watcher().is("2000000")
	r.Want(t, 1)
}
