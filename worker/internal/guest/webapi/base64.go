package webapi

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

// asciiWhitespace is what the web's standards mean by the term.
const asciiWhitespace = "\t\n\f\r "

// atob(data) is the Infra standard's forgiving-base64 decode, with one character for each byte.
func atob(args native.Args) (any, error) {
	data := strings.Map(func(r rune) rune {
		if r <= ' ' && strings.ContainsRune(asciiWhitespace, r) {
			return -1
		}
		return r
	}, args.String(0))
	if len(data)%4 == 0 {
		data = strings.TrimSuffix(strings.TrimSuffix(data, "="), "=")
	}
	decoded, err := base64.RawStdEncoding.DecodeString(data)
	if err != nil {
		hint := ""
		if strings.ContainsAny(data, "-_") {
			hint = `; for base64url, use Uint8Array.fromBase64(text, {alphabet: "base64url"})`
		}
		return nil, errorf("InvalidCharacterError", "atob: the string is not valid base64%s", hint)
	}
	var latin1 strings.Builder
	latin1.Grow(len(decoded))
	for _, b := range decoded {
		latin1.WriteRune(rune(b))
	}
	return text(latin1.String())
}

// btoa(data) encodes a string whose characters each stand for a byte.
func btoa(args native.Args) (any, error) {
	data := make([]byte, 0, len(args.String(0)))
	for _, r := range args.String(0) {
		if r > unicode.MaxLatin1 {
			return nil, errorf("InvalidCharacterError",
				"btoa: %U is outside Latin-1; to encode text as UTF-8, use new TextEncoder().encode(text).toBase64()", r)
		}
		data = append(data, byte(r))
	}
	return text(base64.StdEncoding.EncodeToString(data))
}

// toBase64(bytes, urlAlphabet, omitPadding).
func toBase64(args native.Args) (any, error) {
	encoding := base64.StdEncoding
	if args.Bool(1) {
		encoding = base64.URLEncoding
	}
	if args.Bool(2) {
		encoding = encoding.WithPadding(base64.NoPadding)
	}
	return text(encoding.EncodeToString(args.Bytes(0)))
}

// toHex(bytes).
func toHex(args native.Args) (any, error) { return text(hex.EncodeToString(args.Bytes(0))) }
