package protocol_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/paddock/paddock/protocol"
)

var (
	fullFault   = &protocol.Fault{Code: protocol.Timeout, Name: "n", Message: "m", Module: "mod", Line: 1, Column: 2, Stack: "s"}
	fullMessage = protocol.Message{
		Kind: protocol.KindCall, ID: 1 << 40, Provider: "p", Tool: "t", Value: []byte("{}"), Binary: true,
		HTTP:   &protocol.HTTP{Method: "GET", URL: "u", Status: 200, StatusText: "OK", Headers: []string{"a", "b"}},
		Error:  &protocol.CallError{Message: "m", Code: "c", Data: []byte("1"), TooLarge: true},
		Status: protocol.CallOK, HTTPStatus: 500, Elapsed: -5, Level: "log", Text: "x", MaxMessage: 70000, Trace: "00",
		Fault: fullFault, ExecutionID: "e", Handles: map[string]int{"/a": 1},
		ValueSize: 1 << 28, MaxFragmented: 1 << 25, MaxInFlight: 64, Clock: &protocol.Clock{Time: 1 << 50, Busy: 1, Waited: 2}, Idle: &protocol.Idle{Answers: 1, Sleep: 2, Returned: true},
	}
	fullPacket = protocol.Packet{
		Seq: 300, Ack: 2, Messages: []protocol.Message{fullMessage, {Kind: protocol.KindLog}}, Notice: protocol.NoticeFull, Fault: fullFault,
		Want: &protocol.Range{Value: 1, Serial: 2, Offset: 3, Size: 4}, Fragment: &protocol.Range{Value: 5, Serial: 6}, Data: []byte("d"),
		Status: &protocol.NodeStatus{ID: "i", Uptime: time.Hour, Slots: 3},
		Jobs:   []protocol.JobStatus{{RunID: "r", Age: time.Second, WaitingFor: []string{"p.t"}}},
	}
	fullRequest = protocol.Request{
		Action: protocol.ActionRun, Credential: "c", RunID: "r", MaxMessage: 9, MaxFragmented: 10, Size: 11, Limits: protocol.Limits{Timeout: time.Second, WallTimeout: time.Hour, Memory: 1 << 30},
		Program: &protocol.Program{
			Code: "1", Modules: map[string]string{"m": "2"}, Outbound: protocol.OutboundNative, Retain: true,
			Providers: []protocol.Provider{{Name: "p", Tools: []string{"a", "b"}}, {Name: "q"}},
		},
		ExecutionID: "e", Handle: 4, Args: []byte("[]"), Durable: &protocol.Durable{Seed: []byte("s"), Origin: 1 << 50},
	}
)

func TestMessagesSurviveEncoding(t *testing.T) {
	var packet protocol.Packet
	if err := protocol.Decode(protocol.Encode(nil, &fullPacket), &packet); err != nil || !reflect.DeepEqual(packet, fullPacket) {
		t.Errorf("got %+v, %v", packet, err)
	}
	var request protocol.Request
	if err := protocol.Decode(protocol.Encode(nil, &fullRequest), &request); err != nil || !reflect.DeepEqual(request, fullRequest) {
		t.Errorf("got %+v, %v", request, err)
	}
}

// Packets have a codec of their own, which must agree with the library's reading of the struct tags.
func TestPacketCodecAgreesWithTheLibrary(t *testing.T) {
	for _, v := range []any{fullPacket, fullMessage} {
		for field, value := range reflect.ValueOf(v).Fields() {
			if value.IsZero() {
				t.Fatalf("the sample leaves %s unset, so it is not compared", field.Name)
			}
		}
	}
	for _, n := range []int{1, 31, 32, 127, 128, 255, 256, 65535, 65536, -1, -32, -33, -129, -1 << 40} {
		want := fullPacket
		want.Messages = append([]protocol.Message{{ID: n, Text: strings.Repeat("x", max(n, 0)), Value: make([]byte, max(n, 1))}}, want.Messages...)
		var theirs bytes.Buffer
		encoder := msgpack.NewEncoder(&theirs)
		encoder.UseCompactInts(true)
		var byUs, byThem protocol.Packet
		err := errors.Join(encoder.Encode(&want), protocol.Decode(theirs.Bytes(), &byUs), msgpack.Unmarshal(protocol.Encode(nil, &want), &byThem))
		if err != nil || !reflect.DeepEqual(byUs, want) || !reflect.DeepEqual(byThem, want) {
			t.Errorf("with %d, the codecs differ: %v", n, err)
		}
	}
}

