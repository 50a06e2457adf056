package sandbox

import (
	"runtime"
	"sync"
)

// ReserveThreads leaves the Go runtime with at least n threads to spare. It never ends an
// idle one, and dies if it cannot start one that it needs. So under a limit on processes,
// a process that reserves them fails as it starts, and not in the middle of a job.
func ReserveThreads(n int) {
	var locked, done sync.WaitGroup
	locked.Add(n)
	for range n {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}
