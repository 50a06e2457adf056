package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"go.yaml.in/yaml/v3"
)

// FromJSON reads JSON text. It returns nil for anything else.
func FromJSON(text []byte) *Value { return fromJSON(text, nil) }

func fromJSON(text []byte, base *url.URL) *Value {
	if !json.Valid(text) { // which also bounds its depth
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return readJSON(decoder, base)
}

func readJSON(decoder *json.Decoder, base *url.URL) *Value {
	token, _ := decoder.Token()
	open, composite := token.(json.Delim)
	if !composite {
		return scalar(token)
	}
	v := &Value{kind: Array}
	if open == '{' {
		v.kind, v.base = Object, base
	}
	for decoder.More() {
		if item := readJSON(decoder, base); v.kind == Object {
			v.Set(item.text, readJSON(decoder, base))
		} else {
			v.add(item)
		}
	}
	_, _ = decoder.Token()
	return v
}

// parse reads JSON or YAML. YAML's parser alone would do, but that it refuses some of JSON's escapes.
func (s *Set) parse(text []byte, base *url.URL) (*Value, error) {
	if v := fromJSON(text, base); v != nil {
		return v, nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, errors.New("it is neither JSON nor YAML: " + strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(root.Content) == 0 {
		return nil, errors.New("it is empty")
	}
	r := yamlReader{set: s, base: base, anchors: map[*yaml.Node]*Value{}}
	v := r.read(root.Content[0])
	return v, cmp.Or(r.err, s.Refused)
}

type yamlReader struct {
	set  *Set
	base *url.URL
	// anchors has the values that aliases share.
	anchors map[*yaml.Node]*Value
	err     error
}

func (r *yamlReader) read(n *yaml.Node) (v *Value) {
	switch {
	case r.err != nil, r.set.Refused != nil:
		return nil
	case n.Kind == yaml.AliasNode:
		if v = r.anchors[n.Alias]; v == nil {
			r.err = fmt.Errorf("line %d: the alias *%s stands for what holds it; use a $ref", n.Line, n.Value)
		}
		r.set.Spend(v.Size())
	case n.Kind == yaml.SequenceNode:
		v = &Value{kind: Array}
		for _, item := range n.Content {
			v.add(r.read(item))
		}
	case n.Kind == yaml.MappingNode:
		v = r.readMapping(n)
	default:
		v = yamlScalar(n)
	}
	if n.Anchor != "" {
		r.anchors[n] = v
	}
	return v
}

func (r *yamlReader) readMapping(n *yaml.Node) *Value {
	v := &Value{kind: Object, base: r.base}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := r.read(n.Content[i]), r.read(n.Content[i+1])
		if n.Content[i].Tag != "!!merge" {
			v.Set(cmp.Or(key.Text(), n.Content[i].Value), value)
		} else if r.set.Spend(value.Size()) {
			v.merge(append([]*Value{value}, value.Items()...))
		}
	}
	return v
}

// merge adds the members that an object does not have yet.
func (v *Value) merge(others []*Value) {
	for _, other := range others {
		for key, value := range other.Members() {
			if v.Get(key) == nil {
				v.Set(key, value)
			}
		}
	}
}

func yamlScalar(n *yaml.Node) *Value {
	var decoded any
	switch {
	case n.Tag == "!!null":
		return new(Value)
	case n.Tag != "!!int" && n.Tag != "!!float" && n.Tag != "!!bool":
	case n.Tag != "!!bool" && json.Valid([]byte(n.Value)):
		return &Value{kind: Number, text: n.Value}
	case n.Decode(&decoded) == nil: // such as True, 0x1F or .5
		if text, err := json.Marshal(decoded); err == nil {
			return FromJSON(text)
		}
	}
	return &Value{kind: String, text: n.Value}
}
