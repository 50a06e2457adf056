// Package transit bounds the memory that a node spends on large values while they pass through it.
//
// A node has one budget for each direction. With a single one, answers that wait for
// their children could use it up, while those children wait for room to send their calls.
package transit

import (
	"context"
	"slices"
	"sync"
)

const (
	// Small is the size up to which a value needs no reservation. A job's own allowance covers it.
	Small = 64 << 10
	// Values above medium leave a quarter of what is shared to the others, so a slow link cannot hold those up.
	medium = 1 << 20
)

// Budget is a number of bytes that reservations share. It is safe for concurrent use.
//
// The room for one largest value is kept apart, for one reservation at a time, in order of
// asking. That one can always finish, so none starves, and those that grow cannot deadlock.
type Budget struct {
	shared int

	mu   sync.Mutex
	used int
	// apart has the room that is kept apart, and does not count in used.
	apart   *Reservation
	waiting []*Reservation
}

// NewBudget returns a budget of total bytes, for values of up to largest.
func NewBudget(total, largest int) *Budget { return &Budget{shared: total - largest} }

// Reservation is the room for one value. It must be released.
type Reservation struct {
	budget *Budget
	size   int
	// wanted is what it waits for beyond size, and onGrant is called when it gets that.
	wanted  int
	onGrant func()
}

// New returns a reservation of no bytes.
func (b *Budget) New() *Reservation { return &Reservation{budget: b} }

// Ask asks for more bytes. onGrant is called once they are granted, perhaps at once. It must neither block nor use the budget.
func (r *Reservation) Ask(bytes int, onGrant func()) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	r.wanted, r.onGrant = bytes, onGrant
	b.waiting = append(b.waiting, r)
	b.grant()
}

// Granted reports whether the reservation has all that it asked for.
func (r *Reservation) Granted() bool {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	return r.wanted == 0
}

// Grow waits for more bytes. After an error, the reservation can only be released.
func (r *Reservation) Grow(ctx context.Context, bytes int) error {
	granted := make(chan struct{})
	r.Ask(bytes, func() { close(granted) })
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release gives the room back, or stops waiting for it. It may be called twice, and on nil.
func (r *Reservation) Release() {
	if r == nil {
		return
	}
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.apart == r {
		b.apart = nil
	} else {
		b.used -= r.size
	}
	r.size = 0
	b.waiting = slices.DeleteFunc(b.waiting, func(other *Reservation) bool { return other == r })
	b.grant()
}

// grant serves every reservation that can be served, oldest first.
func (b *Budget) grant() {
	for i := 0; i < len(b.waiting); {
		r, limit := b.waiting[i], b.shared
		if r.size+r.wanted > medium {
			limit -= b.shared / 4
		}
		switch {
		case b.apart == r:
		case b.used+r.wanted <= limit:
			b.used += r.wanted
		case b.apart == nil:
			b.apart = r
			b.used -= r.size
		default:
			i++
			continue
		}
		r.size, r.wanted = r.size+r.wanted, 0
		b.waiting = slices.Delete(b.waiting, i, i+1)
		r.onGrant()
	}
}
