package message

import (
	"regexp"

	"github.com/paddock/paddock/protocol"
)

var rewritten = regexp.MustCompile(`^_R_(\.[\w-]{1,32}){1,4}$`)

// IsRewritten reports whether a reply subject is one that NATS has made for a service import, and is safe to publish to.
func IsRewritten(reply string) bool { return rewritten.MatchString(reply) }

// Rewritten is the fault for a job whose packets cross a service import, which lets only one answer through.
func Rewritten() *protocol.Fault {
	return protocol.InvalidRequest.Faultf("NATS rewrote a reply subject, so the caller and the node are in accounts joined by a service import; nothing ran").
		WithOperator("Paddock needs stream imports in both directions, as in deploy/accounts.conf")
}
