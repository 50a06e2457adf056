package local_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/local"
)

func start(b *testing.B, node worker.Config) func(client.Request) {
	b.Helper()
	p, err := local.Start(local.Config{Worker: node})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(p.Close)
	return func(request client.Request) {
		if _, err := p.Execute(b.Context(), request); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkRequest times kinds of trivial request, back to back.
func BenchmarkRequest(b *testing.B) {
	for _, kind := range []struct {
		name    string
		request func(n int) client.Request
	}{
		{"plain", func(n int) client.Request { return client.Request{Code: fmt.Sprintf("const n = %d; n", n)} }},
		{"TypeScript", func(n int) client.Request { return client.Request{Code: fmt.Sprintf("const n: number = %d; n", n)} }},
		{"own memory limit", func(n int) client.Request {
			return client.Request{Code: fmt.Sprintf("const n = %d; n", n), Limits: protocol.Limits{Memory: int64(16+n%100) << 20}}
		}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			run := start(b, worker.Config{})
			for n := 0; b.Loop(); n++ {
				run(kind.request(n))
			}
		})
	}
}

// BenchmarkSession times a session's further programs, back to back.
func BenchmarkSession(b *testing.B) {
	p := testkit.Must(local.Start(local.Config{}))(b)
	defer p.Close()
	id := testkit.Must(p.Execute(b.Context(), client.Request{Session: client.NewSession, Code: "let sum = 0"}))(b).ExecutionID
	for n := 0; b.Loop(); n++ {
		testkit.Must(p.Execute(b.Context(), client.Request{Session: id, Code: fmt.Sprintf("const n = %d; sum += n", n)}))(b)
	}
}

// BenchmarkLoop times one pass of a program's loop over a global.
func BenchmarkLoop(b *testing.B) {
	for _, loop := range [][2]string{
		{"URL", `new URL("https://example.com/a/b?x=" + i)`},
		{"digest", `await crypto.subtle.digest("SHA-256", bytes)`},
		{"TextEncoder", `encoder.encode("héllo world " + i)`},
		{"TextDecoder", `decoder.decode(bytes)`},
		{"btoa", `btoa("hello" + i)`},
	} {
		b.Run(loop[0], func(b *testing.B) {
			run := start(b, worker.Config{})
			b.ResetTimer()
			run(client.Request{Code: fmt.Sprintf(`const encoder = new TextEncoder(), decoder = new TextDecoder(), bytes = encoder.encode("hello world ".repeat(8));
				for (let i = 0; i < %d; i++) %s`, b.N, loop[1])})
		})
	}
}

// BenchmarkPackages times runs with six packages. The kinds take turns in batches, so that they meet
// the same noise, and each figure is the first decile of its batches.
func BenchmarkPackages(b *testing.B) {
	bare := start(b, worker.Config{})
	full := start(b, worker.Config{Packages: fromNPM(b, "lodash", "papaparse", "dayjs", "date-fns", "zod", "js-yaml")})
	const imports = `import _ from "lodash"; import Papa from "papaparse"; import dayjs from "dayjs";
		import {format} from "date-fns"; import {z} from "zod"; import * as yaml from "js-yaml";`
	kinds := []struct {
		name, code string
		run        func(client.Request)
		times      []time.Duration
	}{
		{name: "none", run: bare},
		{name: "installed", run: full},
		{name: "imported", run: full, code: imports + `[_, Papa, dayjs, format, z, yaml];`},
		{name: "used", run: full, code: imports + `_.groupBy(Papa.parse("a,b").data, 0); dayjs(0).format(); format(0, "yyyy"); z.object({a: z.number()}).parse(yaml.load("a: 1"));`},
		{name: "subpath", run: full, code: `import groupBy from "lodash/groupBy"; groupBy;`},
	}
	for b.Loop() {
		for i, kind := range kinds {
			// Enough in a row that each pays for a fork, and for the end of the last child.
			const runs = 8
			began := time.Now()
			for n := range runs {
				kind.run(client.Request{Code: fmt.Sprint(kind.code, n)})
			}
			kinds[i].times = append(kind.times, time.Since(began)/runs)
		}
	}
	for _, kind := range kinds {
		slices.Sort(kind.times)
		b.ReportMetric(kind.times[len(kind.times)/10].Seconds()*1e3, "ms/"+kind.name)
	}
}
