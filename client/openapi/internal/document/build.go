package document

import (
	"encoding/json"
	"slices"
)

// NewObject returns an empty object.
func NewObject() *Value { return &Value{kind: Object} }

// NewArray returns an array.
func NewArray(items []*Value) *Value { return &Value{kind: Array, items: items} }

// From makes a value of strings, booleans, and slices and maps of those.
func From(value any) *Value {
	if text, ok := value.(string); ok {
		return scalar(text)
	}
	text, _ := json.Marshal(value)
	return FromJSON(text)
}

// Map returns an array or an object with each of its values replaced. Any other value stays as it is.
func (v *Value) Map(replace func(*Value) *Value) *Value {
	if v == nil {
		return nil
	}
	mapped := &Value{kind: v.kind, text: v.text, keys: slices.Clip(v.keys), items: make([]*Value, len(v.items))}
	for i, item := range v.items {
		mapped.items[i] = replace(item)
	}
	return mapped
}
