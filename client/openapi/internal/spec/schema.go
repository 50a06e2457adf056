package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/client/openapi/internal/document"
)

// schemas rewrites a document's schemas as JSON Schemas that stand alone. What is referred to is rewritten once for each direction.
type schemas struct {
	files *document.Set
	// refStandsAlone is the rule before OpenAPI 3.1: what stands beside a $ref constrains nothing.
	refStandsAlone bool

	definitions map[definitionKey]*definition
	names       map[*document.Value]string
	taken       map[string]int
}

type definitionKey struct {
	source  *document.Value
	request bool
}

// definition is the target of a reference. It is rewritten when it is first needed.
type definition struct {
	source *document.Value
	name   string
	text   []byte
	*rewriter
}

// rewriter rewrites one schema, and notes what that refers to.
type rewriter struct {
	*schemas
	request bool
	depth   int
	refs    []*definition
	err     error
}

func newSchemas(files *document.Set, refStandsAlone bool) *schemas {
	return &schemas{files, refStandsAlone, map[definitionKey]*definition{}, map[*document.Value]string{}, map[string]int{}}
}

// The keywords that are kept, by what they hold. Any other, such as an example, would only take room.
var (
	holdsSchemas = []string{"items", "prefixItems", "additionalItems", "additionalProperties", "contains", "propertyNames", "unevaluatedItems", "unevaluatedProperties", "oneOf", "not", "if", "then", "else"}
	holdsMap     = []string{"properties", "patternProperties", "dependentSchemas"}
	annotates    = []string{"title", "description", "default", "deprecated", "nullable"}
	constrains   = []string{
		"type", "enum", "const", "format", "contentEncoding", "pattern", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"multipleOf", "minItems", "maxItems", "minContains", "maxContains", "uniqueItems", "minProperties", "maxProperties", "dependentRequired",
	}
)

// A program's bytes arrive as base64.
var (
	bytesSchema = document.FromJSON([]byte(`{"type":"string","contentEncoding":"base64"}`))
	fileSchema  = document.FromJSON([]byte(`{"anyOf":[{"type":"string","contentEncoding":"base64"},{"title":"File","type":"object","additionalProperties":false,"required":["data"],
		"properties":{"data":{"type":"string","contentEncoding":"base64"},"filename":{"type":"string"},"contentType":{"type":"string"}}}]}`))
)

// maxDepth bounds schemas that stand inside one another.
const maxDepth = 100

// rewrite returns a schema's new form. around has the schemas of which it is a part or a branch.
func (r *rewriter) rewrite(schema *document.Value, around []*document.Value) *document.Value {
	if schema.Kind() == document.Bool {
		return schema
	}
	out, together := document.NewObject(), append(slices.Clip(around), schema)
	r.depth++
	defer func() { r.depth-- }()
	if r.depth > maxDepth {
		r.err = fmt.Errorf("a schema is over %d levels deep", maxDepth)
	}
	if r.err = cmp.Or(r.err, r.files.Refused); r.err != nil {
		return out
	}
	part := func(part *document.Value) *document.Value { return r.rewrite(part, together) }
	file := r.request && saysFile(schema)
	if file {
		out.Set("anyOf", fileSchema.Get("anyOf"))
	} else if target := r.relaxed(schema, around); target != nil {
		out.Set("allOf", document.NewArray([]*document.Value{part(target)}))
	} else if name := r.refer(schema); name != "" {
		out.Set("$ref", document.From("#/$defs/"+name))
	}
	for keyword, value := range schema.Members() {
		switch {
		case keyword == "x-nullable":
			out.Set("nullable", value)
		case slices.Contains(annotates, keyword):
			out.Set(keyword, value)
		case file, r.refStandsAlone && schema.Get("$ref") != nil:
		case (keyword == "enum" || keyword == "oneOf" || keyword == "anyOf") && len(value.Items()) == 0: // A generator's slip, which no value would fit.
		case keyword == "required" && value.Kind() == document.Array:
			out.Set(keyword, r.required(value, together))
		case keyword == "format" && value.Text() == "byte":
			out.Set("contentEncoding", bytesSchema.Get("contentEncoding"))
		case keyword == "enum" && schema.Get("type").Text() == "string":
			out.Set(keyword, value.Map(asString))
		case slices.Contains(constrains, keyword):
			out.Set(keyword, value)
		case keyword == "allOf", keyword == "anyOf":
			out.Set(keyword, value.Map(part))
		case keyword == "oneOf" && schema.Get("anyOf") == nil:
			// The branches of real documents overlap, and leave it to a discriminator or to the server.
			out.Set("anyOf", value.Map(part))
		case slices.Contains(holdsMap, keyword), slices.Contains(holdsSchemas, keyword) && value.Kind() == document.Array:
			out.Set(keyword, value.Map(r.rewriteAlone))
		case slices.Contains(holdsSchemas, keyword):
			out.Set(keyword, r.rewriteAlone(value))
		}
	}
	return out
}

func (r *rewriter) rewriteAlone(schema *document.Value) *document.Value {
	return r.rewrite(schema, nil)
}

// asString mends the 1.0 or true that a YAML author did not put in quotes.
func asString(v *document.Value) *document.Value {
	if v.Kind() == document.Number || v.Kind() == document.Bool {
		return document.From(v.Text())
	}
	return v
}

var notInName = regexp.MustCompile(`[^\pL\pN_.-]+`)

// refer returns the name of the definition that a schema refers to, or "".
func (r *rewriter) refer(schema *document.Value) string {
	target, name, err := r.files.Target(schema)
	if r.err = cmp.Or(r.err, err); target == nil {
		return ""
	}
	if r.names[target] == "" {
		name = cmp.Or(notInName.ReplaceAllString(name, "_"), "Type")
		for wanted := name; r.taken[name] > 0; name = fmt.Sprint(wanted, r.taken[wanted]) {
			r.taken[wanted]++
		}
		r.names[target], r.taken[name] = name, 1
	}
	key := definitionKey{target, r.request}
	if r.definitions[key] == nil {
		r.definitions[key] = &definition{source: target, name: r.names[target]}
	}
	r.refs = append(r.refs, r.definitions[key])
	return r.names[target]
}

// bundle writes a rewritten schema with all that it refers to, the nearest first. What would take it over limit bytes is left open.
func (r *rewriter) bundle(root *document.Value, limit int) ([]byte, error) {
	if r.err != nil {
		return nil, r.err
	}
	text := root.AppendJSON(nil)
	if err := schema.Vet(text); err != nil { // It would fail every request that has the tool.
		return nil, err
	}
	if len(r.refs) == 0 {
		return text, nil
	}
	text = append(text[:len(text)-1], `,"$defs":{`...)
	written := map[*definition]bool{}
	for queue := slices.Clone(r.refs); len(queue) > 0; queue = queue[1:] {
		d := queue[0]
		if written[d] {
			continue
		}
		written[d] = true
		if d.rewriter == nil {
			d.rewriter = &rewriter{schemas: r.schemas, request: r.request}
			r.files.Spend(d.source.Size()) // One definition may lie inside another.
			d.text = d.rewriteAlone(d.source).AppendJSON(nil)
		}
		if text = append(text, `"`+d.name+`":`...); len(text)+len(d.text) > limit {
			text = append(text, "{},"...)
			continue
		}
		if d.err != nil {
			return nil, d.err
		}
		text, queue = append(append(text, d.text...), ','), append(queue, d.refs...)
	}
	return append(text[:len(text)-1], "}}"...), nil
}
