// Package sandbox confines the child process that runs a program.
//
// Every child pays for this package's initialisers and for [Enter], so it has no
// initialisers and builds its filter straight from system call numbers.
// docs/threat-model.md says what the confinement is good for.
package sandbox

import "fmt"

// ExitOutOfMemory is the exit status by which a child tells its node that it was refused memory.
const ExitOutOfMemory = 86

// Options says how far to confine the process.
type Options struct {
	// Seccomp installs the system call allow-list.
	Seccomp bool
	// DataHeadroom is how many more bytes of writable memory the process may map.
	// Each new thread's stack counts in full. Zero sets no limit.
	DataHeadroom int64
}

// Report says what [Enter] could not achieve.
type Report struct {
	// Missing names each protection that was wanted and that this system lacks.
	Missing []string
}

// The names in [Report.Missing].
const (
	missingSeccomp     = "seccomp"
	missingDataLimit   = "RLIMIT_DATA"
	missingNoCore      = "core dump suppression"
	missingDescriptors = "descriptor closing"
	missingNoNewPrivs  = "no_new_privs"
)

func seccompUnavailable(cause error) error {
	return fmt.Errorf("the seccomp filter cannot be installed (%w); run where seccomp filters are allowed, "+
		"or pass --sandbox=off to run programs without one", cause)
}
