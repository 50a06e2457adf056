package pool

import (
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/paddock/paddock/internal/format"
)

// Death is how a child ended.
type Death struct {
	OutOfMemory bool
	// Cause completes "the child ...". It holds nothing that a program chose.
	Cause string
	// Stderr is the start of what the child printed. Once it has run a program, that may show the program's data.
	Stderr string
}

// outOfMemory matches the many last words of V8, the C++ library and Go when an
// allocation fails. An abort counts only if the process raised it itself.
var outOfMemory = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)out of memory|\bOOM\b|bad_alloc|cannot allocate|malloc failed|pthread_create failed|` +
		`Fatal error in , line 0|invalid size error|SIGABRT: abort\nPC=\S+ m=\S+ sigcode=[^0]`)
})

// reap makes sure that the process is dead, collects it, and works out why it died.
func (c *Child) reap(stderr *os.File, violation error) {
	c.Kill()
	state, err := c.process.Wait()
	select {
	case <-c.discarded:
		c.death.Cause = "was stopped by its node"
		return
	default:
	}
	lastWords := readWaiting(stderr)
	c.death.Stderr = format.Clip(strings.TrimSpace(string(lastWords)), 500)

	switch {
	case violation != nil:
		c.death.Cause = "sent a malformed frame"
	case err != nil:
		c.death.Cause = "vanished"
	default:
		c.death.Cause = "ended (" + state.String() + ")"
		// Code that does not check an allocation dies of a null pointer instead.
		faultedWhenFull := strings.Contains(c.death.Stderr, "SIGSEGV") && c.lastGrowth.Load() > c.memory
		c.death.OutOfMemory = outOfMemory().Match(lastWords) || faultedWhenFull
	}
}

// readWaiting does not wait for the pipe to close: without the sandbox, a process that the child started could hold it open.
func readWaiting(pipe *os.File) []byte {
	buffer, n := make([]byte, 16<<10), 0
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			n, _ = syscall.Read(int(fd), buffer) // an empty pipe is an error
			return true
		})
	}
	return buffer[:max(n, 0)]
}
