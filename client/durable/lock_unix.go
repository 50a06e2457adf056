//go:build unix

package durable

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/internal/alarm"
)

// lockPatience is far longer than any process that is running holds a lock.
const lockPatience = 10 * time.Second

func lock(ctx context.Context, file *os.File, exclusive bool) error {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	for deadline := time.Now().Add(lockPatience); time.Now().Before(deadline); {
		if err := unix.Flock(int(file.Fd()), how|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return os.NewSyscallError("flock", err)
		}
		if err := alarm.Sleep(ctx, time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("another process has kept %s locked for %s; continue or end that process", file.Name(), lockPatience)
}

func unlock(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) } // closing the file unlocks it anyway
