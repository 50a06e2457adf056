package protocol

import (
	"time"

	"github.com/paddock/paddock/internal/format"
)

// Limits are a job's own time and memory. In a request, a zero field takes the
// node's default. Durations cross the wire as nanoseconds.
type Limits struct {
	// Timeout bounds the run clock, which stops while the program only waits for the caller.
	Timeout time.Duration `msgpack:"timeout,omitempty"`
	// WallTimeout bounds the wall clock, which never stops.
	WallTimeout time.Duration `msgpack:"wallTimeout,omitempty"`
	// Memory bounds the program's memory, in bytes.
	Memory int64 `msgpack:"memory,omitempty"`
}

const (
	// DefaultMaxMessage bounds one request, result, call or answer between peers of which
	// one knows no fragments. Otherwise the bound is the node's, 32 MiB by default.
	DefaultMaxMessage = 4 << 20
	// Overhead is the space that a NATS message needs beyond the message bound,
	// for the envelope and headers.
	Overhead = 8 << 10
)

// MessageBound is the largest message that fits both a configured bound and a
// NATS server's max_payload. A max_payload of zero means not known yet.
func MessageBound(configured int, maxPayload int64) int {
	if maxPayload <= 0 {
		return configured
	}
	return min(configured, int(max(maxPayload-Overhead, maxPayload/4)))
}

// TooLarge returns the fault for something of size bytes that exceeds the message bound.
func TooLarge(what string, size, bound int) *Fault {
	return PayloadTooLarge.Faultf("%s is %s, over the limit of %s for one message; send less at a time",
		what, format.Size(int64(size)), format.Size(int64(bound))).
		WithOperator("raise --max-message (and, with a node or caller of an older release, NATS's max_payload)")
}
