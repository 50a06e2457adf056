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

// Render formats what Execute returned for a model, in at most budget bytes (512 if that is more):
// the value, or the error with its source line and the calls that had taken effect; then the logs.
// Each cut is marked. It gives only text, so it names the files in a value and leaves them out.
func Render(request client.Request, result *client.Result, err error, budget int) string {
	text, _ := render(request, result, err, budget, &attacher{disabled: true})
	return text
}

// render also returns what it made of the value, unless the run failed.
func render(request client.Request, result *client.Result, err error, budget int, files *attacher) (string, *shown) {
	if result == nil {
		result = &client.Result{}
	}
	budget = max(budget, minOutput)
	wrote := mayHaveWritten(request.Providers, result.Calls)
	calls, console := callsSection(request.Providers, result.Calls, err), consoleSection(result.Logs)
	if err != nil {
		return fit([]section{cuttable(describeError(request, err, wrote)), calls, console}, budget), nil
	}
	made := new(shown)
	value := valueSection(result.Value, files, wrote, made)
	made.attachments = files.attachments
	remarks := files.describe()
	if string(result.Value) == "null" && !slices.ContainsFunc(result.Logs, func(log client.Log) bool { return !isNotice(log) }) {
		remarks = hintToReturn(wrote)
	}
	return fit([]section{value, cuttable(remarks), calls, console}, budget), made
}

// errorText is an error without what only an operator can do.
func errorText(err error) string {
	if fault, ok := errors.AsType[*protocol.Fault](err); ok {
		err = fault.WithOperator("")
	}
	return indented(replaceFiles(err.Error(), leaveOut))
}

func describeError(request client.Request, err error, wrote bool) string {
	text := "Failed: " + errorText(err)
	fault, ok := errors.AsType[*protocol.Fault](err)
	if !ok {
		return text
	}
	source := request.Code
	if fault.Module != "" {
		source = request.Modules[fault.Module]
	}
	text += sourceLine(source, fault.Line, fault.Column)
	if stack := strings.TrimSpace(fault.Stack); strings.Contains(stack, "\n") {
		text += "\n  " + indented(format.Clip(stack, 600))
	}
	switch {
	case fault.Code == protocol.Unauthorized, fault.Code == protocol.InvalidRequest && fault.Operator != "":
		return text + "\nNo program can mend this. Tell the user."
	case !fault.Retryable():
		return text
	// A node that is lost takes its record of native fetches with it.
	case wrote || fault.Code == protocol.WorkerLost && request.Outbound == protocol.OutboundNative:
		return text + "\nThe program is not at fault, but running it again would repeat its writes. Run only what is left to do."
	}
	return text + "\nThe program is not at fault, and may succeed if run again."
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
