package webapi

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

// encodingName(label) gives the Encoding standard's name for a label.
func encodingName(args native.Args) (any, error) {
	found, err := lookUp(args.String(0))
	if err != nil {
		return nil, err
	}
	return htmlindex.Name(found)
}

func lookUp(label string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(label)
	if err != nil || found == encoding.Replacement {
		return nil, errorf("RangeError", "TextDecoder: the encoding %.40q is not supported; use a label such as utf-8, utf-16le or latin1", label)
	}
	return found, nil
}

// decode(encodingName, bytes, fatal) decodes to the end. A byte order mark is kept.
func decode(args native.Args) (any, error) {
	name, data := args.String(0), args.Bytes(1)
	var decoded string
	var valid bool
	switch name {
	case "utf-8":
		decoded, valid = decodeUTF8(data)
	case "utf-16le", "utf-16be":
		decoded, valid = decodeUTF16(data, byteOrder(name))
	default:
		legacy, err := lookUp(name)
		if err != nil {
			return nil, err
		}
		decoded = decodeLegacy(data, legacy)
		valid = !strings.ContainsRune(decoded, utf8.RuneError)
	}
	if !valid && args.Bool(2) {
		return nil, errorf("TypeError", "TextDecoder: the data is not valid %s", name)
	}
	return text(decoded)
}

func decodeUTF8(data []byte) (decoded string, valid bool) {
	if utf8.Valid(data) {
		return string(data), true
	}
	return replacing(data, unicode.UTF8), false
}

// replacing decodes with U+FFFD for what is malformed, which is why no decoder fails.
func replacing(data []byte, from encoding.Encoding) string {
	decoded, _ := from.NewDecoder().Bytes(data)
	return string(decoded)
}

func byteOrder(name string) binary.ByteOrder {
	if name == "utf-16be" {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

func decodeUTF16(data []byte, order binary.ByteOrder) (decoded string, valid bool) {
	whole := wholeUTF16(data, order)
	var out strings.Builder
	out.Grow(len(data) / 2)
	valid = true
	for i := 0; i < whole; i += 2 {
		r := rune(order.Uint16(data[i:]))
		if utf16.IsSurrogate(r) {
			var trail rune
			if i+2 < whole {
				trail = rune(order.Uint16(data[i+2:]))
			}
			if r = utf16.DecodeRune(r, trail); r == utf8.RuneError {
				valid = false
			} else {
				i += 2
			}
		}
		out.WriteRune(r)
	}
	if whole < len(data) {
		out.WriteRune(utf8.RuneError)
		valid = false
	}
	return out.String(), valid
}

func decodeLegacy(data []byte, from encoding.Encoding) string {
	table, singleByte := from.(*charmap.Charmap)
	if !singleByte {
		return replacing(data, from)
	}
	var out strings.Builder
	out.Grow(len(data))
	for _, b := range data {
		r := table.DecodeByte(b)
		// The standard maps these unassigned bytes to the C1 controls; the library does not.
		if r == utf8.RuneError && b < 0xA0 {
			r = rune(b)
		}
		out.WriteRune(r)
	}
	return out.String()
}

// wholeCharacters(encodingName, bytes) counts the bytes of a stream's chunk that
// can be decoded now. The guest holds the rest for the next chunk.
func wholeCharacters(args native.Args) (any, error) {
	name, data := args.String(0), args.Bytes(1)
	switch name {
	case "utf-16le", "utf-16be":
		return wholeUTF16(data, byteOrder(name)), nil
	case "iso-2022-jp":
		// Its escapes set a mode that a later call would not know.
		return 0, nil
	}
	legacy, err := lookUp(name)
	if err != nil {
		return nil, err
	}
	decoder, discarded, whole := legacy.NewDecoder(), make([]byte, 4096), 0
	for {
		_, read, err := decoder.Transform(discarded, data[whole:], false)
		whole += read
		if !errors.Is(err, transform.ErrShortDst) {
			return whole, nil
		}
	}
}

func wholeUTF16(data []byte, order binary.ByteOrder) int {
	whole := len(data) &^ 1
	if whole > 0 && order.Uint16(data[whole-2:])&0xFC00 == 0xD800 {
		return whole - 2
	}
	return whole
}
