package codetool

import (
	"cmp"
	"fmt"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// usual is what a node allows unless its operator says otherwise.
var usual = protocol.NodeStatus{
	Limits:   protocol.Limits{Timeout: 30 * time.Second, WallTimeout: 5 * time.Minute, Memory: 128 << 20},
	MaxCalls: 10_000,
}

// describeLimits states the request's limits, and for the rest those that hold on every node.
func describeLimits(config Config) string {
	nodes := config.Nodes
	if len(nodes) == 0 {
		nodes = make([]protocol.NodeStatus, 1) // like a node that is too old to tell
	}
	limit := func(asked int64, of func(protocol.NodeStatus) int64, write func(int64) string) string {
		if asked > 0 {
			return write(asked)
		}
		var lowest int64
		qualifier := ""
		for _, node := range nodes {
			if of(node) <= 0 {
				qualifier, node = "usually ", usual
			}
			lowest = min(cmp.Or(lowest, of(node)), of(node))
		}
		return qualifier + write(lowest)
	}
	seconds := func(d int64) string { return fmt.Sprintf("%.8g s", time.Duration(d).Seconds()) }
	asked := config.Request.Limits
	return fmt.Sprintf("Limits: %s of running, %s with waits for tools, %s of memory, %s. Output over %s is shortened, so return only what you need.",
		limit(int64(asked.Timeout), func(n protocol.NodeStatus) int64 { return int64(n.Limits.Timeout) }, seconds),
		limit(int64(asked.WallTimeout), func(n protocol.NodeStatus) int64 { return int64(n.Limits.WallTimeout) }, seconds),
		limit(asked.Memory, func(n protocol.NodeStatus) int64 { return n.Limits.Memory }, format.Size),
		limit(0, func(n protocol.NodeStatus) int64 { return int64(n.MaxCalls) }, func(n int64) string { return plural(int(n), "call") }),
		format.Size(int64(cmp.Or(config.MaxOutput, DefaultMaxOutput))))
}
