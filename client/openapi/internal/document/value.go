// Package document reads JSON and YAML documents that refer to one another.
package document

import (
	"encoding/json"
	"iter"
	"net/url"
	"slices"
	"strconv"

	"github.com/paddock/paddock/internal/format"
)

// Kind is a JSON type.
type Kind byte

// The kinds. An absent value is Null.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// Value is a JSON value that keeps its keys in order and its numbers as written. A nil *Value is absent, and every method takes one.
type Value struct {
	kind Kind
	// text is a scalar's. items has an array's items, or an object's values in the order of keys.
	text  string
	items []*Value
	keys  []string
	// index finds the keys of a large object.
	index map[string]int
	// base is where an object's references start from.
	base *url.URL
	// inner is the [Value.Size] of the keys and items that were read into it, and depth is how many levels they have.
	inner, depth int
}

// Step is what a value counts for besides its text, and what a look at one costs.
const Step = 32

// Size is about how many bytes a value that was read would take, with its aliases written out.
func (v *Value) Size() int {
	if v == nil {
		return 0
	}
	return Step + len(v.text) + v.inner
}

func (v *Value) add(item *Value) {
	v.count("", item)
	v.items = append(v.items, item)
}

func (v *Value) count(key string, item *Value) {
	if item != nil {
		v.inner, v.depth = v.inner+len(key)+item.Size(), max(v.depth, item.depth+1)
	}
}

// Kind returns the value's type.
func (v *Value) Kind() Kind {
	if v == nil {
		return Null
	}
	return v.kind
}

// Text returns a string, or a number or a boolean as it is written. Anything else gives "".
func (v *Value) Text() string {
	if v == nil {
		return ""
	}
	return v.text
}

// True reports whether the value is true, or the text "true".
func (v *Value) True() bool { return v.Text() == "true" }

// Items returns an array's items.
func (v *Value) Items() []*Value {
	if v.Kind() != Array {
		return nil
	}
	return v.items
}

// Texts returns the [Value.Text] of an array's items, or of a lone string.
func (v *Value) Texts() (texts []string) {
	if v.Kind() == String {
		return []string{v.text}
	}
	for _, item := range v.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Get returns an object's member.
func (v *Value) Get(key string) *Value {
	if i := v.find(key); i >= 0 {
		return v.items[i]
	}
	return nil
}

// Members yields an object's members in order.
func (v *Value) Members() iter.Seq2[string, *Value] {
	return func(yield func(string, *Value) bool) {
		for i := 0; v != nil && i < len(v.keys); i++ {
			if !yield(v.keys[i], v.items[i]) {
				return
			}
		}
	}
}

// smallObject is how many keys are quicker to search than to index.
const smallObject = 16

func (v *Value) find(key string) int {
	if v == nil {
		return -1
	}
	if v.index != nil {
		return v.index[key] - 1
	}
	return slices.Index(v.keys, key)
}

// Set adds a member to an object, or replaces it.
func (v *Value) Set(key string, value *Value) {
	if v.Kind() != Object {
		return
	}
	v.count(key, value)
	if i := v.find(key); i >= 0 {
		v.items[i] = value
		return
	}
	v.keys, v.items = append(v.keys, key), append(v.items, value)
	if len(v.keys) > smallObject && v.index == nil {
		v.index = map[string]int{}
	}
	for i := len(v.index); v.index != nil && i < len(v.keys); i++ {
		v.index[v.keys[i]] = i + 1
	}
}

// AppendJSON adds the value's JSON text to dst.
func (v *Value) AppendJSON(dst []byte) []byte {
	switch v.Kind() {
	case Null:
		return append(dst, "null"...)
	case String:
		return AppendString(dst, v.text)
	case Array, Object:
		brackets := "[]"
		if v.kind == Object {
			brackets = "{}"
		}
		dst = append(dst, brackets[0])
		for i, item := range v.items {
			if i > 0 {
				dst = append(dst, ',')
			}
			if v.kind == Object {
				dst = append(AppendString(dst, v.keys[i]), ':')
			}
			dst = item.AppendJSON(dst)
		}
		return append(dst, brackets[1])
	}
	return append(dst, v.text...)
}

// AppendString adds text to dst as a JSON string.
func AppendString(dst []byte, text string) []byte {
	quoted, _ := format.JSON(text) // A string always encodes.
	return append(dst, quoted...)
}

// scalar makes a value of what a json.Decoder gives.
func scalar(token json.Token) *Value {
	switch token := token.(type) {
	case string:
		return &Value{kind: String, text: token}
	case json.Number:
		return &Value{kind: Number, text: string(token)}
	case bool:
		return &Value{kind: Bool, text: strconv.FormatBool(token)}
	}
	return new(Value)
}
