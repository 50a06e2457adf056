//go:build !linux

package pool

import (
	"os"
	"time"
)

func selfPath() (string, error) { return os.Executable() }

func relaxTimers() {}

func privateResident(int) int64 { return 0 }

func peakPrivateResident(int) int64 { return 0 }

// CPU is the processor time that the child's threads have used, or zero where the system does not tell.
func (c *Child) CPU() time.Duration { return 0 }

// Runnable reports whether the child wants a core. It is false where the system does not tell.
func (c *Child) Runnable() bool { return false }
