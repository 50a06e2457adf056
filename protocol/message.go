package protocol

// Packet is one NATS message of a job after the [Request]: numbered
// messages, a step of a large value's transfer, a notice, or none of these, which is a heartbeat.
type Packet struct {
	// Seq numbers the packets that carry Messages, from 1, in each direction.
	Seq uint64 `msgpack:"seq,omitempty"`
	// Ack is the highest Seq up to which the sender has received everything.
	Ack      uint64    `msgpack:"ack,omitempty"`
	Messages []Message `msgpack:"messages,omitempty"`

	// Want asks for part of a large value. Fragment answers that, with the bytes in Data.
	Want     *Range `msgpack:"want,omitempty"`
	Fragment *Range `msgpack:"fragment,omitempty"`
	Data     []byte `msgpack:"data,omitempty"`

	Notice Notice `msgpack:"notice,omitempty"`
	// Fault comes with [NoticeFull] and [NoticeRefused].
	Fault *Fault `msgpack:"fault,omitempty"`
	// Status comes with the [NoticeDone] that answers [ActionStatus].
	Status *NodeStatus `msgpack:"status,omitempty"`
	// Jobs comes with the [NoticeDone] that answers [ActionJobs] or [ActionCancel].
	Jobs []JobStatus `msgpack:"jobs,omitempty"`
}

// Range is part of a value that a message announced with its ValueSize.
type Range struct {
	// Value numbers the announced values, from 1, in each direction.
	Value int `msgpack:"value"`
	// Serial pairs a want with its fragment.
	Serial int `msgpack:"serial"`
	Offset int `msgpack:"offset,omitempty"`
	Size   int `msgpack:"size,omitempty"`
}

// Notice is an unnumbered message about an attempt. A lost one is repeated by
// whatever caused it happening again.
type Notice string

// The notices.
const (
	// NoticeQueued says that the job waits for a slot. Heartbeats follow.
	NoticeQueued Notice = "queued"
	// NoticeFull says that this node will not run the job, though another may.
	NoticeFull Notice = "full"
	// NoticeRefused says that the job cannot start or go on, and offering it again is no use.
	NoticeRefused Notice = "refused"
	// NoticeDone answers a request that starts no job.
	NoticeDone Notice = "done"
	// NoticeClose tells a node that the caller wants nothing more from an attempt.
	NoticeClose Notice = "close"
)

// Kind says which fields of a [Message] are set. A receiver ignores kinds that it does not know.
type Kind string

// From node to caller.
const (
	// KindStarted is the first message: MaxMessage, MaxFragmented, Trace if the node traces, MaxInFlight in a durable run, and ExecutionID in a session.
	KindStarted Kind = "started"
	// KindCall is a tool call: ID, Provider, Tool, and the input in Value if there is one.
	KindCall Kind = "call"
	// KindFetch is one HTTP request: ID, HTTP, and the body in Value.
	KindFetch Kind = "fetch"
	// KindAbort withdraws the fetch ID. It is still answered.
	KindAbort Kind = "abort"
	// KindRecord is a call log entry for what the caller did not perform itself:
	// Provider, Tool, a clipped Value, Status, HTTPStatus, Elapsed, and any error in Text.
	KindRecord Kind = "record"
	// KindPending says that the node is sending the native fetch ID: Provider, Tool and a clipped
	// Value. The record with that ID completes it, and may have the code of its Error.
	KindPending Kind = "pending"
	// KindLog is console output: Level and Text.
	KindLog Kind = "log"
	// KindIdle says, with Idle, that a durable run's program can do nothing until its next answer.
	KindIdle Kind = "idle"
	// KindResult is the last message: Value with any ExecutionID and Handles, or
	// Fault with the ID of the call whose error the program did not catch, if any, and the ExecutionID of a session that lives on.
	KindResult Kind = "result"
)

// From caller to node.
const (
	// KindAnswer settles the call or fetch ID: Error, or Value with Binary or HTTP.
	// In a durable run it has a Clock, and one without an ID only moves the program's clocks.
	KindAnswer Kind = "answer"
	// KindCancel asks the node to stop the job and send its result. A Fault of [Paused] says why.
	KindCancel Kind = "cancel"
)

// In both directions.
const (
	// KindConfirm asks whether the caller is bound to this attempt. From the caller, it says yes.
	KindConfirm Kind = "confirm"
	// KindRequest asks for what an [ActionLarge] left out. From the caller, its Value is the encoded [Program], or an invocation's Args.
	KindRequest Kind = "request"
	// KindBatch has an encoded [Packet] as its announced Value, whose Messages stand in its place.
	KindBatch Kind = "batch"
	// KindTaken says that the announced value numbered ID has been received and used, so later messages may follow.
	KindTaken Kind = "taken"
	// KindWithdrawn takes back the message whose value is being transferred.
	KindWithdrawn Kind = "withdrawn"
)

// CallStatus is what became of a tool call or fetch.
type CallStatus string

