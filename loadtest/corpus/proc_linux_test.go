package corpus

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit"
)

// A node's processes are told apart by their first argument.
const (
	childRole    = "paddock-child"
	templateRole = "paddock-template"
	helperRole   = "paddock-helper"
)

// role is empty for a zombie.
func role(pid int) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	first, _, _ := strings.Cut(string(text), "\x00")
	return first
}

func withRole(roles ...string) []int {
	return slices.DeleteFunc(processes(), func(pid int) bool { return !slices.Contains(roles, role(pid)) })
}

// children includes every zombie, since nothing says what one was.
func children() []int { return withRole(childRole, "") }

// only waits until one process has the role, and returns it.
func only(t testing.TB, role string) int {
	t.Helper()
	var pids []int
	testkit.Until(t, "exactly one "+role, func() bool { pids = withRole(role); return len(pids) == 1 })
	return pids[0]
}

// processes lists all that this process has started and not reaped.
func processes() (pids []int) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(word)
			pids = append(pids, pid)
		}
	}
	return pids
}

func requireChildList(t testing.TB) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		t.Skipf("this kernel does not list a process's children: %v", err)
	}
}

// status returns a number from a process's status page, or 0 if either is gone.
func status(pid int, field string) int64 { return statusPage(pid)(field) }

func statusPage(pid int) func(field string) int64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return func(field string) (n int64) {
		_, rest, _ := strings.Cut(string(text), "\n"+field+":")
		_, _ = fmt.Sscan(rest, &n)
		return n
	}
}

// resident returns a process's resident size and its high-water mark, less the binary's pages, which all processes share.
func resident(pid int) (now, peak int64) {
	page := statusPage(pid)
	return (page("VmRSS") - page("RssFile")) << 10, (page("VmHWM") - page("RssFile")) << 10
}

// dataLimit returns a process's soft and hard limits on data, or 0 for none.
func dataLimit(pid int) (soft, hard int64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid))
	_, rest, _ := strings.Cut(string(text), "Max data size")
	_, _ = fmt.Sscan(rest, &soft, &hard)
	return soft, hard
}

func gone(pid int) bool { return status(pid, "Pid") == 0 }

// sizes are the resident sizes of a child and of a helper, in bytes.
type sizes struct{ child, helper int64 }

// watchGrowth follows how far a job's child and helper together grow beyond their idle sizes, until the
// result is called. Each one's high-water mark counts too, so a peak between two samples is not missed.
// It needs a node with one job.
func watchGrowth(idle sizes) (stop func() (bytes int64)) {
	var peak int64
	sample := func() {
		var now sizes
		for _, pid := range processes() {
			base, growth := idle.child, &now.child
			switch role(pid) {
			case childRole:
			case helperRole:
				base, growth = idle.helper, &now.helper
			default:
				continue
			}
			size, most := resident(pid)
			*growth, peak = max(*growth, size-base), max(peak, most-base)
		}
		peak = max(peak, now.child+now.helper)
	}
	stopping, result := make(chan struct{}), make(chan int64)
	go func() {
		tick := time.NewTicker(2 * time.Millisecond)
		defer tick.Stop()
		for {
			select {
			case <-tick.C:
				sample()
			case <-stopping:
				sample()
				result <- peak
				return
			}
		}
	}()
	return func() int64 {
		close(stopping)
		return <-result
	}
}
