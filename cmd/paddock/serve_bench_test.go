package main

import (
	"context"
	"encoding/json"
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

// BenchmarkSDKs times the same programs from Go and from each SDK, all on an embedded node. Each figure is a median of 300 runs.
// It needs node, python3 and `npm ci && npm run build` in sdk/typescript.
func BenchmarkSDKs(b *testing.B) {
	programs := map[string]string{
		"run":      "return 1",
		"sequence": "for (let n = 0; n < 20; n++) await calc.double({n})",
		"parallel": "await Promise.all(Array.from({length: 100}, (_, n) => calc.double({n})))",
	}
	argument := string(must(json.Marshal(programs)))
	for _, sdk := range []struct {
		name    string
		command []string
	}{
		{"Go", nil},
		{"TypeScript", []string{"node", "../../sdk/typescript/bench.mjs", argument}},
		{"Python", []string{"python3", "../../sdk/python/bench.py", argument}},
		{"PythonBlocking", []string{"python3", "../../sdk/python/bench.py", argument, "blocking"}},
	} {
		b.Run(sdk.name, func(b *testing.B) {
			var ms map[string]float64
			for b.Loop() {
				if sdk.command == nil {
					ms = timeFromGo(b, programs)
					continue
				}
				cmd := exec.Command(sdk.command[0], sdk.command[1:]...)
				cmd.Env, cmd.Stderr = append(os.Environ(), "PADDOCK_BINARY="+testbin.Path(b)), os.Stderr
				if err := json.Unmarshal(testkit.Must(cmd.Output())(b), &ms); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ms["run"], "ms/run")
			b.ReportMetric((ms["sequence"]-ms["run"])/20, "ms/call")
			b.ReportMetric(ms["parallel"], "ms/100-at-once")
		})
	}
}

func timeFromGo(b *testing.B, programs map[string]string) map[string]float64 {
	p := testkit.Must(local.Start(local.Config{}))(b)
	defer p.Close()
	type input struct {
		N int `json:"n"`
	}
	calc := client.Provider{Name: "calc", Tools: []client.Tool{
		client.Func("double", "", func(_ context.Context, in input) (int, error) { return 2 * in.N, nil }),
	}}
	const warmUp, runs = 50, 300
	medians := map[string]float64{}
	for name, code := range programs {
		var ms []float64
		for range warmUp + runs {
			began := time.Now()
			testkit.Must(p.Execute(b.Context(), client.Request{Code: code, Providers: []client.Provider{calc}}))(b)
			ms = append(ms, time.Since(began).Seconds()*1000)
		}
		medians[name] = slices.Sorted(slices.Values(ms[warmUp:]))[runs/2]
	}
	return medians
}
