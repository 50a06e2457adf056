package pipe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// A record is its length as four bytes, and then its values. A value is a tag, then eight bytes for a
// number, or a length and the content for a string or bytes. All is little-endian. engine/host.cc has the other end.
const (
	tagNil = iota
	tagFalse
	tagTrue
	tagNumber
	tagString
	tagBytes
)

// maxValues keeps the memory of a decoded record in proportion to its size.
const maxValues = 1 << 18

// Text is a string that Go holds as bytes.
type Text []byte

// Record is a list of values. One that was read has nil, bool, float64, [Text] and []byte,
// and an accessor gives the zero value for a value that is missing or of another type.
type Record []any

func at[T any](r Record, i int) (value T) {
	if i < len(r) {
		value, _ = r[i].(T)
	}
	return value
}

// Text returns value i, if it is a string, without copying it.
func (r Record) Text(i int) []byte { return at[Text](r, i) }

// String returns value i.
func (r Record) String(i int) string { return string(r.Text(i)) }

// Bytes returns value i.
func (r Record) Bytes(i int) []byte { return at[[]byte](r, i) }

// Bool returns value i.
func (r Record) Bool(i int) bool { return at[bool](r, i) }

// Number returns value i.
func (r Record) Number(i int) float64 { return at[float64](r, i) }

// Int returns value i without its fraction, or zero if it is not a safe integer's size.
func (r Record) Int(i int) int {
	if n := r.Number(i); n >= -1<<53 && n <= 1<<53 {
		return int(n)
	}
	return 0
}

// Append adds a record to dst. Its values may also be int, int64 and string.
func Append(dst []byte, values ...any) []byte {
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	for _, value := range values {
		dst = appendValue(dst, value)
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// Output is records to write, in parts. A long value is a part of its own, which saves a copy.
type Output [][]byte

// add is [Append].
func (o Output) add(values ...any) Output {
	const long = 64 << 10
	if len(o) == 0 {
		o = append(o, nil)
	}
	first := len(o) - 1
	start := len(o[first])
	o[first] = append(o[first], 0, 0, 0, 0)
	for _, value := range values {
		content, tag := bytesOf(value)
		if last := len(o) - 1; len(content) > long {
			o[last] = binary.LittleEndian.AppendUint32(append(o[last], tag), uint32(len(content)))
			o = append(o, content, nil)
		} else {
			o[last] = appendValue(o[last], value)
		}
	}
	size := -start - 4
	for _, part := range o[first:] {
		size += len(part)
	}
	binary.LittleEndian.PutUint32(o[first][start:], uint32(size))
	return o
}

func bytesOf(value any) (content []byte, tag byte) {
	if text, ok := value.(Text); ok {
		return text, tagString
	}
	content, _ = value.([]byte)
	return content, tagBytes
}

func appendValue(dst []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(dst, tagNil)
	case bool:
		if v {
			return append(dst, tagTrue)
		}
		return append(dst, tagFalse)
	case int:
		return appendNumber(dst, float64(v))
	case int64:
		return appendNumber(dst, float64(v))
	case float64:
		return appendNumber(dst, v)
	case string:
		return appendSized(dst, tagString, v)
	case Text:
		return appendSized(dst, tagString, v)
	case []byte:
		return appendSized(dst, tagBytes, v)
	}
	panic(fmt.Sprintf("pipe: a record cannot hold a %T", value))
}

func appendNumber(dst []byte, n float64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, tagNumber), math.Float64bits(n))
}

func appendSized[T ~string | ~[]byte](dst []byte, tag byte, content T) []byte {
	dst = slices.Grow(dst, len(content)+64)
	return append(binary.LittleEndian.AppendUint32(append(dst, tag), uint32(len(content))), content...)
}

var errMalformed = errors.New("a malformed record")

// ReadRecord reads one record of at most limit bytes, and nothing beyond it. It returns io.EOF only between records.
func ReadRecord(r io.Reader, limit int) (Record, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(header[:]))
	if size > int64(limit) {
		return nil, fmt.Errorf("a record of %d bytes exceeds the bound of %d", size, limit)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	return decode(body)
}

func decode(body []byte) (Record, error) {
	record := make(Record, 0, min(len(body), 6))
	for len(body) > 0 && len(record) < maxValues {
		tag := body[0]
		body = body[1:]
		switch {
		case tag == tagNil:
			record = append(record, nil)
		case tag == tagFalse, tag == tagTrue:
			record = append(record, tag == tagTrue)
		case tag == tagNumber && len(body) >= 8:
			record = append(record, math.Float64frombits(binary.LittleEndian.Uint64(body)))
			body = body[8:]
		case (tag == tagString || tag == tagBytes) && len(body) >= 4 && int64(binary.LittleEndian.Uint32(body)) <= int64(len(body)-4):
			end := 4 + int(binary.LittleEndian.Uint32(body))
			if tag == tagString {
				record = append(record, Text(body[4:end:end]))
			} else {
				record = append(record, body[4:end:end])
			}
			body = body[end:]
		default:
			return nil, errMalformed
		}
	}
	if len(body) > 0 {
		return nil, errMalformed
	}
	return record, nil
}
