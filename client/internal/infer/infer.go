// Package infer derives JSON Schemas from Go types, as encoding/json treats them.
package infer

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/protocol"
)

// Type is what is known of a Go type. It is shared: do not change it.
type Type struct {
	Schema json.RawMessage
	// Err says which part of the type JSON cannot carry.
	Err error

	bytes, collection, addressed bool
}

// inputs and outputs map a reflect.Type to its *Type. A program has finitely many types.
var inputs, outputs sync.Map

// Input describes the JSON that decodes into t.
func Input(t reflect.Type) *Type { return cached(&inputs, t, true) }

// Output describes the JSON that a value of type t becomes, after [Type.Prepare].
func Output(t reflect.Type) *Type { return cached(&outputs, t, false) }

// Prepare turns a pointer to a result into what a handler returns.
func (t *Type) Prepare(pointer any) any {
	value := reflect.ValueOf(pointer).Elem()
	switch {
	case t.bytes && value.IsNil():
		return []byte{}
	case t.bytes:
		return value.Bytes()
	case t.collection && value.IsNil() && value.Kind() == reflect.Map:
		return reflect.MakeMap(value.Type()).Interface()
	case t.collection && value.IsNil():
		return reflect.MakeSlice(value.Type(), 0, 0).Interface()
	case t.addressed:
		return pointer
	}
	return value.Interface()
}

func cached(cache *sync.Map, t reflect.Type, input bool) *Type {
	found, ok := cache.Load(t)
	if !ok {
		found, _ = cache.LoadOrStore(t, describe(t, input))
	}
	described, _ := found.(*Type)
	return described
}

func describe(t reflect.Type, input bool) *Type {
	w := walker{input: input, names: map[value]string{}, open: map[value]bool{}, defs: map[string]*shape{}}
	v := value{Type: t} // Prepare gives it an address if it needs one
	if !input && isBytes(t) && !w.custom(v) {
		return &Type{bytes: true, Schema: json.RawMessage(`{"type":"string","contentEncoding":"base64","` + schema.BytesKeyword + `":true}`)}
	}
	described := &Type{
		collection: (t.Kind() == reflect.Slice || t.Kind() == reflect.Map) && !w.custom(v),
		addressed:  !input && needsAddress(t),
	}
	root := w.nonNull(v)
	// A function that takes a pointer to a struct expects to be able to read it.
	structInput := input && t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct
	if w.nullable(v) && !described.collection && !structInput {
		root = root.orNull()
	}
	if w.err != nil {
		return &Type{Err: w.err}
	}
	root.Defs = w.defs
	described.Schema, described.Err = json.Marshal(root)
	return described
}

// needsAddress reports whether t holds, by value, a type whose marshaler has a
// pointer receiver, such as big.Int. encoding/json misses it unless it is given a pointer.
func needsAddress(t reflect.Type) bool {
	marshals := func(t reflect.Type) bool { return t.Implements(jsonMarshaler) || t.Implements(textMarshaler) }
	switch {
	case marshals(reflect.PointerTo(t)):
		return !marshals(t)
	case t.Kind() == reflect.Array:
		return needsAddress(t.Elem())
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if needsAddress(f.Type) {
				return true
			}
		}
	}
	return false
}

var (
	jsonMarshaler   = reflect.TypeFor[json.Marshaler]()
	jsonUnmarshaler = reflect.TypeFor[json.Unmarshaler]()
	textMarshaler   = reflect.TypeFor[encoding.TextMarshaler]()
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
	zeroer          = reflect.TypeFor[interface{ IsZero() bool }]()
)

// value is a type in a place.
type value struct {
	reflect.Type
	// unaddressable says that a map holds it, so that encoding/json misses marshalers with pointer receivers.
	unaddressable bool
}

// part is a field or an item that v holds by value.
func (v value) part(t reflect.Type) value { return value{t, v.unaddressable && needsAddress(t)} }

func (v value) implements(method reflect.Type) bool {
	if v.unaddressable {
		return v.Implements(method)
	}
	return reflect.PointerTo(v.Type).Implements(method)
}

type walker struct {
	input bool
	// open holds the types being described; one that is met again gets a name and a place in defs.
	open  map[value]bool
	names map[value]string
	defs  map[string]*shape
	path  []string
	err   error
}

func (w *walker) customJSON(t value) bool {
	if w.input {
		return t.implements(jsonUnmarshaler)
	}
	return t.implements(jsonMarshaler)
}

func (w *walker) customText(t value) bool {
	if w.input {
		return t.implements(textUnmarshaler)
	}
	return t.implements(textMarshaler)
}

func (w *walker) custom(t value) bool { return w.customJSON(t) || w.customText(t) }

func (w *walker) nullable(t value) bool {
	return t.Kind() == reflect.Pointer || (t.Kind() == reflect.Slice || t.Kind() == reflect.Map) && !w.custom(t)
}

func (w *walker) shape(t value) *shape {
	if w.nullable(t) {
		return w.nonNull(t).orNull()
	}
	return w.nonNull(t)
}

func (w *walker) nonNull(t value) *shape {
	if t.Name() == "" { // only a named type can hold itself
		return w.expand(t)
	}
	if w.open[t] && w.names[t] == "" {
		name := typeName(t)
		for i := 2; w.defs[name] != nil; i++ {
			name = typeName(t) + strconv.Itoa(i)
		}
		w.names[t], w.defs[name] = name, &shape{}
	}
	if w.names[t] == "" {
		w.open[t] = true
		s := w.expand(t)
		delete(w.open, t)
		if w.names[t] == "" {
			if s.Properties != nil {
				s.Title = typeName(t) // declarations share it under this name
			}
			return s
		}
		w.defs[w.names[t]] = s
	}
	return &shape{Ref: "#/$defs/" + w.names[t]}
}