// The call statuses.
const (
	// CallOK means that the handler succeeded, or that a fetch got a response of any
	// status. That stands even if the program was then given an error, such as for too large a result.
	CallOK CallStatus = "ok"
	// CallFailed means that the handler ran and failed.
	CallFailed CallStatus = "error"
	// CallRefused means that the call was turned down before its handler ran.
	CallRefused CallStatus = "refused"
	// CallNotStarted means that the run ended while the call waited its turn.
	CallNotStarted CallStatus = "not_started"
	// CallUnknown means that the call was cancelled midway, or that its request left
	// and no answer came. It may have taken effect.
	CallUnknown CallStatus = "unknown"
)

// Message is the wire's envelope for one event of a running job. See [Kind] for which fields go together.
type Message struct {
	Kind Kind `msgpack:"kind"`
	ID   int  `msgpack:"id,omitempty"`

	Provider string `msgpack:"provider,omitempty"`
	Tool     string `msgpack:"tool,omitempty"`
	// Value is JSON text, which nodes never decode, or raw bytes with Binary or HTTP.
	Value []byte `msgpack:"value,omitempty"`
	// ValueSize announces a Value that is left out, for the receiver to fetch in fragments.
	ValueSize int        `msgpack:"valueSize,omitempty"`
	Binary    bool       `msgpack:"binary,omitempty"`
	HTTP      *HTTP      `msgpack:"http,omitempty"`
	Error     *CallError `msgpack:"error,omitempty"`

	Status     CallStatus `msgpack:"status,omitempty"`
	HTTPStatus int        `msgpack:"httpStatus,omitempty"`
	// Elapsed is in nanoseconds.
	Elapsed int64 `msgpack:"elapsed,omitempty"`

	Level string `msgpack:"level,omitempty"`
	Text  string `msgpack:"text,omitempty"`

	// MaxMessage and MaxFragmented are as in [Request], and the lower of both ends'.
	MaxMessage    int `msgpack:"maxMessage,omitempty"`
	MaxFragmented int `msgpack:"maxFragmented,omitempty"`
	// Trace is the W3C traceparent of the node's span.
	Trace string `msgpack:"trace,omitempty"`

	// MaxInFlight is how many calls the caller is to perform at a time.
	MaxInFlight int    `msgpack:"maxInFlight,omitempty"`
	Clock       *Clock `msgpack:"clock,omitempty"`
	Idle        *Idle  `msgpack:"idle,omitempty"`

	Fault       *Fault `msgpack:"fault,omitempty"`
	ExecutionID string `msgpack:"executionId,omitempty"`
	// Handles maps JSON Pointers into Value to handle ids.
	Handles map[string]int `msgpack:"handles,omitempty"`
}

// Clock moves a durable run's clocks before an answer. All fields are microseconds.
type Clock struct {
	// Time counts from 1970, and is what the program's clocks show next.
	Time int64 `msgpack:"time"`
	// Since the previous answer, the program was Busy and then Waited. Timers count
	// both, except that one which the program set while it was busy counts only the wait.
	Busy   int64 `msgpack:"busy,omitempty"`
	Waited int64 `msgpack:"waited,omitempty"`
}

// Idle is the state of a durable run's program that waits.
type Idle struct {
	// Answers is how many the program has taken.
	Answers int `msgpack:"answers,omitempty"`
	// Sleep is the microseconds until its next timer is due, or zero if it has none.
	Sleep int64 `msgpack:"sleep,omitempty"`
	// Returned says that it has its result and open calls. An answer without an ID gives those up.
	Returned bool `msgpack:"returned,omitempty"`
}

// HTTP is the head of one request (Method, URL) or response (Status, StatusText).
// Redirects are not followed: the guest sends each hop as a fetch of its own.
type HTTP struct {
	Method     string `msgpack:"method,omitempty" json:"method,omitempty"`
	URL        string `msgpack:"url,omitempty" json:"url,omitempty"`
	Status     int    `msgpack:"status,omitempty" json:"status,omitempty"`
	StatusText string `msgpack:"statusText,omitempty" json:"statusText,omitempty"`
	// Headers alternates names and values.
	Headers []string `msgpack:"headers,omitempty" json:"headers,omitempty"`
}

// Size is what counts against the message bound: every part whose length a
// program or a tool chooses. The encoded message is at most 256 bytes longer.
func (m *Message) Size() int {
	// An entry of a list or map also costs its msgpack header and, for a handle, its id.
	const perEntry = 16
	n := len(m.Provider) + len(m.Tool) + len(m.Value) + len(m.Level) + len(m.Text) + len(m.Trace) + len(m.ExecutionID)
	if h := m.HTTP; h != nil {
		n += len(h.Method) + len(h.URL) + len(h.StatusText)
		for _, s := range h.Headers {
			n += len(s) + perEntry
		}
	}
	if e := m.Error; e != nil {
		n += len(e.Message) + len(e.Code) + len(e.Data)
	}
	if f := m.Fault; f != nil {
		n += len(f.Name) + len(f.Message) + len(f.Module) + len(f.Stack) + len(f.Operator)
	}
	for pointer := range m.Handles {
		n += len(pointer) + perEntry
	}
	return n
}
