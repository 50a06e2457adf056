package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Vet says why a text is no schema at all. It costs far less than [Parse], and fails on the same texts.
func Vet(raw []byte) error {
	if len(bytes.TrimSpace(raw)) == 0 {
		return nil
	}
	if !json.Valid(raw) {
		return fmt.Errorf("the schema is not JSON: %w", json.Unmarshal(raw, new(json.RawMessage)))
	}
	s := scanner{text: raw}
	switch s.next()[0] {
	case 't', 'f', 'n':
		return nil
	case '{':
	default:
		return errors.New(`a JSON Schema is an object, such as {"type": "object"}, or a boolean`)
	}
	typeStart := byte('n')
	for key := s.next(); key[0] != '}'; key = s.next() {
		token := s.next()
		if unquote(key) == "type" {
			typeStart = token[0]
		}
		s.skip(token)
	}
	if typeStart != 'n' && typeStart != '"' && typeStart != '[' {
		return errors.New(`the schema's "type" must be a name, such as "object", or a list of names`)
	}
	return nil
}

// Parse reads a JSON Schema of any draft, or OpenAPI's dialect. No text, or null,
// accepts anything. A keyword that makes no sense is ignored, so that one slip
// of a server's author does not cost the whole tool.
func Parse(raw []byte) (*Node, error) {
	if err := Vet(raw); err != nil {
		return nil, err
	}
	return parse(raw), nil
}

func parse(vetted []byte) *Node {
	if len(bytes.TrimSpace(vetted)) == 0 {
		return &Node{}
	}
	p := parser{doc: readDocument(vetted), nodes: map[place]*Node{}, scope: newScope()}
	if o, ok := p.doc.root.(*object); ok {
		p.refStandsAlone = strings.Contains(o.text("$schema"), "/draft-0")
	}
	root := p.present(p.doc.root)
	for ; len(p.unfilled) > 0; p.unfilled = p.unfilled[1:] {
		at := p.unfilled[0]
		p.scope = at.scope
		p.fill(p.nodes[at], at.object)
	}
	cutLoops(root)
	return root
}

type place struct {
	object *object
	scope  *scope
}

type parser struct {
	doc   *document
	nodes map[place]*Node
	// unfilled is a queue, so that a long chain of references needs no deep stack.
	unfilled []place
	// scope is that of the node being filled, and scopes counts those made.
	scope  *scope
	scopes int
	// refStandsAlone is the rule up to draft-07: the keywords beside $ref are ignored.
	refStandsAlone bool
}

// node returns nil for an absent schema.
func (p *parser) node(value any) *Node {
	switch v := value.(type) {
	case nil:
		return nil
	case bool:
		return &Node{Never: !v}
	case *object:
		at := place{v, p.enter(p.scope, v.resource)}
		if p.nodes[at] == nil {
			p.nodes[at] = &Node{}
			p.unfilled = append(p.unfilled, at)
		}
		return p.nodes[at]
	}
	return &Node{partial: true}
}

func (p *parser) present(value any) *Node { return cmp.Or(p.node(value), &Node{}) }

func (p *parser) list(values []any) []*Node {
	var nodes []*Node
	for _, value := range values {
		nodes = append(nodes, p.present(value))
	}
	return nodes
}

func (p *parser) fill(n *Node, o *object) {
	n.Title, n.Description = o.text("title"), o.text("description")
	n.Format, n.Encoding = o.text("format"), o.text("contentEncoding")
	n.Deprecated, n.Bytes = o.values["deprecated"] == true, o.values[BytesKeyword] == true
	if value, ok := o.values["default"]; ok {
		n.Default = json.RawMessage(Literal(plain(value)))
	}
	if o.values["nullable"] == true {
		n.AnyOf = []*Node{{}, {Types: []string{"null"}}}
		n = n.AnyOf[0]
	}
	if ref := o.text("$ref"); ref != "" {
		p.refer(n, o, ref, false)
		if p.refStandsAlone {
			return
		}
	}
	n.AllOf, n.AnyOf, n.OneOf = p.list(o.list("allOf")), p.list(o.list("anyOf")), p.list(o.list("oneOf"))
	if ref := cmp.Or(o.text("$dynamicRef"), o.text("$recursiveRef")); ref != "" {
		holder := n
		if n.Ref != nil {
			holder = &Node{}
			n.AllOf = append(n.AllOf, holder)
		}
		p.refer(holder, o, ref, true)
	}
	n.Not = p.node(o.values["not"])
	if n.If = p.node(o.values["if"]); n.If != nil {
		n.Then, n.Else = p.node(o.values["then"]), p.node(o.values["else"])
	}
	fillTypes(n, o)
	fillScalar(n, o)
	p.fillArray(n, o)
	p.fillObject(n, o)
}

