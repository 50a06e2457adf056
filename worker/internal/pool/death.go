package pool

import (
	"os"
	"regexp"
	"strings"
	"syscall"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

// Death is how a child ended.
type Death struct {
	// OutOfMemory says that an allocation failed or a limit on memory was exhausted. Any other death is a crash.
	OutOfMemory bool
	// Cause completes "the child ...". It holds nothing that a program chose.
	Cause string
	// Stderr is the start of what the child printed. Once it has run a program, that may show the program's data.
	Stderr string
}

// Every pattern here is matched at the start of a line, where a program cannot put
// text: Go indents the later lines of a panic's message, and the child quotes its errors.

// outOfMemory matches the failed allocations that Go and V8 name themselves.
// For the rest, the child exits with [sandbox.ExitOutOfMemory].
const outOfMemory = `fatal error: .*(out of memory|cannot allocate memory|C malloc failed)|` +
	`# Fatal (?i:process|JavaScript) (out of memory|OOM|invalid size error|invalid array length)`

// crashes explains other output. The first match counts.
var crashes = []struct{ pattern, reason string }{
	{`runtime/cgo: pthread_create failed|runtime: failed to create new OS thread`,
		"it could not start a thread, which a limit on processes (ulimit -u, pids.max) can cause"},
	{`# Fatal error in `, "a check failed inside V8"},
	{`panic: `, "it panicked"},
	{`fatal error: `, "the Go runtime failed"},
	{`SIGSEGV: `, "it got SIGSEGV"},
	{`SIGBUS: `, "it got SIGBUS"},
	{`SIGABRT: `, "it got SIGABRT"},
	{`SIGTRAP: `, "it got SIGTRAP"},
	{`SIGILL: `, "it got SIGILL"},
}

// startsLine compiles its pattern on each call, because deaths are rare and every child runs this package's initialisers.
func startsLine(pattern string, text []byte) bool {
	return regexp.MustCompile(`(?m)^(?:` + pattern + `)`).Match(text)
}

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
	output := readWaiting(stderr)
	c.death.Stderr = format.Clip(strings.TrimSpace(string(output)), 500)

	switch {
	case violation != nil:
		c.death.Cause = "sent a malformed frame"
	case err != nil:
		c.death.Cause = "vanished"
	case state.ExitCode() == sandbox.ExitOutOfMemory || startsLine(outOfMemory, output):
		c.death.OutOfMemory = true
		c.death.Cause = "ran out of memory"
	default:
		c.death.Cause = "ended (" + state.String() + ")" + crashReason(output)
	}
}

func crashReason(output []byte) string {
	for _, crash := range crashes {
		if startsLine(crash.pattern, output) {
			return " because " + crash.reason
		}
	}
	return ""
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
