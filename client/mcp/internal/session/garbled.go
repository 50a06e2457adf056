package session

import (
	"bytes"
	"regexp"
)

// answerStart finds where a message may begin.
var answerStart = regexp.MustCompile(`\{\s*"(jsonrpc|id|result|error)"\s*:`)

// topLevel returns the keys of an object that need not be valid JSON, such as one with a NaN in it or
// without its end. With each key goes the start of its value, which is all of a number.
func topLevel(object []byte) map[string][]byte {
	keys := map[string][]byte{}
	for i, depth := 0, 0; i < len(object); i++ {
		switch object[i] {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return keys
			}
		case '"':
			start := i + 1
			for i++; i < len(object) && object[i] != '"'; i++ {
				if object[i] == '\\' {
					i++
				}
			}
			if i >= len(object) {
				return keys
			}
			value, isKey := bytes.CutPrefix(bytes.TrimLeft(object[i+1:], " \t"), []byte(":"))
			if key := object[start:i]; isKey && depth == 1 && len(key) <= len("jsonrpc") && len(keys) < 16 {
				value = value[:min(len(value), 32)]
				keys[string(key)] = bytes.TrimSpace(value[:bytes.IndexAny(append(value[:len(value):len(value)], ','), ",}")])
			}
		}
	}
	return keys
}
