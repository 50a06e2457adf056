// Package pipe is what a node and its child say to each other: frames of a
// fixed header and a msgpack map.
//
// The node must treat every frame from a child as hostile.
package pipe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

const (
	// Version changes with every change to the frames, since a node may be given a separate binary for its children.
	Version = 2
	// Credit bounds the bytes of calls that a child has sent and not had answered.
	// One call is allowed whatever its size.
	Credit = 16 << 20
	// Grace is how long calls in flight get to finish after the program returns.
	Grace = 2 * time.Second
	// Slack is how much a frame may exceed the message bound.
	Slack = 512 << 10

	maxFaultText = 16 << 10
)

// Frame is one write in either direction. It has one of the fields up to Position, or else those after it.
type Frame struct {
	// Setup, from the node, is its first frame.
	Setup *Setup
	// Ready, from the child, says that it has a fresh isolate.
	Ready *Ready
	// Job, from the node, starts a run or an invocation.
	Job *Job
	// Locate, from the node, asks where the program is, and Position is the child's answer.
	// A child that is running JavaScript reads nothing, so it is also sent [LocateSignal].
	Locate   bool
	Position *Position

	// Messages are answers from the node; from the child they are calls, fetches,
	// aborts, records, logs and results. A result stands unless a fault follows it.
	Messages []message.Message
	// Idle, from the child, says that it waits, having read this many of the
	// job's frames. Zero means that it is working.
	Idle int
	// Sleep, with Idle, is how long until a timer ends the wait. Zero means that none will.
	Sleep time.Duration
	// Done, from the child, ends the job.
	Done bool
}

// LocateSignal interrupts a program so that its child can answer [Frame.Locate].
const LocateSignal = syscall.SIGUSR1

// Position is a place in a program, as in [protocol.Fault].
type Position struct {
	Module string `msgpack:"module,omitempty"`
	Line   int    `msgpack:"line"`
	Column int    `msgpack:"column"`
	Stack  string `msgpack:"stack,omitempty"`
}

// Setup is what a child needs before it makes its first isolate.
type Setup struct {
	// CodeCache is the runtime's bytecode. A child that gets none makes it, and sends it with its greeting.
	CodeCache []byte `msgpack:"codeCache,omitempty"`
}

// Ready is a child's greeting.
type Ready struct {
	Version int    `msgpack:"version"`
	Engine  string `msgpack:"engine"`
	// Missing names the protections that the child could not get.
	Missing   []string `msgpack:"missing,omitempty"`
	CodeCache []byte   `msgpack:"codeCache,omitempty"`
	// Error says why the child cannot run programs at all.
	Error string `msgpack:"error,omitempty"`
}

// Job is a program to run, or else a handle to invoke.
type Job struct {
	Program *protocol.Program `msgpack:"program,omitempty"`
	Handle  int               `msgpack:"handle,omitempty"`
	Args    []byte            `msgpack:"args,omitempty"`
	Bounds  Bounds            `msgpack:"bounds"`
}

// Bounds are a job's budgets. The child keeps them in order to give good errors;
// the node checks them again.
type Bounds struct {
	Message  int `msgpack:"message"`
	Response int `msgpack:"response"`
	Console  int `msgpack:"console"`
	Calls    int `msgpack:"calls"`
	Handles  int `msgpack:"handles"`
}

// FaultText bounds each text of a fault, so that the whole fits one message.
func (b Bounds) FaultText() int { return min(maxFaultText, b.Message/4) }

// LogCost is what one console line spends of [Bounds.Console]. The floor bounds the number of lines.
func LogCost(text string) int { return max(len(text), 16) }

// A header is the body's length and Idle, each as four big-endian bytes, then the flags, and Sleep as eight bytes.
const (
	headerSize = 17
	flagDone   = 1
	// flagControl says that the body is a control rather than a [protocol.Packet].
	flagControl = 2
)

type control struct {
	Setup    *Setup    `msgpack:"setup,omitempty"`
	Ready    *Ready    `msgpack:"ready,omitempty"`
	Job      *Job      `msgpack:"job,omitempty"`
	Locate   bool      `msgpack:"locate,omitempty"`
	Position *Position `msgpack:"position,omitempty"`
}

// Append adds the encoded frame to dst.
func Append(dst []byte, frame *Frame) []byte {
	size, envelopes := 256, make([]protocol.Message, len(frame.Messages))
	for i, m := range frame.Messages {
		envelopes[i] = m.Envelope()
		size += envelopes[i].Size() + 64
	}
	start := len(dst)
	dst = append(slices.Grow(dst, size), make([]byte, headerSize)...)
	if c := (control{frame.Setup, frame.Ready, frame.Job, frame.Locate, frame.Position}); c != (control{}) {
		dst = protocol.Encode(dst, new(c))
		dst[start+8] = flagControl
	} else {
		dst = protocol.Encode(dst, &protocol.Packet{Messages: envelopes})
	}
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-headerSize))
	binary.BigEndian.PutUint32(dst[start+4:], uint32(frame.Idle))
	binary.BigEndian.PutUint64(dst[start+9:], uint64(frame.Sleep))
	if frame.Done {
		dst[start+8] |= flagDone
	}
	return dst
}

// Read reads one frame whose body is at most limit bytes. It returns io.EOF only between frames.
func Read(r io.Reader, limit int) (*Frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if size > int64(limit) {
		return nil, fmt.Errorf("a frame of %d bytes exceeds the bound of %d", size, limit)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	if header[8]&flagControl != 0 {
		var c control
		err := protocol.Decode(body, &c)
		return &Frame{Setup: c.Setup, Ready: c.Ready, Job: c.Job, Locate: c.Locate, Position: c.Position}, err
	}
	var packet protocol.Packet
	if err := protocol.Decode(body, &packet); err != nil {
		return nil, err
	}
	frame := &Frame{
		Idle: int(binary.BigEndian.Uint32(header[4:])), Sleep: time.Duration(binary.BigEndian.Uint64(header[9:])), Done: header[8]&flagDone != 0,
		Messages: slices.Grow([]message.Message(nil), len(packet.Messages)),
	}
	for i := range packet.Messages {
		m := message.Open(&packet.Messages[i])
		if m == nil {
			return nil, errors.New("a message of unknown kind")
		}
		frame.Messages = append(frame.Messages, m)
	}
	return frame, nil
}
