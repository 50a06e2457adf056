package protocol

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
)

// Every tool call is encoded or decoded eight times on its way, and the library's
// reflection made that a sixth of its cost. So packets and messages list their
// fields here, once for both directions. A test holds these lists to the struct tags.

func (p *Packet) fields(c *codec) {
	integer(c, "seq", &p.Seq)
	integer(c, "ack", &p.Ack)
	c.batch("messages", &p.Messages)
	c.other("want", &p.Want, p.Want != nil)
	c.other("fragment", &p.Fragment, p.Fragment != nil)
	c.binary("data", &p.Data)
	text(c, "notice", &p.Notice)
	c.other("fault", &p.Fault, p.Fault != nil)
	c.other("status", &p.Status, p.Status != nil)
	c.list("jobs", &p.Jobs, len(p.Jobs) > 0)
}

func (m *Message) fields(c *codec) {
	text(c, "kind", &m.Kind)
	integer(c, "id", &m.ID)
	text(c, "provider", &m.Provider)
	text(c, "tool", &m.Tool)
	c.binary("value", &m.Value)
	integer(c, "valueSize", &m.ValueSize)
	c.other("binary", &m.Binary, m.Binary)
	c.other("http", &m.HTTP, m.HTTP != nil)
	c.other("error", &m.Error, m.Error != nil)
	text(c, "status", &m.Status)
	integer(c, "httpStatus", &m.HTTPStatus)
	integer(c, "elapsed", &m.Elapsed)
	text(c, "level", &m.Level)
	text(c, "text", &m.Text)
	integer(c, "maxMessage", &m.MaxMessage)
	integer(c, "maxFragmented", &m.MaxFragmented)
	text(c, "trace", &m.Trace)
	integer(c, "maxInFlight", &m.MaxInFlight)
	c.other("clock", &m.Clock, m.Clock != nil)
	c.other("idle", &m.Idle, m.Idle != nil)
	c.other("fault", &m.Fault, m.Fault != nil)
	text(c, "executionId", &m.ExecutionID)
	c.other("handles", &m.Handles, len(m.Handles) > 0)
}

// codec either appends each field that is set to out, or stores item in the field named key.
type codec struct {
	out   []byte
	count uint16

	decoding  bool
	key, item []byte
	// whole is the size of everything being decoded.
	whole int
	err   error
}

const nilTag = 0xc0

// visit takes a *Packet or a *Message. Unlike an interface's method, it lets the codec stay on the stack.
func (c *codec) visit(v any) {
	switch v := v.(type) {
	case *Packet:
		v.fields(c)
	case *Message:
		v.fields(c)
	}
}

func encodeMap(out []byte, v any) []byte {
	c := codec{out: append(out, 0xde, 0, 0)}
	c.visit(v)
	binary.BigEndian.PutUint16(c.out[len(out)+1:], c.count)
	return c.out
}

// decodeMap takes bytes that have passed checkShape.
func decodeMap(data []byte, whole int, v any) error {
	size, items, _ := header(data)
	if !isMap(data[0]) {
		return fmt.Errorf("type 0x%02x stands where a map should", data[0])
	}
	c := codec{decoding: true, whole: whole}
	for data = data[size:]; items > 0 && c.err == nil; items -= 2 {
		c.item, data = cutItem(data)
		c.key = c.payload()
		if c.item, data = cutItem(data); c.item[0] != nilTag {
			c.visit(v)
		}
	}
	return c.err
}

func isMap(tag byte) bool { return tag&0xf0 == 0x80 || tag == 0xde || tag == 0xdf }

// cutItem splits off the first item, with all that it contains.
func cutItem(data []byte) (item, rest []byte) {
	var end uint64
	for left := uint64(1); left > 0; left-- {
		size, items, _ := header(data[end:])
		end, left = end+size, left+items
	}
	return data[:end:end], data[end:]
}

// reads reports whether the item being decoded belongs to this field.
func (c *codec) reads(name string) bool { return c.decoding && string(c.key) == name }

// writes writes the name of a field that is set, and reports whether its value must follow.
func (c *codec) writes(name string, set bool) bool {
	if c.decoding || !set {
		return false
	}
	c.count++
	c.out = append(append(c.out, 0xa0|byte(len(name))), name...)
	return true
}

