//go:build unix && !(linux && (amd64 || arm64))

package sandbox

import (
	"errors"
	"runtime"
	"syscall"
)

// ProcAttr gives a child its own process group, so that a terminal's Ctrl-C reaches only the node.
func ProcAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Enter turns off core dumps and reports the rest as missing. That serves for
// development on macOS; Linux must ask to go without the filter.
func Enter(opts Options) (Report, error) {
	var report Report
	if opts.Seccomp {
		report.Missing = append(report.Missing, missingSeccomp)
	}
	if opts.DataHeadroom > 0 {
		report.Missing = append(report.Missing, missingDataLimit)
	}
	if syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) != nil {
		report.Missing = append(report.Missing, missingNoCore)
	}
	report.Missing = append(report.Missing, missingDescriptors, missingNoNewPrivs, "parent-death signal")
	if opts.Seccomp && runtime.GOOS == "linux" {
		return report, seccompUnavailable(errors.New("there is no allow-list for " + runtime.GOARCH))
	}
	return report, nil
}

// ChildFilter is empty, since there is no filter here.
func ChildFilter() []byte { return nil }
