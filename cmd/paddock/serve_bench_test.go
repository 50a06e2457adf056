package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testbin"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/worker/local"
)

// BenchmarkSDKs times the same programs from Go and from each SDK, all on an embedded node. In each iteration they take turns, with 300 runs of each program.
// It needs node, python3 and `npm ci && npm run build` in sdk/typescript.
func BenchmarkSDKs(b *testing.B) {
	programs := map[string]string{
		"run":      "return 1",
		"sequence": "for (let n = 0; n < 20; n++) await calc.double({n})",
		"parallel": "await Promise.all(Array.from({length: 100}, (_, n) => calc.double({n})))",
	}
	argument := string(must(json.Marshal(programs)))
	callers := []struct {
		name    string
		command []string
	}{
		{"Go", nil},
		{"TypeScript", []string{"node", "../../sdk/typescript/bench.mjs", argument}},
		{"Python, async", []string{"python3", "../../sdk/python/bench.py", argument}},
		{"Python, blocking", []string{"python3", "../../sdk/python/bench.py", argument, "blocking"}},
	}
	rounds := make([][3][]float64, len(callers))
	for b.Loop() {
		for i, caller := range callers {
			var ms map[string]float64
			if caller.command == nil {
				ms = timeFromGo(b, programs)
			} else {
				cmd := exec.Command(caller.command[0], caller.command[1:]...)
				cmd.Env, cmd.Stderr = append(os.Environ(), "PADDOCK_BINARY="+testbin.Path(b)), os.Stderr
				testkit.Must(0, json.Unmarshal(testkit.Must(cmd.Output())(b), &ms))(b)
			}
			for j, figure := range []float64{ms["run"], (ms["sequence"] - ms["run"]) / 20, ms["parallel"]} {
				rounds[i][j] = append(rounds[i][j], figure)
			}
		}
	}
	for i, caller := range callers {
		line := caller.name
		for j, what := range []string{"a run", "a call", "100 calls at once"} {
			ms := median(rounds[i][j])
			line += fmt.Sprintf("; %s %.2f ms (%.1f x Go)", what, ms, ms/median(rounds[0][j]))
		}
		b.Log(line)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func timeFromGo(b *testing.B, programs map[string]string) map[string]float64 {
	p := testkit.Must(local.Start(local.Config{}))(b)
	defer p.Close()
	type input struct {
		N int `json:"n"`
	}
	calc := client.Provider{Name: "calc", Tools: []client.Tool{
		client.Func("double", "", func(_ context.Context, in input) (int, error) { return 2 * in.N, nil }),
	}}
	const warmUp, runs = 100, 300
	medians := map[string]float64{}
	for name, code := range programs {
		var ms []float64
		for range warmUp + runs {
			began := time.Now()
			testkit.Must(p.Execute(b.Context(), client.Request{Code: code, Providers: []client.Provider{calc}}))(b)
			ms = append(ms, time.Since(began).Seconds()*1000)
		}
		medians[name] = median(ms[warmUp:])
	}
	return medians
}
