package protocol

// Action is what a [Request] asks for.
type Action string

// The actions. [Subjects] says where each is published.
const (
	ActionRun     Action = "run"
	ActionInvoke  Action = "invoke"
	ActionRelease Action = "release"
	ActionStatus  Action = "status"
	ActionJobs    Action = "jobs"
	ActionCancel  Action = "cancel"
	// ActionExtended is [ActionRun] for a request that is durable, is in a session or has an input. It has a name of its
	// own so that a node too old for those refuses it, rather than ignore them. A node's hooks, logs and metrics see [ActionRun].
	ActionExtended Action = "extended"
	// ActionLarge is a run of any kind or an invocation whose code, modules, providers, input and arguments are left out, until
	// the node that starts it asks for them. A node that is too old for that refuses it. Hooks, logs and metrics see the real action.
	ActionLarge Action = "large"
)

// Outbound is who performs a program's fetches.
type Outbound string

// The outbound modes. The empty string means disabled.
const (
	OutboundDisabled Outbound = "disabled"
	OutboundCaller   Outbound = "caller"
	OutboundNative   Outbound = "native"
)

// Request is what a caller asks of a node. Its reply subject identifies the job, so a node
// that receives it twice starts it once.
type Request struct {
	Action Action `msgpack:"action"`
	// Credential is for the node's authorize hook.
	Credential string `msgpack:"credential,omitempty"`
	// RunID is the public name of a run or an invocation, or of the one that [ActionCancel] stops.
	// It has up to 64 letters, digits, - and _. A node names a job that has none.
	RunID string `msgpack:"runId,omitempty"`
	// MaxMessage is the largest message that the caller can take in one packet. Zero means the node's bound.
	MaxMessage int `msgpack:"maxMessage,omitempty"`
	// MaxFragmented is the largest that it can take in fragments. Zero means that it knows no fragments.
	MaxFragmented int `msgpack:"maxFragmented,omitempty"`
	// Size is the length of what an [ActionLarge] leaves out.
	Size   int    `msgpack:"size,omitempty"`
	Limits Limits `msgpack:"limits"`

	// Program is set for [ActionRun], and Durable too for a durable run.
	Program *Program `msgpack:"program,omitempty"`
	Durable *Durable `msgpack:"durable,omitempty"`

	// ExecutionID is set for [ActionInvoke], [ActionRelease] and a session's further programs. It is a bearer secret.
	ExecutionID string `msgpack:"executionId,omitempty"`
	// Handle and Args, a JSON array, are set for [ActionInvoke].
	Handle int    `msgpack:"handle,omitempty"`
	Args   []byte `msgpack:"args,omitempty"`
}

// Program is the code to run and what it can reach.
type Program struct {
	Code      string            `msgpack:"code"`
	Modules   map[string]string `msgpack:"modules,omitempty"`
	Providers []Provider        `msgpack:"providers,omitempty"`
	Outbound  Outbound          `msgpack:"outbound,omitempty"`
	// Retain turns functions in the result into handles.
	Retain bool `msgpack:"retain,omitempty"`
	// Input is JSON text for the global input, or empty.
	Input []byte `msgpack:"input,omitempty"`
	// Session keeps the program's variables for the next: in the session that the request names, or else in a new one.
	Session bool `msgpack:"session,omitempty"`
}

// Durable is where a durable run's clocks and randomness start, on every attempt at it.
type Durable struct {
	// Seed is 32 secret bytes.
	Seed []byte `msgpack:"seed"`
	// Origin is when the program started, in microseconds since 1970.
	Origin int64 `msgpack:"origin"`
}

// Provider tells the guest which global to define and which tools to list on
// it. It grants nothing: every call reaches the caller, which decides.
type Provider struct {
	Name  string   `msgpack:"name"`
	Tools []string `msgpack:"tools,omitempty"`
}
