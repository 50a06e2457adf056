// Package sandbox confines a node's templates, their children, and its helpers.
// docs/threat-model.md says what the confinement is good for.
package sandbox

import "fmt"

// ExitOutOfMemory is the exit status by which a child tells its node that it was refused memory.
const ExitOutOfMemory = 86

// PIDPlaceholder stands for a child's own pid in [ChildFilter].
const PIDPlaceholder = 0x7add0c4b

// Profile is the kind of process that a filter is for.
type Profile int

// The profiles.
const (
	// Go is for a process that goes on running Go. Its filter is put on every thread.
	Go Profile = iota
	// Template is for one that is about to fork a template and exit. Its filter is put on the calling thread, which the fork copies.
	Template
)

// Options says how far to confine the process.
type Options struct {
	Profile Profile
	// Seccomp installs the system call allow-list.
	Seccomp bool
	// DataHeadroom is how many more bytes of writable memory the process may map.
	// Each new thread's stack counts in full. Zero sets no limit.
	DataHeadroom int64
}

// Report says what [Enter] found, and what it could not achieve.
type Report struct {
	// Missing names each protection that was wanted and that this system lacks.
	Missing []string
	// DataInUse is what counted against the limit on data as that was set, or zero if it was not.
	DataInUse int64
	// LastFD is the highest descriptor that is still open.
	LastFD int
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
