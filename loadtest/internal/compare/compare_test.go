package compare

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paddock/paddock/loadtest/internal/workload"
)

// scripted is a contender whose every run of the trivial program takes ms, and is off by skew.
type scripted struct {
	name  string
	ms    float64
	skew  int
	turns *[]string
}

func (s scripted) contender() Contender {
	return Contender{Name: s.name, Ours: s.name == "paddock", Start: func(mode Mode, _ int) (Runner, error) {
		if s.name == workerd && mode == ProcessPerJob {
			return nil, errors.ErrUnsupported
		}
		return s, nil
	}}
}

func (scripted) Close() {}

func (s scripted) Take(_ context.Context, turn Turn) (a Answer, _ error) {
	if turn.Pause > 0 {
		*s.turns = append(*s.turns, s.name[:1])
	}
	for i := range max(turn.Samples, 1) {
		a.Values, a.Ms = append(a.Values, []byte(strconv.Itoa(turn.First+i+1+s.skew))), append(a.Ms, s.ms)
		a.ElapsedMs += s.ms
	}
	return a, nil
}

func quick() Config {
	return Config{Rows: []string{"trivial", "reused", "fresh"}, Rounds: 3, Samples: 6, Pause: time.Millisecond, Duration: time.Second, Progress: io.Discard}
}

func TestContendersTakeTurnsAndAreCompared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns, got []string
		results, err := Run(t.Context(), quick(), []Contender{
			scripted{"paddock", 2, 0, &turns}.contender(), scripted{isolatedVM, 16, 0, &turns}.contender(), scripted{workerd, 2.5, 0, &turns}.contender(),
		})
		if order := strings.Join(turns, ""); err != nil || order != "piwiwpwpi" {
			t.Fatalf("the turns were %s: %v", order, err)
		}
		for _, row := range results.Tables()[1].Rows[1:] {
			got = append(got, fmt.Sprint(row[2:]))
		}
		want := []string{
			"[workerd 0.800 ms]", "[isolated-vm 8.00 runs/s]", "[workerd 1.25 runs/s]", "[isolated-vm 8.00 runs/s]", "[workerd 0.800 ms]",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

func TestAWrongResultEndsTheComparison(t *testing.T) {
	_, err := Run(t.Context(), quick(), []Contender{scripted{workerd, 1, 1, new([]string)}.contender()})
	if !errors.Is(err, workload.ErrWrong) {
		t.Errorf("got %v", err)
	}
}
