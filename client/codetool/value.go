package codetool

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/paddock/paddock/internal/format"
)

// valueSection shows a run's value without its files. Writing the section stores the JSON that it holds in shown.
func valueSection(raw json.RawMessage, files *attacher, wrote bool, shown *shown) section {
	const heading = "Result: "
	value := printable(detach(compact(raw), files))
	note := fmt.Sprintf("\n[shortened from %d bytes; a program can return the part that you need]", len(value))
	if wrote {
		note = fmt.Sprintf("\n[shortened from %d bytes; running the program again would repeat its writes]", len(value))
	}
	return section{size: len(heading) + len(value), write: func(limit int) string {
		room := limit - len(heading)
		// Under the smallest budgets, the marks in the value have to do.
		if len(value) <= room || room < 2*len(note) {
			note = ""
		}
		shown.value = json.RawMessage(shorten(value, room-len(note), 0))
		return heading + string(shown.value) + note
	}}
}

// compact returns valid JSON without white space. Whatever else an executor gives becomes a string.
func compact(raw json.RawMessage) string {
	if len(raw) == 0 {
		return "null"
	}
	var text bytes.Buffer
	if json.Compact(&text, raw) != nil {
		quoted, _ := format.JSON(string(raw)) // A string always encodes.
		return string(quoted)
	}
	return text.String()
}

// hintToReturn is for a program that showed nothing.
func hintToReturn(wrote bool) string {
	const hint = "The program returned nothing and logged nothing. To see a value, end a program with `return`."
	if wrote {
		return hint + " Its calls were made, so running it again would repeat its writes."
	}
	return hint
}
