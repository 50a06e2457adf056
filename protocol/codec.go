package protocol

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/paddock/paddock/internal/format"
)

// Bounds on the shape of a message, which keep decoding's memory in proportion to its input.
const (
	maxDepth = 16
	maxItems = 1 << 18
	// MaxBatch is the most messages that one packet holds.
	MaxBatch = 1024
)

// Encode appends the msgpack form of a [Request], a [Packet], or a struct of
// like parts, to dst.
func Encode(dst []byte, v any) []byte {
	if p, ok := v.(*Packet); ok {
		return encodeMap(dst, p)
	}
	return encodeByTags(dst, v)
}

func encodeByTags(dst []byte, v any) []byte {
	buffer := bytes.NewBuffer(dst)
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(buffer)
	encoder.UseCompactInts(true)
	if err := encoder.Encode(v); err != nil {
		panic(fmt.Errorf("protocol: %T is not a message: %w", v, err))
	}
	return buffer.Bytes()
}

// Decode fills v from untrusted bytes, skipping unknown fields. A [Packet] may
// keep a reference to them, so they must not be changed afterwards.
func Decode(data []byte, v any) error {
	err := checkShape(data)
	if p, isPacket := v.(*Packet); err == nil && isPacket {
		err = decodeMap(data, len(data), p)
	} else if err == nil {
		err = msgpack.Unmarshal(data, v)
	}
	if err != nil {
		return fmt.Errorf("malformed message: %s", format.Clip(err.Error(), 200))
	}
	return nil
}

var errTruncated = errors.New("it claims more bytes than it has")

// checkShape walks one msgpack map without allocating. The library would trust
// claimed lengths, recurse without limit, and look inside extension types.
func checkShape(data []byte) error {
	if len(data) == 0 || !isMap(data[0]) {
		return errors.New("it is not a msgpack map")
	}
	remaining := [maxDepth + 1]uint64{1} // items still to read at each depth
	var total uint64
	for depth := 0; depth >= 0; {
		if remaining[depth] == 0 {
			depth--
			continue
		}
		remaining[depth]--
		size, items, err := header(data)
		if err != nil {
			return err
		}
		if size+items > uint64(len(data)) {
			return errTruncated
		}
		data = data[size:]
		if items == 0 {
			continue
		}
		if total += items; total > maxItems {
			return fmt.Errorf("it has more than %d items", maxItems)
		}
		if depth++; depth > maxDepth {
			return fmt.Errorf("it nests deeper than %d", maxDepth)
		}
		remaining[depth] = items
	}
	if len(data) > 0 {
		return errors.New("bytes follow its end")
	}
	return nil
}

// header reads the item at the start of data: its own size in bytes, and how many items it contains.
func header(data []byte) (size, items uint64, err error) {
	if len(data) == 0 {
		return 0, 0, errTruncated
	}
	// length reads the big-endian number of the given width after the tag.
	length := func(width uint64) (n uint64) {
		if size = 1 + width; size > uint64(len(data)) {
			err = errTruncated
			return 0
		}
		for _, b := range data[1:size] {
			n = n<<8 | uint64(b)
		}
		return n
	}
	var payload uint64
	switch tag := data[0]; {
	case tag <= 0x7f, tag >= 0xe0, tag == 0xc0, tag == 0xc2, tag == 0xc3: // small integers, nil, booleans
		size = 1
	case tag <= 0x8f: // small map
		size, items = 1, 2*uint64(tag&0x0f)
	case tag <= 0x9f: // small array
		size, items = 1, uint64(tag&0x0f)
	case tag <= 0xbf: // small string
		size, payload = 1, uint64(tag&0x1f)
	case tag >= 0xc4 && tag <= 0xc6: // binary
		payload = length(1 << (tag - 0xc4))
	case tag == 0xca, tag == 0xcb: // floats
		length(4 << (tag - 0xca))
	case tag >= 0xcc && tag <= 0xcf: // unsigned, which the library would wrap around
		if length(1<<(tag-0xcc)) >= 1<<63 {
			err = errors.New("an integer is out of range")
		}
	case tag >= 0xd0 && tag <= 0xd3: // signed
		length(1 << (tag - 0xd0))
	case tag >= 0xd9 && tag <= 0xdb: // string
		payload = length(1 << (tag - 0xd9))
	case tag == 0xdc, tag == 0xdd: // array
		items = length(2 << (tag - 0xdc))
	case tag == 0xde, tag == 0xdf: // map
		items = 2 * length(2<<(tag-0xde))
	default:
		err = fmt.Errorf("type 0x%02x is not allowed", tag)
	}
	return size + payload, items, err
}
