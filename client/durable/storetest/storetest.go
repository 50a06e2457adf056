// Package storetest checks that a [durable.Store] keeps the promises on which durable runs rely.
// It cannot check that an append outlives a power cut.
package storetest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/paddock/paddock/client/durable"
)

// Run tests a store. Each call of open returns another handle on the same store, as another
// process would have. The store may hold other journals, which are left alone.
func Run(t *testing.T, open func(*testing.T) durable.Store) {
	for _, test := range []struct {
		name string
		run  func(j journal, other durable.Store)
	}{
		{"reads what was appended", readsWhatWasAppended},
		{"refuses a stale version", refusesAStaleVersion},
		{"lets one of several writers in", letsOneWriterIn},
		{"keeps large data and every byte", keepsLargeData},
		{"deletes only at the version", deletesOnlyAtTheVersion},
		{"lists growth", listsGrowth},
	} {
		t.Run(test.name, func(t *testing.T) {
			j := journal{t, open(t), ("storetest_-" + strings.Repeat(rand.Text(), 5))[:128]}
			defer j.remove()
			test.run(j, open(t))
		})
	}
}

// journal ends the test on any error.
type journal struct {
	*testing.T
	store durable.Store
	id    string
}

func (j journal) via(store durable.Store) journal { return journal{j.T, store, j.id} }

func (j journal) read(after string) (data, version string) {
	j.Helper()
	text, version, err := j.store.Read(j.Context(), j.id, after)
	if err != nil {
		j.Fatalf("Read after %q: %v", after, err)
	}
	return string(text), version
}

// expect returns the version at the end.
func (j journal) expect(after, want string) string {
	j.Helper()
	data, version := j.read(after)
	if data != want {
		j.Fatalf("Read after %q gave %d bytes, %.80q; want %d, %.80q", after, len(data), data, len(want), want)
	}
	return version
}

func (j journal) append(version, data string) string {
	j.Helper()
	next, err := j.store.Append(j.Context(), j.id, version, []byte(data))
	if err != nil {
		j.Fatalf("Append at %q: %v", version, err)
	}
	return next
}

func (j journal) expectConflict(version string) {
	j.Helper()
	if _, err := j.store.Append(j.Context(), j.id, version, []byte("stale")); !errors.Is(err, durable.ErrConflict) {
		j.Fatalf("Append at the stale version %q gave %v; want ErrConflict", version, err)
	}
}

func (j journal) mark() (int64, bool) {
	j.Helper()
	marks, err := j.store.List(j.Context())
	if err != nil {
		j.Fatalf("List: %v", err)
	}
	mark, listed := marks[j.id]
	return mark, listed
}

func (j journal) remove() {
	ctx := context.WithoutCancel(j.Context())
	if data, version, err := j.store.Read(ctx, j.id, ""); err == nil && len(data) > 0 {
		_ = j.store.Delete(ctx, j.id, version)
	}
}

func readsWhatWasAppended(j journal, other durable.Store) {
	first := j.append(j.expect("", ""), "one\n")
	neighbour := journal{j.T, other, j.id[:127]}
	defer neighbour.remove()
	neighbour.append(neighbour.expect("", ""), "apart\n")
	second := j.via(other).append(first, "two\n")
	j.expect("", "one\ntwo\n")
	j.expect(second, "")
	j.append(j.expect(first, "two\n"), "three\n")
	j.via(other).expect(second, "three\n")
	neighbour.expect("", "apart\n")
}

func refusesAStaleVersion(j journal, other durable.Store) {
	empty := j.expect("", "")
	first := j.append(empty, "one\n")
	j.via(other).expectConflict(empty)
	j.via(other).append(first, "two\n")
	j.expectConflict(first)
	j.expect("", "one\ntwo\n")
}

func letsOneWriterIn(j journal, other durable.Store) {
	all := ""
	for round := range 10 {
		version := j.expect("", all)
		errs := make([]error, 8)
		var writers sync.WaitGroup
		for i := range errs {
			store := [...]durable.Store{j.store, other}[i%2]
			writers.Go(func() { _, errs[i] = store.Append(j.Context(), j.id, version, fmt.Appendf(nil, "%d.%d\n", round, i)) })
		}
		writers.Wait()
		winner := slices.Index(errs, nil)
		for i, err := range errs {
			if i != winner && !errors.Is(err, durable.ErrConflict) || winner < 0 {
				j.Fatalf("writers at one version got %v; want one nil, and ErrConflict for the rest", errs)
			}
		}
		all += fmt.Sprintf("%d.%d\n", round, winner)
	}
	j.expect("", all)
}

func keepsLargeData(j journal, other durable.Store) {
	var every []byte
	for b := range 256 {
		every = append(every, byte(b))
	}
	large := string(bytes.Repeat(every, 9<<20/len(every)))
	j.append(j.append(j.expect("", ""), large), "end")
	j.via(other).expect("", large+"end")
}

func deletesOnlyAtTheVersion(j journal, other durable.Store) {
	first := j.append(j.expect("", ""), "old one\n")
	second := j.append(first, "old two\n")
	if err := other.Delete(j.Context(), j.id, first); !errors.Is(err, durable.ErrConflict) {
		j.Fatalf("Delete at a stale version gave %v; want ErrConflict", err)
	}
	if err := other.Delete(j.Context(), j.id, j.expect("", "old one\nold two\n")); err != nil {
		j.Fatalf("Delete: %v", err)
	}
	if _, listed := j.mark(); listed {
		j.Fatal("List has a deleted journal")
	}
	j.expectConflict(second)
	// A writer of the old journal must not be let into a new one of the same length.
	j.via(other).append(j.via(other).append(j.expect("", ""), "new one\n"), "new two\n")
	j.expectConflict(second)
	j.expect("", "new one\nnew two\n")
}

func listsGrowth(j journal, other durable.Store) {
	version := j.append(j.expect("", ""), "one\n")
	before, listed := j.via(other).mark()
	j.append(version, "two\n")
	if after, _ := j.via(other).mark(); !listed || after <= before {
		j.Fatalf("List gave %d (listed: %t) and then %d; want a number that rises", before, listed, after)
	}
}
