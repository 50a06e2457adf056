package durable

import (
	"context"

	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Store keeps journals: byte strings that only grow, each under a run's id. Several
// processes may use one at the same time. Package storetest checks an implementation.
//
// A version is the store's own name for how far a journal has come. It is never that of an
// earlier journal with the same id, unless both start with the same 256 bytes.
// An id has up to 128 letters, digits, - and _.
type Store interface {
	// Read returns what follows the version after, or everything if that is empty, and the version at
	// the end. It sees every append that has succeeded. A journal that does not exist has no data, and a version
	// that Append accepts. If after is of a journal that has been deleted, Read may return [ErrConflict].
	Read(ctx context.Context, id, after string) (data []byte, version string, err error)
	// Append adds data if the journal is still at version, and otherwise returns [ErrConflict]. It returns
	// the new version once the data would outlive a power cut. After any error, the start of the data, or all
	// of it, may have been added. Data may be as large as several messages.
	Append(ctx context.Context, id, version string, data []byte) (string, error)
	// Delete removes a journal if it is still at version, and otherwise returns [ErrConflict].
	Delete(ctx context.Context, id, version string) error
	// List returns every journal's id, with a number that rises as the journal grows.
	List(ctx context.Context) (map[string]int64, error)
}

// ErrConflict is a [Store]'s error for a journal that is no longer at the version that was given.
var ErrConflict = journal.ErrConflict

const maxID = 128

// checkID keeps an id fit to be a file's name and a token of a NATS subject.
func checkID(id string) *protocol.Fault {
	valid := id != "" && len(id) <= maxID
	for _, c := range []byte(id) {
		valid = valid && (c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '-' || c == '_')
	}
	if !valid {
		return protocol.InvalidRequest.Faultf("%q cannot be the id of a durable run; use 1 to %d letters, digits, - and _", format.Clip(id, 2*maxID), maxID)
	}
	return nil
}
