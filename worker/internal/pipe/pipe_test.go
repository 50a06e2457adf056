package pipe_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
)

var frames = []*pipe.Frame{
	{}, {Locate: true}, {Position: &pipe.Position{Module: "m", Line: 1, Column: 2, Stack: "s"}},
	{Ready: &pipe.Ready{Version: pipe.Version, Engine: "e", Missing: []string{"m"}, Error: "x"}},
	{Job: &pipe.Job{Program: &protocol.Program{Code: "1"}, Handle: 1, Args: []byte("[]"), Bounds: pipe.Bounds{Message: 1, Response: 2, Console: 3, Calls: 4, Handles: 5}}},
	{Messages: []message.Message{message.Result{Value: []byte("1")}}, Idle: 2, Sleep: time.Hour, Done: true},
}

func TestFramesSurviveThePipe(t *testing.T) {
	var stream []byte
	for _, frame := range frames {
		stream = pipe.Append(stream, frame)
	}
	reader := bytes.NewReader(stream)
	for _, want := range frames {
		if got, err := pipe.Read(reader, 1024); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, frame := range frames {
		f.Add(pipe.Append(nil, frame))
	}
	f.Add(append([]byte{0xff, 0xff, 0xff, 0xff}, make([]byte, 13)...))
	f.Add(slices.Concat([]byte{0, 0, 0, 5}, make([]byte, 13), []byte{0xdf, 0xff, 0xff, 0xff, 0xff}))
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 1 << 10
		reader := bytes.NewReader(data)
		frame, err := pipe.Read(reader, limit)
		if read := len(data) - reader.Len(); read > limit+17 {
			t.Errorf("read %d bytes", read)
		}
		if err == nil {
			if _, err := pipe.Read(bytes.NewReader(pipe.Append(nil, frame)), 1<<20); err != nil {
				t.Errorf("what was read cannot be written: %v", err)
			}
		}
	})
}
