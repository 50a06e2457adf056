package natsconn

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/internal/testkit"
)

// lines is a log that a test can wait on.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func (l lines) next(t *testing.T, want string) {
	t.Helper()
	select {
	case line := <-l:
		if !strings.Contains(line, "level=WARN") || !strings.Contains(line, want) {
			t.Errorf("got %q, want a warning with %q", line, want)
		}
	case <-time.After(testkit.Patience):
		t.Fatalf("no warning with %q", want)
	}
}

// This is how `paddock dev` connects.
func TestEventsOfAConnectionInProcess(t *testing.T) {
	b := testkit.Must(broker.Start(broker.Config{InProcess: true}))(t)
	defer b.Close()
	log := make(lines, 8)
	nc := testkit.Must(b.Connect(LogEvents(slog.New(slog.NewTextHandler(log, nil)))...))(t)
	defer nc.Close()

	_ = testkit.Must(nc.SubscribeSync("unread"))(t).SetPendingLimits(1, -1)
	for range 2 {
		_ = nc.Publish("unread", nil)
	}
	log.next(t, "faster than this process reads them")
	b.Close()
	log.next(t, "the broker closed the connection")
}
