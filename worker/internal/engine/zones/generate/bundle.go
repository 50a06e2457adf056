package main

import (
	"encoding/binary"
	"maps"
	"slices"
	"unicode/utf16"

	"github.com/paddock/paddock/worker/internal/engine/zones"
)

// A bundle is a resource bundle of ICU's, whose format is described in ICU's uresdata.h.
type bundle struct{ data []byte }

// A resource has its type in the top four bits. The rest is an integer's value, or else an offset in words.
type resource uint32

const (
	stringType  resource = 0 << 28
	bytesType   resource = 1 << 28
	tableType   resource = 4 << 28
	integerType resource = 7 << 28
	arrayType   resource = 8 << 28
	vectorType  resource = 14 << 28
)

// newBundle leaves the first word for the root.
func newBundle() *bundle { return &bundle{make([]byte, 4)} }

func (b *bundle) file(root resource) []byte {
	binary.LittleEndian.PutUint32(b.data, uint32(root))
	return append(zones.Header("ResB"), b.data...)
}

func (b *bundle) add(kind resource, count int, items any) resource {
	r := kind | resource(len(b.data)/4)
	b.data = binary.LittleEndian.AppendUint32(b.data, uint32(count))
	b.data = must(binary.Append(b.data, binary.LittleEndian, items))
	b.align()
	return r
}

func (b *bundle) align() { b.data = append(b.data, make([]byte, -len(b.data)&3)...) }

func integer(n int) resource { return integerType | resource(n)&(1<<28-1) }

func (b *bundle) bytes(items []byte) resource     { return b.add(bytesType, len(items), items) }
func (b *bundle) vector(items []int32) resource   { return b.add(vectorType, len(items), items) }
func (b *bundle) array(items []resource) resource { return b.add(arrayType, len(items), items) }

func (b *bundle) string(s string) resource {
	units := utf16.Encode([]rune(s))
	return b.add(stringType, len(units), append(units, 0))
}

func (b *bundle) table(items map[string]resource) resource {
	var keys, values []resource
	for _, key := range slices.Sorted(maps.Keys(items)) {
		keys, values = append(keys, resource(len(b.data))), append(values, items[key])
		b.data = append(b.data, key+"\x00"...)
	}
	b.align()
	return b.add(tableType, len(items), append(keys, values...))
}
