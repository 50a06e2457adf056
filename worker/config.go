package worker

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/paddock/paddock/protocol"
)

// None turns off a setting whose zero value means its default.
const None = -1

// Config configures a node. The zero value works.
type Config struct {
	// Prefix starts every subject. Default: "paddock".
	Prefix string
	// Name labels the node in status pages and logs. Default: the host name.
	Name string

	// Slots is how many jobs run at once. Default: 8 per core, or fewer if their
	// worst case would not fit in memory. A job that asks for more than the default
	// memory takes more slots in proportion.
	Slots int
	// Queue is how many jobs may wait for a slot, or [None]. Default: 4 per slot.
	Queue int
	// QueueWait is how long a job may wait for a slot. Default: 10 s.
	QueueWait time.Duration

	// Limits apply to a request that sets none. Defaults: 30 s, 5 min, 128 MiB.
	Limits protocol.Limits
	// MaxLimits is the most that a request may ask for. Defaults: 5 min, 1 h, 1 GiB,
	// or Limits where that is more.
	MaxLimits protocol.Limits
	// MaxMessage bounds one request, result, call or answer, in bytes, up to 256 MiB. Default: 32 MiB.
	// For a caller that is too old for fragments the default is 4 MiB, and the NATS server's max_payload lowers it.
	MaxMessage int
	// MaxTransit bounds the memory for values of over 64 KiB that are on their way through the node, in
	// bytes. More wait their turn. It is at least 2 × MaxMessage. Default: 4 × MaxMessage, and at least 64 MiB.
	MaxTransit int
	// MaxResponse bounds a result, in bytes. Default: one message.
	MaxResponse int
	// MaxConsole bounds a job's console output, in bytes. Default: 256 KiB.
	MaxConsole int
	// MaxCalls bounds a job's tool calls and fetches. Default: 10,000.
	MaxCalls int
	// MaxInFlight is how many of a job's calls are performed at once; the rest wait. Default: 64.
	MaxInFlight int

	// MaxRetained is how many executions may be retained, sessions included, or [None].
	// Default: 2,048, or fewer if the process may not open the files for them.
	MaxRetained int
	// RetainedMemory bounds what they hold together, in bytes. An idle one is charged what it
	// holds, and one that runs its worst case. Default: the worst case of as many jobs as there are
	// slots, or of MaxRetained if that is set, as far as the machine has the memory.
	RetainedMemory int64
	// RetainIdle is how long a retained execution lives unused. Default: 5 min, and 30 min for a session.
	RetainIdle time.Duration
	// MaxHandles bounds the handles of one execution. Default: 10,000.
	MaxHandles int

	// Packages names a folder with a package.json and its node_modules. Programs can import its
	// dependencies, which are read once, by [Start]. One that cannot be loaded is a warning. Default: none.
	Packages string

	// RunsPerChild is the most jobs that a child process may run. It has no effect,
	// since a fork costs no more than a fresh isolate, and so every child runs one.
	RunsPerChild int
	// ForksPerTemplate is how many children are forked from one template, whose address
	// layout they share. With 1 they share nothing, and each costs a cold start. Default: 10,000.
	ForksPerTemplate int
	// Spares is how many children are kept forked ahead of time, or [None].
	// Default: 2 per core, and no more than slots.
	Spares int
	// ChildPath is the program that templates and helpers run: any binary that imports this
	// package at the same version. Default: the running binary.
	ChildPath string
	// SandboxOff runs children without the seccomp filter. Without it, a Linux
	// node refuses to start where the filter cannot be installed.
	SandboxOff bool

	// Egress limits native fetches. The zero value sets no limit.
	Egress Egress
	// Authorize vets every request. Nil accepts all.
	Authorize Authorizer

	// Logger receives no code, values, credentials or execution ids. Default: slog.Default().
	Logger *slog.Logger
	// TracerProvider and MeterProvider default to OpenTelemetry's global ones.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// Authorizer turns a request's credential into an identity, or refuses it with
// an error whose text the caller sees. The identity is recorded on the request's
// span, is shown with its job, and scopes nothing. [ActionFromContext] says what is
// asked. It is called concurrently, and ctx ends after 3 s.
type Authorizer func(ctx context.Context, credential string) (identity string, err error)

// Egress is the operator's policy for native fetches, checked on the address
// dialled at every hop. With neither PublicOnly nor Allow, all is allowed; with
// both, whatever either allows.
type Egress struct {
	// Off refuses requests that ask for native fetch.
	Off bool
	// PublicOnly allows globally routable addresses.
	PublicOnly bool
	// Allow lists destinations: host names, "*.example.com", addresses and CIDR
	// ranges, each with an optional port.
	Allow []string
}
