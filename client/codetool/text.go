package codetool

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/paddock/paddock/internal/format"
)

// markRoom is enough for a mark that says how much was cut.
const markRoom = 48

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

// printable escapes control characters, line breaks among them, but not tabs.
func printable(text string) string {
	return format.Escape(text, func(r rune) bool {
		return r != '\t' && (r < ' ' || r > '~') && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
	})
}

// indented keeps a program's lines from passing for headings of ours.
func indented(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n  ")
}

// boundary is the start of the character at or before byte i.
func boundary(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// cutEnd fits text into limit bytes, and says so.
func cutEnd(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := boundary(text, max(0, limit-markRoom))
	return format.Clip(fmt.Sprintf("%s… [cut: %d more bytes]", text[:end], len(text)-end), limit)
}

// cutMiddle is for text whose end matters as much as its start.
func cutMiddle(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	half := max(0, limit-markRoom) / 2
	head, tail := boundary(text, half), boundary(text, len(text)-half)
	return format.Clip(fmt.Sprintf("%s… [cut: %d bytes] …%s", text[:head], tail-head, text[tail:]), limit)
}
