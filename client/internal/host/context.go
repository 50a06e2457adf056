package host

import (
	"context"
	"slices"

	"github.com/paddock/paddock/protocol"
)

// RawSuffix ends the tool's name in a call of provider.tool.raw, which asks for the tool's whole result.
const RawSuffix = ".raw"

type callKey struct{}

// CallOf returns the call that a handler with this context performs, or nil outside a run.
func CallOf(ctx context.Context) *Call {
	c, _ := ctx.Value(callKey{}).(*Call)
	return c
}

// WantsRaw reports whether the call, which may be nil, is of this tool's raw method.
func (c *Call) WantsRaw(tool string) bool {
	return c != nil && (c.Tool == tool+RawSuffix || c.Tool == protocol.Alias(tool)+RawSuffix)
}

// Warn adds a line of Paddock's own to the run's logs when the call ends, unless the run has that line already.
// A nil *Call drops it.
func (c *Call) Warn(text string) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.warnings = append(c.warnings, "["+text+"]")
	}
}

// Warnings returns the lines that were given to [Call.Warn].
func (c *Call) Warnings() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.warnings)
}
