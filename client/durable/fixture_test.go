package durable_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/testkit"
)

// Users have journals like those in testdata/format1, so every later release must pass this test
// with those files as they are. Each store has two runs of one program: "done" has finished, and "run"
// has a call in doubt and one that waits for approval. Its calls hold times, random values and keys.
func TestFormat1StillOpens(t *testing.T) {
	t.Run("dir", func(t *testing.T) {
		r := newRig(t)
		if err := os.CopyFS(r.dir, os.DirFS("testdata/format1/dir")); err != nil {
			t.Fatal(err)
		}
		finishFixture(t, r)
	})
	t.Run("JetStream", func(t *testing.T) {
		var stream struct {
			Config   jetstream.StreamConfig
			Messages []struct{ Subject, Data string }
		}
		if err := json.Unmarshal(testkit.Must(os.ReadFile("testdata/format1/jetstream.json"))(t), &stream); err != nil {
			t.Fatal(err)
		}
		nc := connect(t, broker.Config{InProcess: true, JetStream: t.TempDir()})
		js := testkit.Must(jetstream.New(nc))(t)
		testkit.Must(js.CreateStream(t.Context(), stream.Config))(t)
		for _, m := range stream.Messages {
			testkit.Must(js.Publish(t.Context(), m.Subject, []byte(m.Data)))(t)
		}
		r := newRig(t)
		r.Runner = r.runner(durable.Config{Store: jetStream(t, nc)})
		finishFixture(t, r)
	})
}

type noTransport struct{ t *testing.T }

func (n noTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	n.t.Errorf("%s was fetched again", request.URL)
	return nil, http.ErrNotSupported
}

func finishFixture(t *testing.T, r *rig) {
	const value = `["given","DENIED","re_5","re_6"]`
	used := client.Provider{Name: "old", Dispatch: func(_ context.Context, tool string, _ json.RawMessage) (any, error) {
		t.Errorf("old.%s was called again", tool)
		return nil, nil
	}}
	request := r.request("")
	request.Providers, request.Transport = append(request.Providers, used), noTransport{t}
	r.got(r.Resume(t.Context(), "done", request)).is(value)

	run := r.inspect()
	if run.State != durable.Waiting || run.Waiting != 2 || len(run.Logs) != 1 || run.History[5].Decisions[0].By != "tester" {
		t.Fatalf("got %+v", run)
	}
	last := len(run.History)
	testkit.Must(r.Decide(t.Context(), "run", durable.Decision{Verdict: durable.Succeed, By: "tester", Value: []byte(`{"id":"re_5"}`)}, last-1))(t)
	r.approve(last)
	r.got(r.Resume(t.Context(), "run", request)).is(value)
	r.Want(t, 6)
}
