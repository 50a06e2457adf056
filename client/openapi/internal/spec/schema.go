package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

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
	refs    []*definition
	err     error
}

func newSchemas(files *document.Set, refStandsAlone bool) *schemas {
	return &schemas{files, refStandsAlone, map[definitionKey]*definition{}, map[*document.Value]string{}, map[string]int{}}
}

// The keywords that are kept, by what they hold. Any other, such as an example, would only take room.
var (
	holdsSchemas = []string{"items", "prefixItems", "additionalItems", "additionalProperties", "contains", "propertyNames", "unevaluatedItems", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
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

// rewrite returns a schema's new form. whole is the schema whose allOf it is part of, if any.
func (r *rewriter) rewrite(schema, whole *document.Value) *document.Value {
	if schema.Kind() == document.Bool {
		return schema
	}
	out, whole := document.NewObject(), cmp.Or(whole, schema)
	file := r.request && saysFile(schema)
	if file {
		out.Set("anyOf", fileSchema.Get("anyOf"))
	} else if name := r.refer(schema); name != "" {
		out.Set("$ref", document.From("#/$defs/"+name))
	}
	for keyword, value := range schema.Members() {
		switch {
		case keyword == "x-nullable":
			out.Set("nullable", value)
		case slices.Contains(annotates, keyword):
			out.Set(keyword, value)
		case file, r.refStandsAlone && out.Get("$ref") != nil:
		case keyword == "required" && value.Kind() == document.Array:
			out.Set(keyword, r.required(value, whole))
		case keyword == "format" && value.Text() == "byte":
			out.Set("contentEncoding", bytesSchema.Get("contentEncoding"))
		case keyword == "enum" && schema.Get("type").Text() == "string":
			out.Set(keyword, value.Map(asString))
		case slices.Contains(constrains, keyword):
			out.Set(keyword, value)
		case keyword == "allOf":
			out.Set(keyword, value.Map(func(part *document.Value) *document.Value { return r.rewrite(part, whole) }))
		case keyword == "oneOf" && schema.Get("anyOf") == nil:
			// The branches of real documents overlap, and leave it to a discriminator or to the server.
			out.Set("anyOf", value.Map(r.rewriteAlone))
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

// required leaves out the fields that only go the other way.
func (r *rewriter) required(names, whole *document.Value) *document.Value {
	flag, parts := "writeOnly", r.parts(whole, "allOf")
	if r.request {
		flag = "readOnly"
	}
	return document.From(slices.DeleteFunc(append([]string{}, names.Texts()...), func(name string) bool { return r.isFlagged(parts, name, flag) }))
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

// bundle writes a rewritten schema with all that it refers to, the nearest first. Once it is over limit bytes, the rest are left open.
func (r *rewriter) bundle(schema *document.Value, limit int) ([]byte, error) {
	if r.err != nil {
		return nil, r.err
	}
	text := schema.AppendJSON(nil)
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
		if text = append(text, `"`+d.name+`":`...); len(text) > limit {
			text = append(text, "{},"...)
			continue
		}
		if d.rewriter == nil {
			d.rewriter = &rewriter{schemas: r.schemas, request: r.request}
			d.text = d.rewriteAlone(d.source).AppendJSON(nil)
		}
		if d.err != nil {
			return nil, d.err
		}
		text, queue = append(append(text, d.text...), ','), append(queue, d.refs...)
	}
	return append(text[:len(text)-1], "}}"...), nil
}
