package fleet_test

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

// malformed lists bodies that no decoder may trust.
func malformed() [][]byte {
	bodies := [][]byte{{}, {0xc1}, {0x80, 0x80}, []byte(`{"action":"run"}`)}
	for _, field := range []string{"", "program", "args", "messages", "fault", "unknown"} {
		var key []byte
		if field != "" {
			key = append([]byte{0x81, 0xa0 + byte(len(field))}, field...)
		}
		// An array, a map, a binary, a string and an extension that each claim 2 GiB.
		for _, tag := range []byte{0xdd, 0xdf, 0xc6, 0xdb, 0xc9} {
			bodies = append(bodies, append(bytes.Clone(key), tag, 0x7f, 0xff, 0xff, 0xff))
		}
		bodies = append(bodies, append(bytes.Clone(key), bytes.Repeat([]byte{0x91}, 200_000)...))
	}
	random := rand.NewChaCha8([32]byte{1})
	for size := 1; size <= 30; size++ {
		noise := make([]byte, size*size)
		_, _ = random.Read(noise)
		bodies = append(bodies, append([]byte{0x81}, noise...))
	}
	return bodies
}

// rawPublisher speaks NATS's text protocol, since a client library would not send some of this.
type rawPublisher struct {
	t    testing.TB
	conn net.Conn
	in   *bufio.Reader
}

func (r *rig) connectRaw(broker int) *rawPublisher {
	conn := testkit.Must(net.Dial("tcp", testkit.Must(url.Parse(r.Brokers[broker].URL))(r.t).Host))(r.t)
	r.t.Cleanup(func() { conn.Close() })
	p := &rawPublisher{r.t, conn, bufio.NewReader(conn)}
	p.send(`CONNECT {"verbose":false,"headers":true}` + "\r\n")
	return p
}

// send returns once the server has accepted text.
func (p *rawPublisher) send(text string) {
	p.t.Helper()
	_ = p.conn.SetDeadline(time.Now().Add(testkit.Patience))
	testkit.Must(p.conn.Write([]byte(text + "PING\r\n")))(p.t)
	for line := ""; line != "PONG\r\n"; {
		if line = testkit.Must(p.in.ReadString('\n'))(p.t); strings.HasPrefix(line, "-ERR") {
			p.t.Fatalf("the server answered %q to %q", line, format.Clip(text, 100))
		}
	}
}

func (p *rawPublisher) publish(subject, reply string, body []byte) {
	p.t.Helper()
	p.send(fmt.Sprintf("PUB %s %s %d\r\n%s\r\n", subject, reply, len(body), body))
}

func TestBadMessagesLeaveEveryoneServing(t *testing.T) {
	t.Parallel()
	r := newCluster(t)
	node := r.addNode(1)
	nc := r.connect(0)
	c, g := &caller{testkit.Must(client.New(nc, client.Config{}))(t), t}, newGate()
	defer c.Close()
	subjects := testkit.Must(protocol.NewSubjects(""))(t)
	handle := c.run(client.Request{Code: "let count = 0; return () => ++count", RetainHandles: true}).handle(t, "")

	// A job in progress shows its two subjects in its heartbeats.
	running := startAll(1, func(int) outcome { return c.run(g.request()) })
	g.await(t, 1)
	watcher := r.connect(2)
	beats := testkit.Must(watcher.SubscribeSync("paddock.v1.inbox.>"))(t)
	beat := testkit.Must(beats.NextMsg(testkit.Patience))(t)
	if err := beats.Unsubscribe(); err != nil {
		t.Fatal(err)
	}
	inbox, attempt := beat.Subject, beat.Reply
	overInbox := inbox[:strings.LastIndexByte(inbox, '.')] + ".over"
	ours := testkit.Must(subjects.NewInbox("test"))(t)
	answers := make(chan *nats.Msg, 4096)
	testkit.Must(watcher.ChanSubscribe(ours+"*", answers))(t)
	testkit.Must(0, watcher.Flush())(t)

	raw := r.connectRaw(2)
	valid := protocol.Encode(nil, &protocol.Request{Action: protocol.ActionRun, Program: &protocol.Program{Code: "1"}})
	for n, subject := range []string{subjects.Run(), subjects.Idle(), subjects.Status(), subjects.Execution(handle.ExecutionID), attempt, inbox, overInbox} {
		for i, body := range malformed() {
			raw.publish(subject, fmt.Sprintf("%s%d-%d", ours, n, i), body)
			raw.publish(subject, attempt[:len(attempt)-1], body)
		}
		// The server takes a line of 4,096 bytes. An answer's would be longer, and it would close that connection for good.
		for _, stem := range []string{"", ours, attempt} {
			for _, body := range [][]byte{valid, {0xc1}} {
				longest := min(4080, 4096-len(subject)-len(fmt.Sprint(len(body)))-2)
				raw.publish(subject, stem+strings.Repeat("a", longest-len(stem)), body)
			}
		}
		for _, reply := range []string{"", ours + "*", ours + ">", ours + ".x", subjects.Run(), subject} {
			if reply != attempt { // which would be the node's own packet
				raw.publish(subject, reply, valid)
			}
		}
		for _, header := range []string{"junk", "NATS/1.0\r\nno colon\r\n\r\n", "NATS/1.0 5\r\n\r\n", "NATS/1.0\r\ntraceparent: \x00\xff\r\n\r\n"} {
			raw.send(fmt.Sprintf("HPUB %s %sheader %d %d\r\n%s%s\r\n", subject, ours, len(header), len(header)+1, header, "\xc1"))
		}
	}

	c.run(client.Request{Code: "t.echo(1)", Providers: echo}).wantValue(t, "1")
	c.invoke(client.Invocation{Handle: handle}).wantValue(t, "1")
	testkit.Must(c.Nodes(t.Context()))(t)
	close(g.open)
	running()[0].wantValue(t, `"opened"`)
	// The node refuses what it cannot read. The caller says nothing to a subject that is not a node's.
	testkit.Until(t, "the node's refusals", func() bool { return len(answers) >= len(malformed()) })
	for range len(answers) {
		var answer protocol.Packet
		if err := protocol.Decode((<-answers).Data, &answer); err != nil || answer.Fault == nil || answer.Fault.Code != protocol.InvalidRequest {
			t.Fatalf("a malformed message was answered with %+v, %v", answer, err)
		}
	}
	if log := node.Log(); strings.Contains(log, "lost the broker") || nc.Stats().Reconnects > 0 || !node.Running() {
		t.Errorf("a connection was lost; the caller's reconnected %d times", nc.Stats().Reconnects)
	}
}
