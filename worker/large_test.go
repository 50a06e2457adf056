package worker_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// tight has room for one largest value in each direction.
var tight = worker.Config{MaxMessage: 1 << 20, MaxTransit: 2 << 20, Slots: 8}

func newEchoSite(t *testing.T) *httptest.Server {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body shows in the answer
		_, _ = w.Write(body)
	}))
	t.Cleanup(site.Close)
	return site
}

func TestAFetchsBodiesMayExceedMaxPayload(t *testing.T) {
	t.Parallel()
	r, site := newRig(t, worker.Config{}), newEchoSite(t)
	post := fmt.Sprintf("(await (await fetch(%q, {method: 'POST', body: 'x'.repeat(5e6)})).text()).length", site.URL)
	r.run(client.Request{Code: post, Outbound: protocol.OutboundNative}).wantValue(t, "5000000")
	r.run(client.Request{Code: post, Outbound: protocol.OutboundCaller, Transport: site.Client().Transport}).wantValue(t, "5000000")
}

func TestJobsShareTheLeastRoomWithoutDeadlock(t *testing.T) {
	t.Parallel()
	r, site := newRig(t, tight), newEchoSite(t)
	code := fmt.Sprintf(`// %s
		const text = i => String(i).repeat(700_000);
		const post = async body => (await fetch(%q, {method: "POST", body})).text();
		const all = await Promise.all([1, 2, 3, 4, 5, 6].map(i => (i %% 2 ? t.echo : post)(text(i))));
		return all.every((got, i) => got === text(i + 1)) && text(7)`, strings.Repeat("x", 200_000), site.URL)
	var running []<-chan outcome
	for i := range 6 {
		request := client.Request{Code: code, Outbound: protocol.OutboundNative}
		if i%2 == 0 {
			request.Outbound, request.Transport = protocol.OutboundCaller, site.Client().Transport
		}
		running = append(running, r.start(request))
	}
	for _, done := range running {
		(<-done).wantValue(t, `"`+strings.Repeat("7", 700_000)+`"`)
	}
}

func TestJobsThatEndInMidValueGiveTheirRoomBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, tight)
	const flood = "const all = Array.from({length: 12}, () => t.echo('x'.repeat(700_000))); await all[1];"
	r.run(client.Request{Code: flood + "throw new Error('early')"}).wantFault(t, protocol.ProgramError, "early")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := r.Execute(ctx, client.Request{Code: flood + "console.log(); for (;;);", Providers: handlers(nil), OnEvent: func(e client.Event) {
		if e.Log != nil {
			cancel()
		}
	}})
	outcome{result, err}.wantFault(t, protocol.Cancelled, "")
	r.run(client.Request{Code: flood + "(await Promise.all(all)).length"}).wantValue(t, "12")
}

func TestACallAfterALargeResultDoesNotWaitForItsRoom(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{MaxMessage: 18 << 20, MaxTransit: 36 << 20})
	request := client.Request{Code: "t.echo(1); t.echo('y'.repeat(17e6)); return 'x'.repeat(1e5)", Limits: protocol.Limits{WallTimeout: testkit.Patience}}
	r.run(request).wantValue(t, `"`+strings.Repeat("x", 1e5)+`"`)
}

func TestAStalledWebServerLeavesRoomForOtherJobs(t *testing.T) {
	t.Parallel()
	const fetches = 40
	r, stalled := newRig(t, worker.Config{MaxMessage: 1 << 20, MaxTransit: 6 << 20}), make(chan struct{}, fetches)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if body, _ := io.ReadAll(request.Body); len(body) == 0 {
			_, _ = w.Write(make([]byte, 150_000))
			w.(http.Flusher).Flush()
		}
		stalled <- struct{}{}
		<-request.Context().Done()
	}))
	t.Cleanup(site.Close)
	r.start(client.Request{Outbound: protocol.OutboundNative, Code: fmt.Sprintf(
		`await Promise.all(Array.from({length: %d}, (_, i) => fetch(%q, {method: "POST", body: i %% 4 ? "" : "x".repeat(5e5)})))`, fetches, site.URL)})
	testkit.Until(t, "every fetch to stall", func() bool { return len(stalled) == fetches })
	r.run(client.Request{Code: "(await t.echo('x'.repeat(700_000))).length", Limits: protocol.Limits{WallTimeout: testkit.Patience}}).wantValue(t, "700000")
}

// announce plays a caller that promises an answer of some size.
func (r *rig) announce(size int) *tap {
	w := r.offer(fleetSubjects.Run(), &protocol.Request{
		Action: protocol.ActionRun, MaxFragmented: 1 << 40, Program: &protocol.Program{Code: "await t.wait()", Providers: []protocol.Provider{{Name: "t"}}},
	})
	w.awaitPacket("the job to start", hasKind(protocol.KindStarted))
	w.publish(w.attempt, &protocol.Packet{Seq: 1, Messages: []protocol.Message{{Kind: protocol.KindAnswer, ID: 1, ValueSize: size}}})
	return w
}

func TestUnfinishedValueFreesTheNode(t *testing.T) {
	t.Parallel()
	r := newRig(t, tight)
	r.announce(1<<40).awaitPacket("the notice", hasNotice(protocol.NoticeRefused))

	w := r.announce(1 << 20)
	w.awaitPacket("a want", func(p *protocol.Packet) bool { return p.Want != nil })
	waiting := r.start(client.Request{Code: "(await t.echo('x'.repeat(700_000))).length"})
	r.run(client.Request{Code: "t.echo(1)"}).wantValue(t, "1")
	r.run(client.Request{Code: "t.echo('x'.repeat(700_000))", Limits: protocol.Limits{WallTimeout: 4 * time.Second}}).wantFault(t, protocol.Timeout, "--max-transit")
	notice := w.awaitPacket("the notice", func(p *protocol.Packet) bool {
		w.publish(w.attempt, &protocol.Packet{}) // so that it is not silent
		return p.Notice == protocol.NoticeRefused
	})
	if !strings.Contains(notice.Fault.Message, "stood still") {
		t.Errorf("the notice is %v", notice.Fault)
	}
	(<-waiting).wantValue(t, "700000")
	awaitIdle(t, r.node)
}
