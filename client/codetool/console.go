package codetool

import (
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/format"
)

// maxNotice bounds one of Paddock's warnings in a console that is cut.
const maxNotice = 1 << 10

// isNotice reports whether a line has the form of Paddock's own warnings: one line, in square brackets.
// A program can write such a line too, so it gains nothing but a place.
func isNotice(log client.Log) bool {
	return log.Level == "warn" && strings.HasPrefix(log.Text, "[") && strings.HasSuffix(log.Text, "]") &&
		!strings.HasPrefix(log.Text, "[ ") && !strings.Contains(log.Text, "\n")
}

// consoleSection shows the logs. If they must be cut, Paddock's warnings move to the end, out of the cut's way.
func consoleSection(logs []client.Log) section {
	if len(logs) == 0 {
		return section{}
	}
	const heading = "Console:"
	var all, others, notices strings.Builder
	seen, files := map[string]bool{}, 0
	for _, log := range logs {
		// The console may have cut a file short, so none is attached from here.
		line := indented(replaceFiles(log.Text, func(file Attachment) string {
			files++
			return leaveOut(file)
		}))
		if log.Level == "warn" || log.Level == "error" {
			line = "[" + log.Level + "] " + line
		}
		line = "\n  " + line
		all.WriteString(line)
		if !isNotice(log) {
			others.WriteString(line)
		} else if !seen[line] {
			seen[line] = true
			notices.WriteString(format.Clip(line, maxNotice))
		}
	}
	if files > 0 {
		const note = "\n[a file is attached only if it is returned, not if it is logged]"
		all.WriteString(note)
		notices.WriteString(note)
	}
	size := len(heading) + all.Len()
	return section{size: size, reserved: notices.Len(), write: func(limit int) string {
		if size <= limit {
			return heading + all.String()
		}
		limit -= len(heading)
		kept := cutMiddle(notices.String(), limit-min(others.Len(), limit/8))
		return heading + cutMiddle(others.String(), limit-len(kept)) + kept
	}}
}
