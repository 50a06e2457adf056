package protocol

import (
	"strings"
	"time"
)

// NodeStatus is a node's answer to [ActionStatus].
type NodeStatus struct {
	ID      string `msgpack:"id"`
	Name    string `msgpack:"name"`
	Version string `msgpack:"version"`
	Engine  string `msgpack:"engine"`
	// Sandbox is "on", "off", or what is missing.
	Sandbox  string        `msgpack:"sandbox"`
	Uptime   time.Duration `msgpack:"uptime"`
	Draining bool          `msgpack:"draining"`
	// Unready says why the node cannot be given jobs, and is empty if it can.
	Unready string `msgpack:"unready,omitempty"`
	// Packages lists what programs can import, with spaces between: "@scope/name@1.0.0 lodash@4.17.21".
	// A version may be empty. It is text so that a status stays comparable.
	Packages string `msgpack:"packages,omitempty"`

	// Limits are those of a request that sets none, and MaxCalls bounds a job's calls. An older node leaves both zero.
	Limits   Limits `msgpack:"limits,omitempty"`
	MaxCalls int    `msgpack:"maxCalls,omitempty"`

	Slots       int `msgpack:"slots"`
	Busy        int `msgpack:"busy"`
	QueueLimit  int `msgpack:"queueLimit"`
	Queued      int `msgpack:"queued"`
	RetainLimit int `msgpack:"retainLimit"`
	Retained    int `msgpack:"retained"`
	// RetainedMemory is the bytes that retained executions, sessions included, are charged.
	RetainedMemory      int64 `msgpack:"retainedMemory,omitempty"`
	RetainedMemoryLimit int64 `msgpack:"retainedMemoryLimit,omitempty"`
	// Children counts live child processes: running, retained and spare.
	Children int `msgpack:"children"`
}

// PackageVersions maps the name of each of the node's packages to its version.
func (s NodeStatus) PackageVersions() map[string]string {
	versions := map[string]string{}
	for entry := range strings.FieldsSeq(s.Packages) {
		if at := strings.LastIndexByte(entry, '@'); at > 0 {
			versions[entry[:at]] = entry[at+1:]
		}
	}
	return versions
}

// JobStatus describes a run or an invocation that a node holds. It has no code and no values.
type JobStatus struct {
	RunID  string `msgpack:"runId"`
	Action Action `msgpack:"action"`
	// Node is the node's name.
	Node   string `msgpack:"node"`
	NodeID string `msgpack:"nodeId"`
	// Identity is what the authorize hook made of the job's credential.
	Identity string `msgpack:"identity,omitempty"`
	// Queued says that the job has not started.
	Queued bool `msgpack:"queued,omitempty"`
	// Age counts from the job's arrival at the node.
	Age time.Duration `msgpack:"age"`
	// CPU is the processor time that the job has used, and Memory the bytes by which
	// its child has grown. Both are zero where the system does not tell.
	CPU    time.Duration `msgpack:"cpu,omitempty"`
	Memory int64         `msgpack:"memory,omitempty"`
	// WaitingFor names up to 16 tools that have a call in flight, as "provider.tool" or "fetch".
	// A name that the request did not declare is the program's own text, and shows as "?".
	WaitingFor []string `msgpack:"waitingFor,omitempty"`
}
