// Package terminal formats a job's events and outcome for a person. Text that a
// program or a tool chose passes through [Escape] before it is written.
package terminal

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/paddock/paddock/internal/format"
)

// unsafe reports whether a terminal would act on r, or reorder its neighbours.
func unsafe(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape spells out every control character but line feed and tab.
func Escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t' || !unsafe(r):
			out.WriteRune(r)
		case r == '\r':
			out.WriteString(`\r`)
		case r < 0x80:
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// EscapeLine is [Escape] for text that must stay on its line, and in its column.
func EscapeLine(text string) string {
	return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(Escape(text))
}

// reveal is [EscapeLine] for text that a person vouches for. It also spells out, as JSON
// would, every character that takes no room or looks like a plain space.
func reveal(text string) string { return format.Reveal(EscapeLine(text)) }

// EscapeJSON spells out the control characters that JSON lets stand in a
// string. The value stays the same.
func EscapeJSON(text string) string {
	return format.Escape(text, func(r rune) bool { return r >= 0x7f && unsafe(r) })
}
