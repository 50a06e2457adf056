package worker

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/paddock/paddock/protocol"
)

func TestMemoryLimitIsTheLeastOnTheWayToTheRoot(t *testing.T) {
	for want, files := range map[int64]map[string]string{
		0:    {},
		2048: {"proc/meminfo": "MemTotal:  2 kB\nMemFree: 1 kB\n", "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"},
		100:  {"proc/self/cgroup": "0::/pod/app\n", "sys/fs/cgroup/pod/memory.max": "100\n", "sys/fs/cgroup/pod/app/memory.max": "200\n"},
		300:  {"proc/meminfo": "MemTotal: 9 kB", "proc/self/cgroup": "3:cpu:/x\n4:memory:/host/path\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "300\n"},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := memoryLimit(root); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestDefaultSlotsShrinkToFitMemory(t *testing.T) {
	for _, c := range []struct {
		slots, retained        int
		retainedMemory, memory int64
		wantSlots              int
		wantWorstCases         int64
	}{
		{0, 0, 0, 64 << 30, 16, 16}, {0, 0, 0, 2 << 30, 4, 4}, {0, None, 0, 2 << 30, 8, 0}, {0, 0, 0, 64 << 20, 1, 1}, {50, 0, 0, 1 << 30, 50, 50},
		{0, 2, 0, 2 << 30, 6, 2}, {0, 5000, 0, 2 << 30, 4, 4}, {0, 0, 6 * 224 << 20, 2 << 30, 2, 6},
	} {
		cfg := Config{Slots: c.slots, MaxRetained: c.retained, RetainedMemory: c.retainedMemory, Limits: protocol.Limits{Memory: 128 << 20}}
		if slots, retained := cfg.fit(16, c.memory-nodeReserve); slots != c.wantSlots || retained != c.wantWorstCases*worstCase(128<<20) {
			t.Errorf("%+v: got %d and %d", c, slots, retained)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, cfg := range map[string]Config{
		"--slots": {Slots: -1}, "--max-message": {MaxMessage: 1}, "--memory": {Limits: protocol.Limits{Memory: 128}},
		"--queue-wait": {QueueWait: -1}, "--max-transit": {MaxTransit: 32 << 20}, "prefix": {Prefix: "a.*"},
		"--max-timeout": {Limits: protocol.Limits{Timeout: time.Hour}, MaxLimits: protocol.Limits{Timeout: time.Second}},
	} {
		if err := cfg.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
