package journal

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/paddock/paddock/protocol"
)

// ErrConflict says that a journal is no longer at the version that was given.
var ErrConflict = errors.New("the journal has changed")

// Store is the part of a durable.Store that holds one journal's bytes.
type Store interface {
	Read(ctx context.Context, id, after string) (data []byte, version string, err error)
	Append(ctx context.Context, id, version string, data []byte) (string, error)
}

// Journal is a reader's and writer's place in one journal. It is not safe for concurrent use.
type Journal struct {
	store   Store
	id      string
	version string
	size    int64
	commits int
	// rest is what follows the last whole commit.
	rest []byte
}

// Open returns a place at the start of a journal, which need not exist.
func Open(store Store, id string) *Journal { return &Journal{store: store, id: id} }

// Version is the store's version of what has been read, even if that was damaged.
func (j *Journal) Version() string { return j.version }

// Size is the bytes that have been read and written.
func (j *Journal) Size() int64 { return j.size }

// Torn reports whether the journal ends in an unfinished commit.
func (j *Journal) Torn() bool { return len(j.rest) > 0 }

// Unfinished is the size of that commit so far.
func (j *Journal) Unfinished() int { return len(j.rest) }

// Read returns the commits that are new. After a fault, the Journal is of no further use.
func (j *Journal) Read(ctx context.Context) ([]Commit, *protocol.Fault) {
	data, version, err := j.store.Read(ctx, j.id, j.version)
	if err != nil {
		return nil, StoreFault("read", j.id, err)
	}
	return j.take(data, version)
}

func (j *Journal) take(data []byte, version string) ([]Commit, *protocol.Fault) {
	j.version, j.size = version, j.size+int64(len(data))
	if len(j.rest) > 0 {
		data = append(j.rest, data...)
	}
	commits, rest, err := parse(data, j.commits)
	if format, ok := errors.AsType[tooNew](err); ok {
		return nil, protocol.JournalTooNew.Faultf("the journal of run %s has format %d, and this release reads up to format %d", j.id, int(format), Format).
			WithOperator("upgrade Paddock")
	} else if err != nil {
		return nil, Corrupt(j.id, err)
	}
	j.commits, j.rest = j.commits+len(commits), bytes.Clone(rest)
	return commits, nil
}

// Append stores records as one commit, unless someone else has written first. It returns every commit that is
// new, in order, and the records were stored if the first of them is their own. A fault for a journal that was deleted wraps [ErrConflict].
func (j *Journal) Append(ctx context.Context, records []Record) (commits []Commit, stored bool, _ *protocol.Fault) {
	commit := Commit{Number: j.commits + 1, Time: time.Now().UTC(), Records: records}
	var data []byte
	if j.Torn() {
		data, commit.Records = []byte(tornMark), append([]Record{{Torn: true}}, records...)
	}
	data = appendLine(data, commit)
	version, err := j.store.Append(ctx, j.id, j.version, data)
	if err == nil {
		j.version, j.size, j.commits, j.rest = version, j.size+int64(len(data)), commit.Number, nil
		return []Commit{commit}, true, nil
	}
	var found []byte
	if errors.Is(err, ErrConflict) {
		if found, version, err = j.store.Read(ctx, j.id, j.version); err == nil && len(found) == 0 {
			err = ErrConflict
		}
	}
	if err != nil {
		return nil, false, StoreFault("write", j.id, err)
	}
	// A store that missed an acknowledgement may have conflicted with its own first try.
	commits, fault := j.take(found, version)
	return commits, fault == nil && bytes.HasPrefix(found, data), fault
}

// StoreFault reports a store's error.
func StoreFault(verb, id string, err error) *protocol.Fault {
	return protocol.StoreFailed.Faultf("cannot %s the journal of run %s: %v", verb, id, err).Wrapping(err)
}

// Corrupt reports a damaged journal.
func Corrupt(id string, err error) *protocol.Fault {
	return protocol.JournalCorrupt.Faultf("the journal of run %s is damaged: %v; it is left as it is", id, err).
		WithOperator("restore it from a backup, or check its effects by hand and delete the run")
}
