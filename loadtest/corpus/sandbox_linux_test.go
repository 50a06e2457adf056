package corpus

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/worker"
)

// The sandbox's own tests show what the filters refuse. This one shows that the real processes are under them.
func TestRealProcessesAreConfined(t *testing.T) {
	t.Setenv("NODE_SECRET", "x")
	// A container's runtime may have put a filter of its own on every process.
	const field = "Seccomp_filters"
	inherited := status(os.Getpid(), field)
	r := newRig(t, worker.Config{})
	template, helper := only(t, templateRole), only(t, helperRole)
	seen := r.run(t, program{code: `return {f() {}}`, retain: true})
	if status(template, "Seccomp") != 0 && status(template, field) == 0 {
		t.Skip("this kernel does not count a process's filters")
	}
	for _, c := range []struct {
		role      string
		pid       int
		filters   int64
		oneThread bool
	}{
		{childRole, seen.pid, 2, true},
		{templateRole, template, 1, true},
		{helperRole, helper, 1, false},
	} {
		t.Run(c.role, func(t *testing.T) {
			threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", c.pid))
			if err != nil || role(c.pid) != c.role {
				t.Fatal(seen.ending, err)
			}
			if c.oneThread && len(threads) != 1 {
				t.Errorf("it has %d threads", len(threads))
			}
			for _, thread := range threads {
				id, _ := strconv.Atoi(thread.Name())
				filters, noNewPrivs := status(id, field)-inherited, status(id, "NoNewPrivs")
				// A thread may have ended since the listing.
				if (filters != c.filters || noNewPrivs != 1) && !gone(id) {
					t.Errorf("thread %d has %d filters more than the node, and no_new_privs is %d", id, filters, noNewPrivs)
				}
			}
			if _, hard := dataLimit(c.pid); hard == 0 {
				t.Error("it has no data limit")
			}
			// Only root can look into a process that is not dumpable.
			if env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", c.pid)); len(env) > 0 || err != nil && !errors.Is(err, fs.ErrPermission) {
				t.Errorf("its environment has %d bytes: %v", len(env), err)
			}
		})
	}
	if _, hard := dataLimit(seen.pid); hard > status(template, "VmData")<<10+2*growthBound(memoryLimit) {
		t.Errorf("the child may map %d MiB, which is not its job's limit", hard/mib)
	}
}

// retainSiblings runs each program in a child that stays alive, and returns those and their template.
func retainSiblings(t *testing.T, codes ...string) (pids []int, template int) {
	r := newRig(t, worker.Config{Slots: len(codes)})
	template = only(t, templateRole)
	providers := []client.Provider{{Name: "tools", Tools: []client.Tool{tool("nothing", func(context.Context, string) any { return nil })}}}
	for _, code := range codes {
		if _, err := r.Execute(t.Context(), client.Request{Code: code + "; return () => 1", Providers: providers, RetainHandles: true}); err != nil {
			t.Fatal(err)
		}
		added := slices.DeleteFunc(withRole(childRole), func(pid int) bool { return slices.Contains(pids, pid) })
		if len(added) != 1 || gone(template) {
			t.Fatalf("the new children of template %d are %v", template, added)
		}
		pids = append(pids, added[0])
	}
	return pids, template
}

func requireAccess(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, fs.ErrPermission) {
		t.Skip("only root can look into a process that is not dumpable")
	} else if err != nil {
		t.Fatal(err)
	}
}

// descriptors maps a process's descriptors to what they lead to.
func descriptors(t *testing.T, pid int) map[string]string {
	dir := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, err := os.ReadDir(dir)
	requireAccess(t, err)
	open := map[string]string{}
	for _, entry := range entries {
		target, err := os.Readlink(dir + entry.Name())
		if !errors.Is(err, fs.ErrNotExist) {
			requireAccess(t, err)
			open[entry.Name()] = target
		}
	}
	return open
}

func TestSiblingsShareNoDescriptor(t *testing.T) {
	pids, template := retainSiblings(t, "", `new URL("a:b")`, "")
	// The template closes its copies just after each fork.
	testkit.Until(t, "the template to hold only its own descriptors", func() bool { return len(descriptors(t, template)) <= 4 })
	owners := map[string]int{}
	for _, pid := range append(pids, template, os.Getpid()) {
		open := descriptors(t, pid)
		isChild := slices.Contains(pids, pid)
		if numbers := slices.Sorted(maps.Keys(open)); isChild && !slices.Equal(numbers, []string{"0", "1", "2", "3"}) {
			t.Errorf("child %d has the descriptors %v", pid, open)
		}
		for number, target := range open {
			if !strings.HasPrefix(target, "socket:") {
				if isChild {
					t.Errorf("descriptor %s of child %d is %s", number, pid, target)
				}
				continue
			}
			if owner, taken := owners[target]; taken && owner != pid {
				t.Errorf("processes %d and %d share %s", owner, pid, target)
			}
			owners[target] = pid
		}
	}
}

// writableMemory reads all that a process can write to.
func writableMemory(t *testing.T, pid int) (all []byte) {
	mappings, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	requireAccess(t, err)
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	requireAccess(t, err)
	defer memory.Close()
	page, blank := make([]byte, os.Getpagesize()), make([]byte, os.Getpagesize())
	for line := range strings.Lines(string(mappings)) {
		var start, end int64
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err != nil || access[1] != 'w' {
			continue
		}
		if access[3] != 'p' {
			t.Errorf("process %d writes to shared memory: %s", pid, line)
		}
		for ; start < end; start += int64(len(page)) {
			if n, _ := memory.ReadAt(page, start); !bytes.Equal(page[:n], blank[:n]) {
				all = append(all, page[:n]...)
			}
		}
	}
	return all
}

// No program can see the mark that the runtime puts on large numbers, so this looks at memory.
func TestSiblingsShareNoSecret(t *testing.T) {
	secrets := []string{rand.Text(), rand.Text()}
	const code = `globalThis.kept = %q; await tools.nothing(2n ** 64n)`
	pids, template := retainSiblings(t, fmt.Sprintf(code, secrets[0]), fmt.Sprintf(code, secrets[1]))
	mark := regexp.MustCompile(`x(\d{1,3}x){15}`)
	var marks [][]byte
	for i, pid := range pids {
		memory := writableMemory(t, pid)
		found := mark.Find(memory)
		if found == nil || !bytes.Contains(memory, []byte(secrets[i])) {
			t.Fatalf("child %d does not show its own mark and value, so the search proves nothing", i)
		}
		marks = append(marks, found)
	}
	for i, pid := range append(pids, template) {
		memory := writableMemory(t, pid)
		for owner := range pids {
			if owner != i && (bytes.Contains(memory, marks[owner]) || bytes.Contains(memory, []byte(secrets[owner]))) {
				t.Errorf("%s %d has the mark or the value of child %d", role(pid), pid, pids[owner])
			}
		}
	}
}
