// Package format writes sizes, JSON and untrusted text into messages.
package format

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Size formats a byte count without rounding, so that a size just over a
// limit never reads as equal to it.
func Size(bytes int64) string {
	for i, unit := range [...]string{"GiB", "MiB", "KiB"} {
		if size := int64(1) << (30 - 10*i); bytes != 0 && bytes%size == 0 {
			return fmt.Sprintf("%d %s", bytes/size, unit)
		}
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// Clip cuts text to at most limit bytes on a character boundary, ending it with
// an ellipsis if anything was cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const ellipsis = "…"
	end := limit - len(ellipsis)
	if end < 0 {
		return ""
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// Reveal spells out every character that a person could not see, line breaks among them, as JSON would.
func Reveal(text string) string {
	return Escape(text, func(r rune) bool {
		return !unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	})
}

// Escape spells out the chosen characters as JSON would.
func Escape(text string, chosen func(rune) bool) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if !chosen(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
