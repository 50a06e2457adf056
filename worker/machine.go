package worker

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
)

func machineMemory() int64 { return memoryLimit(os.DirFS("/")) }

// spareChildren is how many children the limit on open files allows. Each takes three, and a quarter is left for the rest.
func spareChildren() int {
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // it cannot fail for this resource
	return int(min(files.Cur/4, maxLimit))
}

// memoryLimit is the least of the machine's memory and the limits of this
// process's cgroup and its ancestors, or zero if the system tells none.
func memoryLimit(root fs.FS) (least int64) {
	read := func(name string) string {
		data, _ := fs.ReadFile(root, name) // an absent file sets no limit
		return string(data)
	}
	consider := func(text string, unit int64) {
		if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n > 0 && (least == 0 || n*unit < least) {
			least = n * unit
		}
	}
	if _, rest, ok := strings.Cut(read("proc/meminfo"), "MemTotal:"); ok {
		kib, _, _ := strings.Cut(rest, "kB")
		consider(kib, 1<<10)
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 || fields[1] != "" && fields[1] != "memory" {
			continue
		}
		mount, file := "sys/fs/cgroup", "memory.max"
		if fields[1] == "memory" {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		}
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			consider(read(path.Join(mount, group, file)), 1)
			if group == "/" {
				break
			}
		}
	}
	return least
}