func (p *parser) refer(n *Node, o *object, ref string, dynamic bool) {
	target, name := p.doc.resolve(o.base, ref)
	if p.refStandsAlone && o.outer != o.base {
		if outside, outsideName := p.doc.resolve(o.outer, ref); outside != nil {
			target, name = outside, outsideName
		}
	}
	if dynamic {
		_, fragment, _ := strings.Cut(ref, "#")
		target = p.scope.bind(fragment, target)
	}
	switch target.(type) {
	case *object, bool:
		n.Ref = p.node(target)
		n.Ref.Name = cmp.Or(n.Ref.Name, name)
	default:
		n.Unresolved, n.partial = ref, true
	}
}

func fillTypes(n *Node, o *object) {
	n.Types = texts(o.list("type"))
	if name := o.text("type"); name != "" {
		n.Types = []string{name}
	}
	for i, name := range n.Types {
		n.Types[i] = strings.ToLower(name)
		if articles[n.Types[i]] == "" {
			n.Types, n.partial = nil, true
			break
		}
	}
	n.Enum, _ = plain(o.values["enum"]).([]any)
	if value, ok := o.values["const"]; ok {
		if n.Enum != nil {
			n.AllOf = append(n.AllOf, &Node{Enum: n.Enum, listed: keySet(n.Enum)})
		}
		n.Enum = []any{plain(value)}
	}
	n.Never, n.listed = n.Enum != nil && len(n.Enum) == 0, keySet(n.Enum)
}

func fillScalar(n *Node, o *object) {
	number := func(key string) json.Number {
		if value, ok := o.values[key].(json.Number); ok && exact(value) != nil {
			return value
		}
		return ""
	}
	n.Minimum, n.ExclusiveMinimum = number("minimum"), number("exclusiveMinimum")
	n.Maximum, n.ExclusiveMaximum = number("maximum"), number("exclusiveMaximum")
	// In draft-04 these are flags.
	if o.values["exclusiveMinimum"] == true {
		n.Minimum, n.ExclusiveMinimum = "", n.Minimum
	}
	if o.values["exclusiveMaximum"] == true {
		n.Maximum, n.ExclusiveMaximum = "", n.Maximum
	}
	if step := number("multipleOf"); step != "" && exact(step).Sign() > 0 {
		n.MultipleOf = step
	}
	n.MinLength, n.MaxLength = count(o, "minLength"), count(o, "maxLength")
	n.Pattern.Text = o.text("pattern")
}

func (p *parser) fillArray(n *Node, o *object) {
	if tuple, ok := o.values["items"].([]any); ok {
		n.PrefixItems, n.Items = p.list(tuple), p.node(o.values["additionalItems"])
	} else {
		n.PrefixItems, n.Items = p.list(o.list("prefixItems")), p.node(o.values["items"])
	}
	n.Contains, n.UnevaluatedItems = p.node(o.values["contains"]), p.node(o.values["unevaluatedItems"])
	n.MinItems, n.MaxItems = count(o, "minItems"), count(o, "maxItems")
	n.MinContains, n.MaxContains = count(o, "minContains"), count(o, "maxContains")
	n.UniqueItems = o.values["uniqueItems"] == true
}

func (p *parser) fillObject(n *Node, o *object) {
	if properties := o.object("properties"); properties.values != nil {
		n.Order, n.Properties = properties.keys, make(map[string]*Node, len(properties.keys))
		for _, name := range n.Order {
			n.Properties[name] = p.present(properties.values[name])
		}
	}
	patterns := o.object("patternProperties")
	for _, text := range patterns.keys {
		n.PatternProperties = append(n.PatternProperties, PatternProperty{Pattern{Text: text}, p.present(patterns.values[text])})
	}
	n.Required = texts(o.list("required"))
	n.Additional, n.PropertyNames = p.node(o.values["additionalProperties"]), p.node(o.values["propertyNames"])
	n.UnevaluatedProperties = p.node(o.values["unevaluatedProperties"])
	n.MinProperties, n.MaxProperties = count(o, "minProperties"), count(o, "maxProperties")
	for _, keyword := range [...]string{"dependencies", "dependentRequired", "dependentSchemas"} {
		dependents := o.object(keyword)
		for _, field := range dependents.keys {
			if names, ok := dependents.values[field].([]any); ok {
				n.Dependents = append(n.Dependents, Dependent{field, &Node{Required: texts(names)}})
			} else {
				n.Dependents = append(n.Dependents, Dependent{field, p.present(dependents.values[field])})
			}
		}
	}
}

func texts(values []any) []string {
	var found []string
	for _, value := range values {
		if text, ok := value.(string); ok {
			found = append(found, text)
		}
	}
	return found
}

func count(o *object, key string) *int {
	number, _ := o.values[key].(json.Number)
	value, err := number.Float64()
	if err != nil || value < 0 {
		return nil
	}
	return new(int(min(value, math.MaxInt32)))
}

// cutLoops drops each reference that leads back to itself without descending
// into the value, since following it would never end.
func cutLoops(root *Node) {
	backEdges((*Node).inPlace, reach((*Node).children, root), func(path []*Node, to *Node) {
		for _, n := range slices.Backward(path) {
			if n.Ref == to {
				n.Ref, n.partial = nil, true
				return
			}
			to = n
		}
	})
}
