// Package webapi holds the Go half of the guest's URL, text encoding, base64 and compression globals.
package webapi

import (
	"fmt"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

// Natives returns the functions that the guest's JavaScript calls, by name.
func Natives() map[string]native.Func {
	return map[string]native.Func{
		"web.parseURL":        parseURL,
		"web.setURL":          setURL,
		"web.percentDecode":   percentDecode,
		"web.encodingName":    encodingName,
		"web.decode":          decode,
		"web.wholeCharacters": wholeCharacters,
		"web.atob":            atob,
		"web.btoa":            btoa,
		"web.toBase64":        toBase64,
		"web.toHex":           toHex,
		"web.deflate":         deflate,
		"web.inflate":         inflate,
	}
}

// maxString is the most bytes of UTF-8 that V8 makes a string from.
const maxString = 1<<29 - 24

// text returns s as a function's result, or the error that V8 gives for a string too long.
func text(s string) (any, error) {
	if len(s) > maxString {
		return nil, errorf("RangeError", "Invalid string length: the result would take %d bytes, and the most is %d", len(s), maxString)
	}
	return s, nil
}

func errorf(name, format string, args ...any) error {
	return &native.Error{Name: name, Message: fmt.Sprintf(format, args...)}
}
