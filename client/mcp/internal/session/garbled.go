package session

import (
	"bytes"
	"encoding/json"
	"regexp"
	"time"
)

var (
	objectStart  = regexp.MustCompile(`\{\s*["']`)
	messageStart = regexp.MustCompile(`\{\s*["'](jsonrpc|result)["']`)
	resultStart  = regexp.MustCompile(`^\{\s*["'](content|structuredContent)`)
)

// maxPieces bounds the objects that are looked at in one garbled text.
const maxPieces = 16

// salvage takes a text that is not one message. A server that prints to its standard output may do so on the line
// of an answer, so it looks at each object in it. Any request there is passed over, since it may be an echo of ours.
func (s *Session) salvage(text []byte, origin *request) (found bool) {
	if _, isCall := topLevel(text)["method"]; origin != nil && !isCall {
		defer s.resolve(origin.id, nil, errUnreadable)
	}
	next := objectStart
	for range maxPieces {
		start := next.FindIndex(text)
		if start == nil {
			break
		}
		var piece json.RawMessage
		var m incoming
		if text = text[start[0]:]; json.NewDecoder(bytes.NewReader(text)).Decode(&piece) == nil {
			text, next = text[len(piece):], objectStart
		} else {
			piece, text, next = text, text[1:], messageStart
		}
		if json.Unmarshal(piece, &m) == nil && s.take(&m, origin) || s.failAnswered(piece) {
			found = true
		}
	}
	return found
}

// failAnswered fails the request that an unreadable object answers, and reports whether it is an answer.
func (s *Session) failAnswered(object []byte) bool {
	keys := topLevel(object)
	_, isCall := keys["method"]
	_, isMessage := keys["jsonrpc"]
	result, isResult := keys["result"]
	id, hasID := keys["id"]
	switch {
	case isCall:
		return false
	case hasID && (isMessage || isResult):
		s.failSoon([]*request{{id: parseID(id)}}, errUnreadable)
	case isMessage || resultStart.Match(result):
		s.failSoon(s.calls(), errUnreadable)
	default:
		return false
	}
	return true
}

// failSoon fails requests after a moment, since the text may have been only a log line ahead of the real answer.
func (s *Session) failSoon(requests []*request, cause error) {
	time.AfterFunc(200*time.Millisecond, func() {
		for _, r := range requests {
			s.resolve(r.id, nil, cause)
		}
	})
}

// topLevel returns the keys of an object that need not be valid JSON, such as one with a NaN in it, in Python's
// quotes, or without its end. With each key goes the start of its value, which is all of a number.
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
		case '"', '\'':
			quote, start := object[i], i+1
			for i++; i < len(object) && object[i] != quote; i++ {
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
