// Package format writes sizes, JSON and untrusted text into messages.
package format

import (
	"fmt"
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
