package schema

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// scanner splits valid JSON into tokens. Unlike a json.Decoder it leaves them as they were written, and allocates nothing.
type scanner struct {
	text []byte
	// end is the offset after the last token.
	end int
}

var separators, numberEnds = byteSet(" \t\r\n,:"), byteSet(" \t\r\n,]}")

func byteSet(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

// next returns a bracket, a brace or a scalar, or nil at the end of the text.
func (s *scanner) next() []byte {
	for s.end < len(s.text) && separators[s.text[s.end]] {
		s.end++
	}
	if s.end == len(s.text) {
		return nil
	}
	start := s.end
	s.end++
	switch s.text[start] {
	case '{', '}', '[', ']':
	case '"':
		for ; s.text[s.end] != '"'; s.end++ {
			if s.text[s.end] == '\\' {
				s.end++
			}
		}
		s.end++
	default:
		for s.end < len(s.text) && !numberEnds[s.text[s.end]] {
			s.end++
		}
	}
	return s.text[start:s.end]
}

// skip reads the rest of the value that starts with token.
func (s *scanner) skip(token []byte) {
	for depth := 0; ; token = s.next() {
		switch token[0] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 {
			return
		}
	}
}

func isNumber(token []byte) bool { return token[0] == '-' || isDigit(token[0]) }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func unquote(token []byte) string {
	if bytes.IndexByte(token, '\\') < 0 && utf8.Valid(token) {
		return string(token[1 : len(token)-1])
	}
	var text string
	_ = json.Unmarshal(token, &text) // the token is a valid string
	return text
}