func (c *codec) mismatch(want string) {
	c.err = fmt.Errorf("type 0x%02x stands where %s should", c.item[0], want)
}

// payload is the content of an item that is a string or binary.
func (c *codec) payload() []byte {
	switch tag := c.item[0]; {
	case tag&0xe0 == 0xa0:
		return c.item[1:]
	case tag >= 0xc4 && tag <= 0xc6:
		return c.item[1+1<<(tag-0xc4):]
	case tag >= 0xd9 && tag <= 0xdb:
		return c.item[1+1<<(tag-0xd9):]
	}
	c.mismatch("a string")
	return nil
}

// length writes the header of a string or binary, given the tag for one of up to 255 bytes.
func (c *codec) length(shortTag byte, n int) {
	if n <= 0xff {
		c.out = append(c.out, shortTag, byte(n))
	} else {
		c.out = binary.BigEndian.AppendUint32(append(c.out, shortTag+2), uint32(n))
	}
}

func text[T ~string](c *codec, name string, field *T) {
	if c.reads(name) {
		*field = T(c.payload())
	} else if c.writes(name, *field != "") {
		c.length(0xd9, len(*field))
		c.out = append(c.out, *field...)
	}
}

func (c *codec) binary(name string, field *[]byte) {
	if c.reads(name) {
		// A large value stays in place. A small one must not keep a large packet alive.
		if *field = c.payload(); len(*field) < c.whole/2 {
			*field = bytes.Clone(*field)
		}
	} else if c.writes(name, len(*field) > 0) {
		c.length(0xc4, len(*field))
		c.out = append(c.out, *field...)
	}
}

func integer[T int | int64 | uint64](c *codec, name string, field *T) {
	if c.writes(name, *field != 0) {
		if n := int64(*field); n >= 0 && n < 0x80 {
			c.out = append(c.out, byte(n))
		} else {
			c.out = binary.BigEndian.AppendUint64(append(c.out, 0xd3), uint64(n))
		}
	}
	if !c.reads(name) {
		return
	}
	var n int64
	switch tag := c.item[0]; {
	case tag < 0x80 || tag >= 0xe0:
		n = int64(int8(tag))
	case tag >= 0xcc && tag <= 0xd3:
		if tag >= 0xd0 && c.item[1] >= 0x80 {
			n = -1 // sign extension
		}
		for _, b := range c.item[1:] {
			n = n<<8 | int64(b)
		}
	default:
		c.mismatch("an integer")
	}
	if *field = T(n); n < 0 && *field > 0 {
		c.mismatch("an unsigned integer")
	}
}

func (c *codec) batch(name string, field *[]Message) {
	if c.writes(name, len(*field) > 0) {
		c.out = binary.BigEndian.AppendUint16(append(c.out, 0xdc), uint16(len(*field)))
		for i := range *field {
			c.out = encodeMap(c.out, &(*field)[i])
		}
	}
	if !c.reads(name) {
		return
	}
	size, items, _ := header(c.item)
	// One byte of input can ask for a whole Message.
	if tag := c.item[0]; tag&0xf0 != 0x90 && tag != 0xdc && tag != 0xdd || items > MaxBatch || *field != nil {
		c.mismatch(fmt.Sprintf("the one list of at most %d messages", MaxBatch))
		return
	}
	*field = make([]Message, items)
	for i, rest := 0, c.item[size:]; i < len(*field) && c.err == nil; i++ {
		var message []byte
		message, rest = cutItem(rest)
		c.err = decodeMap(message, c.whole, &(*field)[i])
	}
}

// other leaves a field that few messages have to the library.
func (c *codec) other(name string, field any, set bool) {
	if c.reads(name) {
		c.err = msgpack.Unmarshal(c.item, field)
	} else if c.writes(name, set) {
		c.out = encodeByTags(c.out, field)
	}
}

// list is other for a list of structs, where one byte of input can ask for a whole item.
func (c *codec) list(name string, field any, set bool) {
	if c.reads(name) {
		if _, items, _ := header(c.item); items > MaxBatch {
			c.mismatch(fmt.Sprintf("a list of at most %d items", MaxBatch))
			return
		}
	}
	c.other(name, field, set)
}
