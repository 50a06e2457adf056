package corpus

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// BenchmarkTimeoutLateness reports how long after the deadline Execute returns. It
// counts from the call of Execute, so the request's own journey is included.
func BenchmarkTimeoutLateness(b *testing.B) {
	r := newRig(b, worker.Config{Spares: 2})
	var late []time.Duration
	for b.Loop() {
		for _, p := range spinners {
			p.noPrelude = true
			start := time.Now()
			if seen := r.run(b, p); !matches(p.ends, seen.ending) {
				b.Fatalf("%s: %s", p.name, seen.ending)
			}
			late = append(late, time.Since(start)-deadline)
		}
	}
	slices.Sort(late)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(late[len(late)/2].Seconds()*1000, "median-ms-late")
	b.ReportMetric(late[len(late)-1].Seconds()*1000, "worst-ms-late")
}

// BenchmarkMemoryGrowth reports the most that any hog grows its child and helper, beside the bound.
func BenchmarkMemoryGrowth(b *testing.B) {
	for _, limit := range []int64{32 * mib, 128 * mib} {
		b.Run(fmt.Sprintf("limit=%dMiB", limit/mib), func(b *testing.B) {
			r := newRig(b, worker.Config{Limits: protocol.Limits{Memory: limit}})
			worst, culprit := int64(0), ""
			for b.Loop() {
				for _, p := range hogs {
					p.limits.Memory = limit
					if growth := r.run(b, p).growth; growth > worst {
						worst, culprit = growth, p.name
					}
				}
			}
			b.Logf("the worst is %q, over an idle child's %d MiB and an idle helper's %d MiB", culprit, r.idle.child/mib, r.idle.helper/mib)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(worst)/mib, "worst-MiB")
			b.ReportMetric(float64(growthBound(limit))/mib, "bound-MiB")
		})
	}
}
