package infer

import (
	"encoding/json"
	"slices"
)

// shape is the part of JSON Schema that describes Go types. The zero shape accepts anything.
type shape struct {
	Ref           string            `json:"$ref,omitempty"`
	Type          types             `json:"type,omitempty"`
	Title         string            `json:"title,omitempty"`
	Description   string            `json:"description,omitempty"`
	Format        string            `json:"format,omitempty"`
	Encoding      string            `json:"contentEncoding,omitempty"`
	Pattern       string            `json:"pattern,omitempty"`
	Minimum       *int              `json:"minimum,omitempty"`
	Items         *shape            `json:"items,omitempty"`
	MinItems      *int              `json:"minItems,omitempty"`
	MaxItems      *int              `json:"maxItems,omitempty"`
	Properties    properties        `json:"properties,omitempty"`
	Required      []string          `json:"required,omitempty"`
	PropertyNames *shape            `json:"propertyNames,omitempty"`
	Additional    any               `json:"additionalProperties,omitempty"`
	AnyOf         []*shape          `json:"anyOf,omitempty"`
	Defs          map[string]*shape `json:"$defs,omitempty"`
}

func typed(name string) *shape { return &shape{Type: types{name}} }

func (s *shape) orNull() *shape {
	switch {
	case s.Ref != "":
		return &shape{AnyOf: []*shape{s, typed("null")}}
	case s.Type != nil && !slices.Contains(s.Type, "null"):
		s.Type = append(s.Type, "null")
	}
	return s
}

type types []string

func (t types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// properties keeps a struct's order, which a map would lose.
type properties []property

type property struct {
	name  string
	shape *shape
}

func (ps properties) MarshalJSON() ([]byte, error) {
	text := []byte{'{'}
	for i, p := range ps {
		member, err := json.Marshal(map[string]*shape{p.name: p.shape})
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, member[1:len(member)-1]...)
	}
	return append(text, '}'), nil
}
