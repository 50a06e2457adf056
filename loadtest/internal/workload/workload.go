// Package workload holds the programs that are measured, their tools, and their right answers.
package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/alarm"
)

// ErrWrong marks a run that succeeded with the wrong result.
var ErrWrong = errors.New("wrong result")

// Workload is a program whose text and result both depend on a seed, so that
// neither a cached result nor another run's passes for the right one.
type Workload struct {
	// Template is the program, with SEED where the seed goes.
	Template string
	// Offset is the result less the seed.
	Offset int
}

// Trivial adds two numbers.
func Trivial() Workload { return Workload{`async () => SEED + 1`, 1} }

// Sequence makes n calls, one after another.
func Sequence(n int) Workload {
	return Workload{fmt.Sprintf(`async () => { let s = SEED; for (let k = 0; k < %d; k++) s += await tools.echo(k); return s }`, n), n * (n - 1) / 2}
}

// Fanout makes n calls at once.
func Fanout(n int) Workload {
	return Workload{fmt.Sprintf(`async () => SEED + (await Promise.all(Array.from({ length: %d }, (_, k) => tools.echo(k)))).reduce((a, b) => a + b)`, n), n * (n - 1) / 2}
}

// Rows filters n rows from a tool.
func Rows(n int) Workload {
	return Workload{fmt.Sprintf(`async () => SEED + (await tools.rows(%d)).filter((r) => r.open).length`, n), (n + 2) / 3}
}

// waiting makes one call, to a tool that takes ms milliseconds.
func waiting(ms int) Workload {
	return Workload{fmt.Sprintf(`async () => SEED + await tools.wait(%d)`, ms), ms}
}

// Named returns the workloads that a command line can choose.
func Named() map[string]Workload {
	return map[string]Workload{"trivial": Trivial(), "sequence": Sequence(20), "fanout": Fanout(100), "rows": Rows(10_000), "waiting": waiting(100)}
}

// Code is the program for a seed.
func (w Workload) Code(seed int) string {
	return strings.ReplaceAll(w.Template, "SEED", strconv.Itoa(seed))
}

// Check returns [ErrWrong] unless value is the result for the seed.
func (w Workload) Check(seed int, value json.RawMessage) error { return Expect(value, seed+w.Offset) }

// Expect returns [ErrWrong] unless value is the number wanted.
func Expect(value json.RawMessage, want int) error {
	if string(value) != strconv.Itoa(want) {
		return fmt.Errorf("%w: got %.60q, want %d", ErrWrong, value, want)
	}
	return nil
}

// On returns a function that runs the workload through a client and checks its result.
func (w Workload) On(c *client.Client) func(ctx context.Context, seed int) error {
	providers := Tools()
	return func(ctx context.Context, seed int) error {
		result, err := c.Execute(ctx, client.Request{Code: w.Code(seed), Providers: providers})
		if err != nil {
			return err
		}
		return w.Check(seed, result.Value)
	}
}

type row struct {
	ID    int     `json:"id"`
	Name  string  `json:"name"`
	Total float64 `json:"total"`
	Open  bool    `json:"open"`
}

// Tools returns what the workloads call. They are typed tools, as an
// application's are, so every input is checked against a schema.
func Tools() []client.Provider {
	return []client.Provider{{Name: "tools", Tools: []client.Tool{
		client.Func("echo", "Returns its input.", func(_ context.Context, n int) (int, error) { return n, nil }),
		client.Func("rows", "Makes n rows.", func(_ context.Context, n int) ([]row, error) {
			rows := make([]row, n)
			for id := range rows {
				rows[id] = row{id, "customer " + strconv.Itoa(id), float64(id) * 1.25, id%3 == 0}
			}
			return rows, nil
		}),
		client.Func("wait", "Returns its input after that many milliseconds.", func(ctx context.Context, ms int) (int, error) {
			return ms, alarm.Sleep(ctx, time.Duration(ms)*time.Millisecond)
		}),
	}}}
}
