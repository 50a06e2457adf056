package pool

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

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

	// crashed says that it ended by itself, and not for want of memory.
	crashed bool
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

// startsLine compiles its pattern on each call, because deaths are rare and every template and helper runs this package's initialisers.
func startsLine(pattern string, text []byte) bool {
	return regexp.MustCompile(`(?m)^(?:` + pattern + `)`).Match(text)
}

// explain works out why a process died, from its status and from what it wrote to this descriptor.
func explain(status unix.WaitStatus, outputFD int) Death {
	if status.Signal() == unix.SIGKILL {
		return Death{Cause: "ended (signal: killed)"}
	}
	// This does not wait for the socket to close: without the sandbox, a process that the child started could hold it open.
	output := make([]byte, 16<<10)
	n, _ := unix.Read(outputFD, output) // an empty socket is an error
	output = output[:max(n, 0)]

	death := Death{Stderr: format.Clip(strings.TrimSpace(string(output)), 500)}
	if status.ExitStatus() == sandbox.ExitOutOfMemory || startsLine(outOfMemory, output) {
		death.OutOfMemory, death.Cause = true, "ran out of memory"
		return death
	}
	how := fmt.Sprint("exit status ", status.ExitStatus())
	if status.Signaled() {
		how = fmt.Sprint("signal: ", status.Signal())
	}
	death.Cause, death.crashed = "ended ("+how+")"+crashReason(output), true
	return death
}

func crashReason(output []byte) string {
	for _, crash := range crashes {
		if startsLine(crash.pattern, output) {
			return " because " + crash.reason
		}
	}
	return ""
}