// field is a map of one key, followed by the given bytes as its value.
func field(key string, value ...byte) []byte {
	return append(append([]byte{0x81, 0xa0 | byte(len(key))}, key...), value...)
}

var hostile = map[string][]byte{
	"empty":             {},
	"not a map":         {0x90},
	"JSON":              []byte(`{"seq":1}`),
	"array bomb":        field("messages", 0xdd, 0xff, 0xff, 0xff, 0xff),
	"map bomb":          field("unknown", 0xdf, 0x7f, 0xff, 0xff, 0xff),
	"binary bomb":       field("unknown", 0xc6, 0xff, 0xff, 0xff, 0xff),
	"string bomb":       field("notice", 0xdb, 0xff, 0xff, 0xff, 0xff),
	"cut length":        field("notice", 0xdb, 0xff),
	"deep nesting":      field("unknown", append(bytes.Repeat([]byte{0x91}, 1<<20), 0)...),
	"many tiny items":   field("messages", append([]byte{0xdd, 0, 3, 0, 0}, bytes.Repeat([]byte{0x80}, 3<<16)...)...),
	"extension":         field("unknown", 0xd4, 1, 0),
	"wrapping integer":  field("seq", 0xcf, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff),
	"bytes after it":    {0x80, 0x80},
	"field of bad type": field("seq", 0xa1, 'x'),
}

func TestHostileBytesAreRefusedCheaply(t *testing.T) {
	for name, data := range hostile {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := protocol.Decode(data, new(protocol.Packet))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || allocated > 1<<20 {
			t.Errorf("%s: error %v after allocating %d bytes", name, err, allocated)
		}
	}
}

// A newer peer may add a field of any msgpack type but an extension.
func TestUnknownFieldsOfEveryTypeAreSkipped(t *testing.T) {
	names, _ := filepath.Glob("../../shared/data/msgpack/*.json")
	if len(names) == 0 {
		t.Skip("the msgpack test suite is not in ../shared/data")
	}
	data, err := os.ReadFile(names[0])
	var suite map[string][]struct{ Msgpack []string }
	if err := errors.Join(err, json.Unmarshal(data, &suite)); err != nil || len(suite) == 0 {
		t.Fatal(err)
	}
	for group, cases := range suite {
		for _, c := range cases {
			for _, form := range c.Msgpack {
				value, _ := hex.DecodeString(strings.ReplaceAll(form, "-", ""))
				refused := strings.Contains(group, "ext") || strings.Contains(group, "timestamp") || value[0] == 0xcf && value[1] >= 0x80
				if err := protocol.Decode(field("later", value...), new(protocol.Packet)); (err != nil) != refused {
					t.Errorf("%s %s: %v", group, form, err)
				}
				if protocol.Decode(field("later", value[:len(value)-1]...), new(protocol.Packet)) == nil {
					t.Errorf("%s %s was accepted without its last byte", group, form)
				}
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(protocol.Encode(nil, &fullPacket))
	f.Add(protocol.Encode(nil, &fullRequest))
	for _, data := range hostile {
		f.Add(data[:min(len(data), 100)])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var packet protocol.Packet
		if protocol.Decode(data, &packet) == nil {
			protocol.NewLink(1024, time.Time{}).Receive(&packet, time.Time{})
			if err := protocol.Decode(protocol.Encode(nil, &packet), new(protocol.Packet)); err != nil {
				t.Errorf("what was decoded does not encode: %v", err)
			}
		}
		var request protocol.Request
		if protocol.Decode(data, &request) == nil && request.Program != nil {
			_ = request.Program.Validate()
		}
	})
}

func TestFaultsMatchByCode(t *testing.T) {
	err := fmt.Errorf("running: %w", protocol.Timeout.Faultf("late").Wrapping(os.ErrDeadlineExceeded))
	if !errors.Is(err, protocol.Timeout) || !errors.Is(err, &protocol.Fault{Code: "TIMEOUT"}) || !errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, protocol.Cancelled) {
		t.Error("errors.Is does not match by code and cause")
	}
}

func BenchmarkPacket(b *testing.B) {
	packet := &protocol.Packet{Seq: 1, Ack: 1, Messages: []protocol.Message{{Kind: protocol.KindCall, ID: 1, Provider: "crm", Tool: "get", Value: []byte(`{"id":1}`)}}}
	for b.Loop() {
		if err := protocol.Decode(protocol.Encode(nil, packet), new(protocol.Packet)); err != nil {
			b.Fatal(err)
		}
	}
}
