package codetool

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/excerpt"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Render formats what Execute returned for a model, in at most budget bytes (512
// if that is more): the value, or the error with its source line and the calls
// that had taken effect; then the logs. Each cut is marked.
func Render(request client.Request, result *client.Result, err error, budget int) string {
	if result == nil {
		result = &client.Result{}
	}
	var sections []section
	if err != nil {
		// The middle goes first, so that a long message leaves room for the source line.
		sections = append(sections, section{describeError(request, result.Calls, err), cutMiddle})
	} else {
		sections = append(sections, section{"Result: " + printable(string(result.Value)), cutEnd})
	}
	if calls := describeCalls(request.Providers, result.Calls, err); calls != "" {
		sections = append(sections, section{calls, cutMiddle})
	}
	if len(result.Logs) > 0 {
		sections = append(sections, section{describeLogs(result.Logs), cutMiddle})
	}
	return fit(sections, max(budget, minOutput))
}

type section struct {
	text string
	cut  func(text string, limit int) string
}

// fit shares the budget evenly. What a short section leaves goes to the longer ones.
func fit(sections []section, budget int) string {
	const separator = "\n\n"
	budget -= len(separator) * (len(sections) - 1)
	texts, order := make([]string, len(sections)), make([]int, len(sections))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(sections[a].text) - len(sections[b].text) })
	for done, i := range order {
		texts[i] = sections[i].cut(sections[i].text, budget/(len(sections)-done))
		budget -= len(texts[i])
	}
	return strings.Join(texts, separator)
}

func describeLogs(logs []client.Log) string {
	var text strings.Builder
	text.WriteString("Console:")
	for _, log := range logs {
		text.WriteString("\n  ")
		if log.Level == "warn" || log.Level == "error" {
			text.WriteString("[" + log.Level + "] ")
		}
		text.WriteString(indented(log.Text))
	}
	return text.String()
}

func describeError(request client.Request, calls []client.Call, err error) string {
	fault, ok := errors.AsType[*protocol.Fault](err)
	if !ok {
		return "Failed: " + indented(err.Error())
	}
	text := "Failed: " + indented(fault.Error())
	source := request.Code
	if fault.Module != "" {
		source = request.Modules[fault.Module]
	}
	text += sourceLine(source, fault.Line, fault.Column)
	if stack := strings.TrimSpace(fault.Stack); strings.Contains(stack, "\n") {
		text += "\n  " + indented(format.Clip(stack, 600))
	}
	if fault.Retryable() {
		text += "\n" + adviseRetry(request, calls, fault)
	}
	return text
}

// sourceLine shows the neighbourhood of a position, with a caret under it.
func sourceLine(source string, line, column int) string {
	before, after, ok := excerpt.Around(strings.ReplaceAll(source, "\t", " "), line, column, 80)
	if !ok {
		return ""
	}
	before = fmt.Sprintf("  %d | %s", line, printable(before))
	text := "\n" + before + printable(after)
	if column > 0 {
		text += "\n" + strings.Repeat(" ", len([]rune(before))) + "^"
	}
	return text
}
