package codetool

import (
	"encoding/json"
	"strings"
)

// These functions read JSON text that is valid and compact. They work on the text itself, which keeps
// the order of keys and the digits of numbers, and needs no memory for each of a million small items.

// endOfValue returns the index after the value that starts at text[i].
func endOfValue(text string, i int) int {
	for depth := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth < 0 {
				return i
			}
		case ',', ':':
			if depth == 0 {
				return i
			}
		}
	}
	return i
}

// unquote returns the content of a JSON string.
func unquote(quoted string) string {
	text := quoted[1 : len(quoted)-1]
	if strings.Contains(text, `\`) {
		_ = json.Unmarshal([]byte(quoted), &text) // It is valid.
	}
	return text
}