func typeName(t value) string {
	base, _, _ := strings.Cut(t.Name(), "[")
	return protocol.Alias(base)
}

// known describes the standard types whose JSON their kind does not tell.
func known(t reflect.Type) *shape {
	switch t {
	case reflect.TypeFor[time.Time]():
		return &shape{Type: types{"string"}, Format: "date-time"}
	case reflect.TypeFor[time.Duration]():
		return &shape{Type: types{"integer"}, Format: "nanoseconds"}
	case reflect.TypeFor[big.Int]():
		return &shape{Type: types{"integer"}, Format: "bigint"}
	case reflect.TypeFor[json.Number]():
		return &shape{Type: types{"number"}, Format: "bigint"} // keeps every digit
	}
	return nil
}

func (w *walker) expand(t value) *shape {
	if s := known(t.Type); s != nil && !t.unaddressable {
		return s
	}
	switch {
	case w.customJSON(t):
		return &shape{}
	case w.customText(t):
		return typed("string")
	case isBytes(t.Type):
		return &shape{Type: types{"string"}, Encoding: "base64"}
	case scalar(t.Type) != "":
		s := typed(scalar(t.Type))
		if t.Kind() == reflect.Int64 || t.Kind() == reflect.Uint64 {
			s.Format = t.Kind().String()
		}
		if w.input && reflect.Zero(t.Type).CanUint() {
			s.Minimum = new(0)
		}
		return s
	}
	switch t.Kind() {
	case reflect.Pointer:
		return w.shape(value{Type: t.Elem()})
	case reflect.Slice:
		return &shape{Type: types{"array"}, Items: w.shape(value{Type: t.Elem()})}
	case reflect.Array:
		return &shape{Type: types{"array"}, Items: w.shape(t.part(t.Elem())), MinItems: new(t.Len()), MaxItems: new(t.Len())}
	case reflect.Map:
		held := value{t.Elem(), !w.input && needsAddress(t.Elem())}
		return &shape{Type: types{"object"}, PropertyNames: w.keys(t.Key()), Additional: w.shape(held)}
	case reflect.Struct:
		return w.object(t)
	case reflect.Interface:
		if !w.input || t.NumMethod() == 0 {
			return &shape{}
		}
	default:
	}
	return w.fail("type " + t.String())
}

func (w *walker) fail(what string) *shape {
	switch {
	case w.err != nil:
	case len(w.path) == 0:
		w.err = fmt.Errorf("%s cannot cross as JSON; use a type that encoding/json supports", what)
	default:
		w.err = fmt.Errorf("field %s: %s cannot cross as JSON; change the type, or tag the field `json:\"-\"`", strings.Join(w.path, "."), what)
	}
	return &shape{}
}

func (w *walker) keys(t reflect.Type) *shape {
	switch {
	case scalar(t) == "string", w.input && w.customText(value{Type: t}), !w.input && t.Implements(textMarshaler):
		return nil
	case scalar(t) == "integer":
		return &shape{Pattern: quotedPatterns["integer"]}
	}
	return w.fail("a map key of type " + t.String())
}

// quotedPatterns are the strings that hold a JSON value of each type.
var quotedPatterns = map[string]string{
	"boolean": `^(true|false)$`,
	"integer": `^-?\d+$`,
	"number":  `^-?\d+(\.\d+)?([eE][+-]?\d+)?$`,
	"string":  `^"[\s\S]*"$`,
}

func (w *walker) object(t value) *shape {
	s := &shape{Type: types{"object"}, Additional: false}
	for _, f := range fields(t.Type) {
		if w.input && f.unsettable {
			continue
		}
		held := t.part(f.Type)
		if f.behindPointer {
			held.unaddressable = false
		}
		optional := f.omissible() || w.input && (f.omitEmpty || f.Type.Kind() == reflect.Pointer)
		w.path = append(w.path, f.Name)
		s.Properties = append(s.Properties, property{f.key, w.field(f, held, optional)})
		w.path = w.path[:len(w.path)-1]
		if !optional {
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}

func (w *walker) field(f field, t value, optional bool) *shape {
	s := w.nonNull(t)
	target := t
	if t.Kind() == reflect.Pointer {
		target = value{Type: t.Elem()}
	}
	if f.quoted && !w.custom(target) {
		kind := scalar(target.Type)
		if target.Type == reflect.TypeFor[json.Number]() {
			kind = "number"
		}
		s = &shape{Type: types{"string"}, Pattern: quotedPatterns[kind]}
	}
	// Decoding null leaves a field as it was, just as leaving the field out does.
	if w.input && optional || w.nullable(t) && (w.input || !f.omitsNil()) {
		s = s.orNull()
	}
	s.Description = f.Tag.Get("jsonschema")
	return s
}

// scalar is the JSON type of a boolean, numeric or string kind, or else empty.
func scalar(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return "boolean"
	case kind >= reflect.Int && kind <= reflect.Uintptr:
		return "integer"
	case kind == reflect.Float32 || kind == reflect.Float64:
		return "number"
	case kind == reflect.String:
		return "string"
	}
	return ""
}

func isBytes(t reflect.Type) bool {
	if t.Kind() != reflect.Slice || t.Elem().Kind() != reflect.Uint8 {
		return false
	}
	item := reflect.PointerTo(t.Elem())
	return !item.Implements(jsonMarshaler) && !item.Implements(textMarshaler)
}
