package codetool

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
)

const (
	// maxListed is how many like calls get a line each.
	maxListed = 3
	// maxInputs bounds the text that shows every input of like writes.
	maxInputs = 4 << 10
)

// group is like calls: those of one tool that ended in the same way.
type group []client.Call

// groupAlike keeps the order in which the calls were made.
func groupAlike(calls []client.Call) []group {
	var groups []group
	places := map[[4]string]int{}
	for _, call := range calls {
		key := [...]string{call.Provider, call.Tool, endingOf(call), call.ErrorCode}
		if _, known := places[key]; !known {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], call)
	}
	return groups
}

// summary is one line that counts the calls, without their inputs.
func (g group) summary() string {
	return fmt.Sprintf("\n  %s, %s: %s", nameOf(g[0]), plural(len(g), "call"), endingOf(g[0]))
}

// describe lists a few calls, and counts more. The inputs of writes tell a model what is left to do, so it shows those if it can.
func (g group) describe(areWrites bool) string {
	if len(g) <= maxListed {
		text := ""
		for _, call := range g {
			text += "\n  " + describeCall(call, endingOf(call))
		}
		return text
	}
	text := g.summary()
	if g[0].Error != "" {
		text += ": " + errorOf(g[0])
	}
	if slices.ContainsFunc(g, func(call client.Call) bool { return call.Error != g[0].Error }) {
		text += " (the first of several errors)"
	}
	inputs := make([]string, len(g))
	for i, call := range g {
		inputs[i] = "(" + inputOf(call) + ")"
	}
	all := strings.Join(inputs, " ")
	switch {
	case !slices.ContainsFunc(g, func(call client.Call) bool { return call.Input != g[0].Input }):
		return text + "\n    each with " + inputs[0]
	case !wasPerformed(g[0]): // the log does not have these in the program's order
		return text + "\n    such as " + inputs[0]
	case areWrites && len(all) <= maxInputs:
		return text + "\n    with " + all
	}
	return text + fmt.Sprintf("\n    first with %s, last with %s; %d between are not shown", inputs[0], inputs[len(g)-1], len(g)-2)
}
