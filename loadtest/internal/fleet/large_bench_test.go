package fleet_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/protocol"
)

func BenchmarkCrowd(b *testing.B) {
	for _, crowd := range crowds {
		b.Run(crowd.name, func(b *testing.B) {
			p := newPair(b, 0, 0)
			for b.Loop() {
				p.runCrowd(crowd.jobs, crowd.each, crowd.code)
			}
			b.ReportMetric(p.overhead(b.N*crowd.jobs*crowd.each), "sent/payload")
			b.ReportMetric(proc.PeakResident(p.node.PID()), "node-MiB")
		})
	}
}

// BenchmarkSlowLink also times a job of one 10-byte call, alone and beside the transfer.
func BenchmarkSlowLink(b *testing.B) {
	for _, c := range []struct {
		name                string
		rate, jobs, payload int
		code                string
	}{
		{"result", 500 * kb, 1, 3 * mb, "'x'.repeat(3e6)"},
		{"answers", mb, 1, 12 * mb, fourAnswers},
		{"crowd", mb, 15, 15 * 600 * kb, "for (let i = 0; i < 3; i++) await t.bytes(2e5)"},
		{"loopback", 0, 1, 64 * 30 * mb, "for (let i = 0; i < 64; i++) await t.bytes(30e6)"},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := newPair(b, c.rate, 0)
			small := func() float64 {
				time.Sleep(100 * time.Millisecond)
				began := time.Now()
				p.code("(await t.bytes(10)).length").wantValue(b, "10")
				return time.Since(began).Seconds() * 1e3
			}
			alone := min(small(), small(), small())
			var beside []float64
			for b.Loop() {
				done := make(chan []outcome, 1)
				go func() { done <- startAll(c.jobs, func(int) outcome { return p.code("%s", c.code) })() }()
				for len(done) == 0 {
					beside = append(beside, small())
				}
				for _, o := range <-done {
					testkit.Must(o.Result, o.err)(b)
				}
			}
			slices.Sort(beside)
			b.ReportMetric(p.overhead(b.N*c.payload), "sent/payload")
			b.ReportMetric(alone, "alone-ms")
			b.ReportMetric(beside[len(beside)/2], "beside-p50-ms")
			b.ReportMetric(beside[len(beside)-1], "beside-max-ms")
		})
	}
}

// BenchmarkSize gives the peak memory beyond a trivial job's, of the node and of the job's child.
func BenchmarkSize(b *testing.B) {
	for name, code := range map[string]string{
		"rows":   "globalThis.kept = await t.rows(%d); return () => {}",
		"input":  "await t.length('x'.repeat(%d)); return () => {}",
		"result": "return ['x'.repeat(%d), () => {}]",
	} {
		for _, size := range []int{3 * mb, 30 * mb} {
			b.Run(fmt.Sprintf("%s/%dMB", name, size/mb), func(b *testing.B) {
				p := newPair(b, 0, 0)
				// The handle keeps the child, so that its peak can be read.
				run := func(size int) (node, child float64) {
					o := p.run(client.Request{Code: fmt.Sprintf(code, size), Providers: bulk, RetainHandles: true, Limits: protocol.Limits{Memory: 256 << 20}})
					testkit.Must(o.Result, o.err)(b)
					b.StopTimer()
					defer b.StartTimer()
					for _, pid := range proc.WithRole(p.node.PID(), proc.Child) {
						child = max(child, proc.PeakResident(pid))
					}
					testkit.Must(0, p.Release(b.Context(), o.ExecutionID))(b)
					return proc.PeakResident(p.node.PID()), child
				}
				nodeBefore, childBefore := run(10)
				var node, child float64
				for b.Loop() {
					node, child = run(size)
				}
				b.ReportMetric(node-nodeBefore, "node-MiB")
				b.ReportMetric(child-childBefore, "child-MiB")
			})
		}
	}
}
