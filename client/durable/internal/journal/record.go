// Package journal is a durable run's stored history: its records, their format in a
// store, and the state that they add up to.
//
// Every later release must read what this one writes. docs/durable.md describes the
// format, and the fixtures of package durable hold it still.
package journal

import (
	"time"

	"github.com/paddock/paddock/protocol"
)

// Format is the version that this release writes, and the newest that it reads.
const Format = 1

// Commit is records that are stored together, or not at all. One with none renews a lease.
type Commit struct {
	// Number counts a journal's commits from 1, so that a missing one is noticed.
	Number  int       `json:"n"`
	Time    time.Time `json:"time"`
	Records []Record  `json:"records,omitempty"`
}

// Record is one event. Exactly one field is set. A call is named by the id that the
// program's runtime gave it. Durations are nanoseconds, except in a [Clock].
type Record struct {
	Run   *Run   `json:"run,omitempty"`
	Lease *Lease `json:"lease,omitempty"`
	Call  *Call  `json:"call,omitempty"`
	// Ask and Doubt make a call wait: for approval, or because its outcome is unknown.
	Ask      int       `json:"ask,omitempty"`
	Doubt    int       `json:"doubt,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
	// Start says that a call's handler may run from now on. Unstart takes that back, for one that never did.
	Start   int      `json:"start,omitempty"`
	Unstart int      `json:"unstart,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
	Log     *Log     `json:"log,omitempty"`
	// Warning is a log line that a tool's handler added, and so one that no replay repeats.
	Warning string `json:"warning,omitempty"`
	// Torn says that an unfinished commit came before this one. Checked says that every call
	// which that commit might have started has been put in doubt.
	Torn    bool     `json:"torn,omitempty"`
	Checked bool     `json:"checked,omitempty"`
	Release *Release `json:"release,omitempty"`
}

// Run is a journal's first record.
type Run struct {
	RunID   string            `json:"runId"`
	ID      string            `json:"id"`
	Seed    []byte            `json:"seed"`
	Code    string            `json:"code"`
	Modules map[string]string `json:"modules,omitempty"`
	// Input is JSON text.
	Input     string            `json:"input,omitempty"`
	Providers []Provider        `json:"providers,omitempty"`
	Outbound  protocol.Outbound `json:"outbound,omitempty"`
	// Retention is how long the run is kept once it has finished, and MaxWait how long it may wait. Zero is for ever.
	Retention time.Duration `json:"retention,omitempty"`
	MaxWait   time.Duration `json:"maxWait,omitempty"`
}

// Provider is a global as the program first saw it.
type Provider struct {
	Name  string   `json:"name"`
	Tools []string `json:"tools,omitempty"`
}

// Lease gives the run to one process, until it releases it or commits nothing for Duration.
type Lease struct {
	// Owner is random, so that no two processes write the same commit.
	Owner    string        `json:"owner"`
	Duration time.Duration `json:"duration"`
	Limits   Limits        `json:"limits"`
	// Origin, if set, is when the program starts, in microseconds since 1970.
	Origin int64 `json:"origin,omitempty"`
	// Ask adds patterns of calls that need approval, and Policy says that a function decides that too.
	Ask    []string `json:"ask,omitempty"`
	Policy bool     `json:"policy,omitempty"`
}

// Limits are a [protocol.Limits].
type Limits struct {
	Timeout     time.Duration `json:"timeout,omitempty"`
	WallTimeout time.Duration `json:"wallTimeout,omitempty"`
	Memory      int64         `json:"memory,omitempty"`
}

// Call is a call that the program made. One without a Provider asks for a random value to be recorded.
type Call struct {
	// ID is zero, and Unsent is the status, for a call that the runtime itself turned down.
	ID       int                 `json:"id,omitempty"`
	Unsent   protocol.CallStatus `json:"unsent,omitempty"`
	Provider string              `json:"provider,omitempty"`
	Tool     string              `json:"tool,omitempty"`
	// Input is JSON text. For a fetch it is an [HTTP].
	Input string `json:"input,omitempty"`
	// Repeatable says that the tool is read-only or idempotent.
	Repeatable bool `json:"repeatable,omitempty"`
}

// The verdicts of a [Decision].
const (
	Approve = "approve"
	Deny    = "deny"
	Succeed = "value"
	Fail    = "error"
	Again   = "again"
)

// Decision ends a call's wait.
type Decision struct {
	Call    int       `json:"call"`
	Verdict string    `json:"verdict"`
	By      string    `json:"by"`
	Time    time.Time `json:"time"`
	Reason  string    `json:"reason,omitempty"`
	// Value is JSON text.
	Value string `json:"value,omitempty"`
}

// Outcome enters the program, in the journal's order. One without a Call only moves the clocks, for a timer.
type Outcome struct {
	Call  int   `json:"call,omitempty"`
	Clock Clock `json:"clock"`

	Status     protocol.CallStatus `json:"status,omitempty"`
	HTTPStatus int                 `json:"httpStatus,omitempty"`
	Took       time.Duration       `json:"took,omitempty"`

	// The program is given Error, or else HTTP, or else Bytes if Binary, or else the text JSON.
	Error  *Error `json:"error,omitempty"`
	HTTP   *HTTP  `json:"http,omitempty"`
	Binary bool   `json:"binary,omitempty"`
	Bytes  []byte `json:"bytes,omitempty"`
	JSON   string `json:"json,omitempty"`
}

// Clock is a [protocol.Clock].
type Clock struct {
	Time   int64 `json:"time"`
	Busy   int64 `json:"busy,omitempty"`
	Waited int64 `json:"waited,omitempty"`
}

// Error is a [protocol.CallError].
type Error struct {
	Message  string `json:"message"`
	Code     string `json:"code,omitempty"`
	Data     string `json:"data,omitempty"`
	TooLarge bool   `json:"tooLarge,omitempty"`
}

// HTTP is a request or a response, in a form that a person can read.
type HTTP struct {
	Method     string   `json:"method,omitempty"`
	URL        string   `json:"url,omitempty"`
	Status     int      `json:"status,omitempty"`
	StatusText string   `json:"statusText,omitempty"`
	Headers    []string `json:"headers,omitempty"`
	// A body is in Body if it is UTF-8.
	Body       string `json:"body,omitempty"`
	BodyBase64 []byte `json:"bodyBase64,omitempty"`
}

// Log is the output of one console call.
type Log struct {
	Level string `json:"level"`
	Text  string `json:"text"`
}

// The states in which a [Release] leaves a run.
const (
	Waiting     = "waiting"
	Interrupted = "interrupted"
	Blocked     = "blocked"
	Succeeded   = "succeeded"
	Failed      = "failed"
)

// Release ends a lease.
type Release struct {
	State string `json:"state"`
	// Idle says that the program had made every call that the outcomes so far lead to.
	Idle bool `json:"idle,omitempty"`
	// Value is the result, as JSON text.
	Value string `json:"value,omitempty"`
	Fault *Fault `json:"fault,omitempty"`
}

// Fault is a [protocol.Fault].
type Fault struct {
	Code     protocol.Code `json:"code"`
	Name     string        `json:"name,omitempty"`
	Message  string        `json:"message"`
	Module   string        `json:"module,omitempty"`
	Line     int           `json:"line,omitempty"`
	Column   int           `json:"column,omitempty"`
	Stack    string        `json:"stack,omitempty"`
	Call     int           `json:"call,omitempty"`
	ToolCode string        `json:"toolCode,omitempty"`
	Operator string        `json:"operator,omitempty"`
}
