package transit

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

const mib = 1 << 20

func ask(b *Budget, bytes int) *Reservation {
	r := b.New()
	r.Ask(bytes, func() {})
	return r
}

// Values grow in steps, as a fetch's body does, and are released once whole or given up.
func TestGrowingValuesStayWithinTheBudgetAndAllFinish(t *testing.T) {
	type value struct {
		*Reservation
		missing int
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		largest := 1 + random.IntN(32*mib)
		total := largest + random.IntN(3)*random.IntN(32*mib)
		b := NewBudget(total, largest)
		var values []*value
		for range 40 {
			values = append(values, &value{b.New(), 1 + random.IntN(largest)>>random.IntN(8)})
		}
		for len(values) > 0 {
			if !slices.ContainsFunc(values, func(v *value) bool { return v.Granted() }) {
				t.Fatalf("seed %d: all %d values wait for each other", seed, len(values))
			}
			i := random.IntN(len(values))
			switch v := values[i]; {
			case v.Granted() && v.missing == 0, random.IntN(200) == 0:
				v.Release()
				v.Release()
				values = slices.Delete(values, i, i+1)
			case v.Granted():
				step := min(v.missing, 1+random.IntN(largest))
				v.missing -= step
				v.Ask(step, func() {})
			}
			held := 0
			for _, v := range values {
				held += v.size
			}
			if held > total {
				t.Fatalf("seed %d: %d bytes are held of %d", seed, held, total)
			}
		}
		if b.used != 0 || b.apart != nil || len(b.waiting) > 0 {
			t.Fatalf("seed %d: %+v is left", seed, b)
		}
	}
}

func TestLargeValuesTakeTurnsAndLeaveRoomForOthers(t *testing.T) {
	b := NewBudget(64*mib, 32*mib)
	shared, apart, first, second := ask(b, 24*mib), ask(b, 32*mib), ask(b, 30*mib), ask(b, 2*mib)
	if !shared.Granted() || !apart.Granted() || first.Granted() || second.Granted() {
		t.Fatal("large values did not stop at three quarters of what is shared")
	}
	if !ask(b, mib).Granted() {
		t.Error("a medium value waits behind large ones")
	}
	if apart.Release(); !first.Granted() || second.Granted() {
		t.Error("the room that is kept apart did not go to the first that waited")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := b.New().Grow(ctx, 30*mib); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
}
