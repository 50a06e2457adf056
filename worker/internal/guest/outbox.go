package guest

import (
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
)

const (
	// frameTarget is where a frame is full. With protocol.MaxBatch envelopes it stays within pipe.Slack.
	frameTarget = 128 << 10
	// callBatch lets the caller start on a large fan-out while the program is still making it.
	callBatch = 32
)

// outbox gathers what a turn of the event loop produces into few writes, and
// holds back calls beyond the node's credit.
type outbox struct {
	conn Conn
	// err is the first failure to write.
	err error

	posted      []message.Message
	postedBytes int

	// open has every unanswered call, including those held.
	open       map[int]openCall
	held       []message.Call
	creditUsed int

	unsentResult *message.Result
}

type openCall struct {
	isTool bool
	// size is zero until the call is sent.
	size int
}

// queueCall holds a call until the end of the turn, or until a batch has gathered.
func (o *outbox) queueCall(m message.Call) {
	o.open[m.ID] = openCall{isTool: m.HTTP == nil}
	o.held = append(o.held, m)
	if len(o.held) == callBatch {
		o.flush(pipe.Frame{})
	}
}

func (o *outbox) closeCall(id int) (openCall, bool) {
	call, ok := o.open[id]
	delete(o.open, id)
	o.creditUsed -= call.size
	return call, ok
}

// post adds a message to the next frame.
func (o *outbox) post(m message.Message) {
	size := new(m.Envelope()).Size()
	if len(o.posted) == protocol.MaxBatch || len(o.posted) > 0 && o.postedBytes+size > frameTarget {
		o.writePosted(pipe.Frame{})
	}
	o.posted = append(o.posted, m)
	o.postedBytes += size
}

// flush sends the calls that the credit allows, in a frame that may also say that the program waits.
func (o *outbox) flush(last pipe.Frame) {
	for len(o.held) > 0 {
		m := o.held[0]
		size := m.Size()
		if o.creditUsed > 0 && o.creditUsed+size > pipe.Credit {
			break
		}
		o.creditUsed += size
		o.open[m.ID] = openCall{isTool: m.HTTP == nil, size: size}
		o.held[0], o.held = message.Call{}, o.held[1:]
		o.post(m)
	}
	o.postResult()
	if len(o.posted) > 0 || last.Idle > 0 {
		o.writePosted(last)
	}
}

// announceResult sends the result ahead of the end of the turn.
func (o *outbox) announceResult() {
	if o.unsentResult != nil {
		o.recordHeld()
		o.postResult()
		o.writePosted(pipe.Frame{})
	}
}

// finish sends the job's last frame.
func (o *outbox) finish() error {
	o.recordHeld()
	o.postResult()
	o.writePosted(pipe.Frame{Done: true})
	return o.err
}

func (o *outbox) recordHeld() {
	for i := range o.held {
		o.post(o.held[i].Record(protocol.CallNotStarted))
	}
	o.held = nil
}

func (o *outbox) postResult() {
	if o.unsentResult != nil {
		o.post(*o.unsentResult)
		o.unsentResult = nil
	}
}

func (o *outbox) writePosted(frame pipe.Frame) {
	frame.Messages = o.posted
	o.write(&frame)
	clear(o.posted)
	o.posted, o.postedBytes = o.posted[:0], 0
}

func (o *outbox) write(frame *pipe.Frame) {
	if o.err == nil {
		o.err = o.conn.Write(frame)
	}
}
