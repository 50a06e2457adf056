package spec

import (
	"strings"

	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/client/openapi/internal/document"
)

// BodyKey is the request body's name in a tool's input.
const BodyKey = "body"

var stringSchema = document.FromJSON([]byte(`{"type":"string"}`))

// Input names the parts of an operation's input, and returns its JSON Schema. Past limit bytes, further types are left open.
func (s *Spec) Input(op *Operation, limit int) ([]byte, error) {
	r := &rewriter{schemas: s.schemas, request: true}
	properties, required := document.NewObject(), []string{}
	add := func(key string, schema *document.Value, description string, isRequired bool) {
		if description != "" {
			schema.Set("description", document.From(description))
		}
		if properties.Set(key, schema); isRequired {
			required = append(required, key)
		}
	}
	nameInputs(op)
	for _, p := range op.Parameters {
		schema := r.rewriteAlone(p.schema)
		if p.Deprecated {
			schema.Set("deprecated", document.From(true))
		}
		add(p.Key, schema, p.Description, p.Required)
	}
	if b := op.Body; b != nil {
		add(BodyKey, r.body(b), b.Description, b.Required)
		if b.Types != nil {
			add(b.TypeKey, mediaTypeSchema(b.Types), "", false)
		}
	}
	input := document.From(map[string]any{"type": "object", "required": required, "additionalProperties": false})
	input.Set("properties", properties)
	return r.bundle(input, limit)
}

// nameInputs gives each part its own name. Where that is taken, the part that comes later in a request has its place in front: query_id.
func nameInputs(op *Operation) {
	taken := map[string]bool{BodyKey: op.Body != nil}
	for _, in := range []string{Path, Query, Header, Cookie} {
		for _, p := range op.Parameters {
			if p.In == in {
				if p.Key = ""; !taken[p.Name] {
					p.Key, taken[p.Name] = p.Name, true
				}
			}
		}
	}
	free := func(name, place string) string {
		for taken[name] {
			name = place + "_" + name
		}
		taken[name] = true
		return name
	}
	for _, p := range op.Parameters {
		if p.Key == "" {
			p.Key = free(p.Name, p.In)
		}
	}
	if op.Body != nil {
		op.Body.TypeKey = free("contentType", BodyKey)
	}
}

func (r *rewriter) body(b *Body) *document.Value {
	switch {
	case b.Media.Kind == Bytes:
		return r.rewriteAlone(bytesSchema)
	case b.Media.Kind == Text:
		return r.rewriteAlone(stringSchema)
	case b.Upload != nil:
		return anyOf(r.rewriteAlone(b.Media.schema), r.rewriteAlone(b.Upload.schema))
	}
	return r.rewriteAlone(b.Media.schema)
}

func mediaTypeSchema(types []string) *document.Value {
	if all := strings.Join(types, ", "); strings.Contains(all, "*") {
		return document.From(map[string]any{"type": "string", "description": "The body's media type: " + all + "."})
	}
	return document.From(map[string]any{"enum": types, "description": "The body's media type."})
}

func anyOf(schemas ...*document.Value) *document.Value {
	union := document.NewObject()
	union.Set("anyOf", document.NewArray(schemas))
	return union
}

// Output returns the JSON Schema of an operation's result, as [Spec.Input] does.
func (s *Spec) Output(op *Operation, limit int) ([]byte, error) {
	r, forms := &rewriter{schemas: s.schemas, err: op.Result.err}, op.Result.forms
	if op.Result.Bytes {
		return r.bundle(document.From(map[string]bool{schema.BytesKeyword: true}), limit)
	}
	var branches []*document.Value
	for _, m := range forms {
		switch {
		case m == nil:
			branches = append(branches, document.From(map[string]string{"type": "null"}))
		case m.Kind == JSON:
			branches = append(branches, r.rewriteAlone(m.schema))
		case m.Kind == Text:
			branches = append(branches, stringSchema)
		default:
			branches = append(branches, document.NewObject())
		}
	}
	if len(branches) == 1 {
		return r.bundle(branches[0], limit)
	}
	return r.bundle(anyOf(branches...), limit)
}
