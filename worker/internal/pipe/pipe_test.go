package pipe_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
)

func record(values ...any) []byte { return pipe.Append(nil, values...) }

func read(data []byte) (*pipe.Frame, error) {
	return pipe.Read(bufio.NewReader(bytes.NewReader(data)), 1<<10)
}

func says(m ...message.Message) pipe.Frame { return pipe.Frame{Messages: m} }

func TestRecordsSurviveThePipe(t *testing.T) {
	stream := bytes.NewReader(slices.Concat(record(nil, true, false, 7, int64(1<<40), 0.5, "é\x00", pipe.Text("t"), []byte{1}, ""), record()))
	for _, want := range []pipe.Record{{nil, true, false, 7.0, float64(1 << 40), 0.5, pipe.Text("é\x00"), pipe.Text("t"), []byte{1}, pipe.Text{}}, {}} {
		if got, err := pipe.ReadRecord(stream, 1<<10); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, %v; want %#v", got, err, want)
		}
	}
	if _, err := pipe.ReadRecord(stream, 1<<10); !errors.Is(err, io.EOF) {
		t.Errorf("the stream ended with %v", err)
	}
}

var frames = []struct {
	data []byte
	want pipe.Frame
}{
	{record("call", 1, "p", "t", "2"), says(message.Call{ID: 1, Provider: "p", Tool: "t", Value: []byte("2")})},
	{record("call", 1e300, 5, nil, []byte("not text")), says(message.Call{})},
	{
		record("fetch", 1, "PUT", "u", []byte("b"), "k", "v"),
		says(message.Call{ID: 1, Value: []byte("b"), HTTP: &protocol.HTTP{Method: "PUT", URL: "u", Headers: []string{"k", "v"}}}),
	},
	{record("abort", 3), says(message.Abort{ID: 3})},
	{record("record", string(protocol.CallRefused), "p", "t", "2"), says(message.Record{Provider: "p", Tool: "t", Input: "2", Status: protocol.CallRefused})},
	{record("result", "[0]", "/0", 4), says(message.Result{Value: []byte("[0]"), Handles: map[string]int{"/0": 4}})},
	{
		record("fault", 1, "c", "n", "text", "m", 2, 3, "s"),
		says(message.Result{FailedCall: 1, Fault: &protocol.Fault{Code: "c", Name: "n", Message: "text", Module: "m", Line: 2, Column: 3, Stack: "s"}}),
	},
	{record("position", "m", 1, 2, "s"), pipe.Frame{Position: &pipe.Position{Module: "m", Line: 1, Column: 2, Stack: "s"}}},
	{record("wait", 2, 1500), pipe.Frame{Idle: 2, Sleep: 1500 * time.Microsecond}},
	// A later record means that the wait is over.
	{slices.Concat(record("wait", 2, 1500), record("helper"), record("log", "warn", "x")), pipe.Frame{WantsHelper: true, Messages: []message.Message{message.Log{Level: "warn", Text: "x"}}}},
	// What follows the end of a job is not part of it.
	{slices.Concat(record("done"), record("abort", 1)), pipe.Frame{Done: true}},
}

func TestRecordsBecomeFrames(t *testing.T) {
	for _, c := range frames {
		if got, err := read(c.data); err != nil || !reflect.DeepEqual(*got, c.want) {
			t.Errorf("%q: got %+v, %v; want %+v", c.data, got, err, c.want)
		}
	}
}

var malformed = map[string][]byte{
	"no kind":          record(),
	"unknown kind":     record("confirm"),
	"over the limit":   record("log", "log", make([]byte, 1<<10)),
	"half a header":    {1, 0},
	"half a body":      record("done")[:6],
	"unknown tag":      {1, 0, 0, 0, 0xff},
	"half a number":    {2, 0, 0, 0, 3, 0},
	"too long a value": {5, 0, 0, 0, 4, 0xff, 0xff, 0xff, 0xff},
}

func TestMalformedRecordsAreRefused(t *testing.T) {
	for name, data := range malformed {
		if frame, err := read(data); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("%s: got %+v, %v", name, frame, err)
		}
	}
}

func TestGreetingsAndSettingsSurvive(t *testing.T) {
	parse := func(data []byte) (pipe.Ready, error) {
		return pipe.ParseReady(testkit.Must(pipe.ReadRecord(bytes.NewReader(data), 1<<10))(t))
	}
	ready := pipe.Ready{Engine: "e", PID: 7, DataInUse: 1 << 40, Missing: []string{"a", "b"}}
	if got, err := parse(pipe.AppendReady(nil, ready, nil)); err != nil || !reflect.DeepEqual(got, ready) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := parse(pipe.AppendReady(nil, ready, errors.New("broken"))); err == nil || err.Error() != "broken" {
		t.Errorf("a failure became %v", err)
	}
	if _, err := parse(record("ready", pipe.Version+1)); err == nil {
		t.Error("another version was accepted")
	}
	settings := pipe.Settings{Memory: 1, MaxMemory: 1 << 40, Seccomp: true, NoFork: true}
	if got, err := pipe.ParseArgv(settings.Argv(pipe.RoleHelper)); err != nil || got != settings {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range frames {
		f.Add(c.data)
	}
	for _, data := range malformed {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 1 << 10
		reader := bytes.NewReader(data)
		first, err := pipe.ReadRecord(reader, limit)
		taken := data[:len(data)-reader.Len()]
		if len(taken) > limit+4 {
			t.Errorf("read %d bytes", len(taken))
		}
		if again := record(first...); err == nil && !bytes.Equal(again, taken) {
			t.Errorf("%q is written again as %q", taken, again)
		}
		if frame, frameErr := read(data); frameErr == nil && (err != nil || len(frame.Messages) > protocol.MaxBatch) {
			t.Errorf("got %d messages, though the first record gave %v", len(frame.Messages), err)
		}
	})
}
