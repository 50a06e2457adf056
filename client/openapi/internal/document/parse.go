package document

import (
	"bytes"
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
			v.items = append(v.items, item)
		}
	}
	_, _ = decoder.Token()
	return v
}

// parse reads JSON or YAML. YAML's parser alone would do, but that it refuses some of JSON's escapes.
func parse(text []byte, base *url.URL) (*Value, error) {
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
	r := yamlReader{base: base, room: MaxSize}
	return r.read(root.Content[0], 0), r.err
}

// maxDepth bounds nesting through aliases, one of which may stand for what holds it.
const maxDepth = 1000

type yamlReader struct {
	base *url.URL
	// room is how much more the document may hold, since aliases can make a small one vast.
	room int
	err  error
}

func (r *yamlReader) read(n *yaml.Node, depth int) *Value {
	if r.room -= len(n.Value) + 4; r.err == nil && (r.room < 0 || depth > maxDepth) {
		r.err = fmt.Errorf("line %d: with its aliases written out, it is over %d MiB, or over %d levels deep", n.Line, MaxSize>>20, maxDepth)
	}
	switch {
	case r.err != nil:
		return nil
	case n.Kind == yaml.AliasNode:
		r.room -= 64 // What an alias repeats takes memory, and no room in the file.
		return r.read(n.Alias, depth+1)
	case n.Kind == yaml.SequenceNode:
		v := &Value{kind: Array}
		for _, item := range n.Content {
			v.items = append(v.items, r.read(item, depth+1))
		}
		return v
	case n.Kind == yaml.MappingNode:
		return r.readMapping(n, depth+1)
	}
	return yamlScalar(n)
}

func (r *yamlReader) readMapping(n *yaml.Node, depth int) *Value {
	v := &Value{kind: Object, base: r.base}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], r.read(n.Content[i+1], depth)
		if r.room -= len(key.Value); key.Tag != "!!merge" {
			v.Set(key.Value, value)
			continue
		}
		for _, merged := range append(value.Items(), value) {
			for key, value := range merged.Members() {
				if v.Get(key) == nil {
					v.Set(key, value)
				}
			}
		}
	}
	return v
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
