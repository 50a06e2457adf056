package protocol

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/paddock/paddock/internal/format"
)

const (
	// DefaultPrefix starts every subject unless another is configured.
	DefaultPrefix = "paddock"
	// QueueGroup is the group that nodes join on [Subjects.Run] and [Subjects.Idle].
	QueueGroup = "workers"

	version = "v1"
	// maxPart bounds a prefix and an inbox name. A subject of some 4,000 bytes
	// makes a NATS server close the connection that publishes to it.
	maxPart    = 64
	maxSubject = 256
)

// Subjects names the NATS subjects of one fleet.
type Subjects struct{ root string }

// NewSubjects checks a prefix. Empty means [DefaultPrefix].
func NewSubjects(prefix string) (Subjects, error) {
	if prefix == "" {
		prefix = DefaultPrefix
	}
	if len(prefix) > maxPart || !validTokens(prefix) {
		return Subjects{}, fmt.Errorf("prefix %q cannot start a subject: use up to %d letters, digits, - and _, in parts joined by dots",
			format.Clip(prefix, 2*maxPart), maxPart)
	}
	return Subjects{prefix + "." + version + "."}, nil
}

// Run is where every node listens for programs.
func (s Subjects) Run() string { return s.root + "run" }

// Idle is where nodes with a free slot also listen.
func (s Subjects) Idle() string { return s.root + "idle" }

// Status is where every node answers [ActionStatus], [ActionJobs] and [ActionCancel].
func (s Subjects) Status() string { return s.root + "status" }

// Execution is where the node that holds an execution listens. It is a hash, so
// that an observer of subjects does not learn the id.
func (s Subjects) Execution(id string) string {
	sum := sha256.Sum256([]byte(id))
	return s.root + "exec." + hex.EncodeToString(sum[:16])
}

// Journals is the stem of the subjects under which JetStream keeps durable runs, ending in a dot.
func (s Subjects) Journals() string { return s.root + "runs." }

// NewInbox returns a fresh stem for a client's reply subjects, ending in a dot.
// NATS permissions can confine a caller to its own name.
func (s Subjects) NewInbox(name string) (string, error) {
	if len(name) > maxPart || !validTokens(name) || strings.Contains(name, ".") {
		return "", fmt.Errorf("inbox name %q cannot be part of a subject: use 1 to %d letters, digits, - and _", format.Clip(name, 2*maxPart), maxPart)
	}
	return s.root + "inbox." + name + "." + rand.Text() + ".", nil
}

// Attempts is the stem of a node's attempt subjects, ending in a dot.
func (s Subjects) Attempts(nodeID string) string { return s.root + "node." + nodeID + "." }

// IsInbox reports whether a node may publish to a reply subject that a peer supplied.
func (s Subjects) IsInbox(subject string) bool { return s.under("inbox.", subject) }

// IsAttempt reports whether a client may publish to a reply subject that a peer supplied.
func (s Subjects) IsAttempt(subject string) bool { return s.under("node.", subject) }

func (s Subjects) under(branch, subject string) bool {
	rest, ok := strings.CutPrefix(subject, s.root)
	return ok && len(subject) <= maxSubject && strings.HasPrefix(rest, branch) && validTokens(rest)
}

func validTokens(subject string) bool {
	previous := byte('.')
	for _, c := range []byte(subject) {
		plain := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '-' || c == '_'
		if !plain && (c != '.' || previous == '.') {
			return false
		}
		previous = c
	}
	return previous != '.'
}
