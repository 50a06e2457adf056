package pipe

import (
	"bufio"
	"encoding/binary"
	"errors"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// Frame is the records of a child's that arrived together.
type Frame struct {
	// Messages are calls, aborts, records, logs and results. A result stands unless a fault follows it.
	Messages []message.Message
	// Idle says that the child waits, having read this many of the job's records. Zero means that it is working.
	Idle int
	// Sleep, with Idle, is how long until a timer ends the wait. Zero means that none will.
	Sleep time.Duration
	// WantsHelper says that the child is about to ask a helper, and has none.
	WantsHelper bool
	// Position answers [AppendInterrupt].
	Position *Position
	// Coming is the size of a large record that has not been read. A frame with that has nothing else.
	Coming int
	// Done ends the job.
	Done bool
}

// Position is a place in a program, as in [protocol.Fault].
type Position struct {
	Module       string
	Line, Column int
	Stack        string
}

// Read reads one record of at most limit bytes, and a bounded number of those that are buffered behind it.
// It returns io.EOF only between records.
func Read(r *bufio.Reader, limit int) (*Frame, error) {
	frame := new(Frame)
	for range protocol.MaxBatch {
		record, err := ReadRecord(r, limit)
		if err != nil {
			return nil, err
		}
		if err := frame.add(record); err != nil {
			return nil, err
		}
		if frame.Done || !hasWholeRecord(r) {
			break
		}
	}
	return frame, nil
}

// NextSize waits for the next record, and returns its size without reading it. It leaves any error to [Read].
func NextSize(r *bufio.Reader) int {
	header, err := r.Peek(4)
	if err != nil {
		return 0
	}
	return int(binary.LittleEndian.Uint32(header))
}

func hasWholeRecord(r *bufio.Reader) bool {
	return r.Buffered() >= 4 && NextSize(r) <= r.Buffered()-4
}

func (f *Frame) add(r Record) error {
	f.Idle, f.Sleep = 0, 0
	var m message.Message
	switch string(r.Text(0)) {
	case "call":
		m = message.Call{ID: r.Int(1), Provider: r.String(2), Tool: r.String(3), Value: r.Text(4)}
	case "fetch":
		head := &protocol.HTTP{Method: r.String(2), URL: r.String(3)}
		for i := 5; i < len(r); i++ {
			head.Headers = append(head.Headers, r.String(i))
		}
		m = message.Call{ID: r.Int(1), HTTP: head, Value: r.Bytes(4)}
	case "abort":
		m = message.Abort{ID: r.Int(1)}
	case "record":
		m = message.Call{Provider: r.String(2), Tool: r.String(3), Value: r.Text(4)}.Record(protocol.CallStatus(r.String(1)))
	case "log":
		m = message.Log{Level: r.String(1), Text: r.String(2)}
	case "result":
		m = readResult(r)
	case "fault":
		m = message.Result{FailedCall: r.Int(1), Fault: &protocol.Fault{
			Code: protocol.Code(r.String(2)), Name: r.String(3), Message: r.String(4), Module: r.String(5), Line: r.Int(6), Column: r.Int(7), Stack: r.String(8),
		}}
	case "position":
		f.Position = &Position{Module: r.String(1), Line: r.Int(2), Column: r.Int(3), Stack: r.String(4)}
	case "wait":
		f.Idle, f.Sleep = r.Int(1), time.Duration(r.Int(2))*time.Microsecond
	case "helper":
		f.WantsHelper = true
	case "done":
		f.Done = true
	default:
		return errors.New("a record of unknown kind")
	}
	if m != nil {
		f.Messages = append(f.Messages, m)
	}
	return nil
}

// readResult reads a value, and then each handle's pointer and id.
func readResult(r Record) message.Result {
	result := message.Result{Value: r.Text(1)}
	if len(r) > 2 {
		result.Handles = map[string]int{}
	}
	for i := 2; i < len(r); i += 2 {
		result.Handles[r.String(i)] = r.Int(i + 1)
	}
	return result
}
