package spec

import (
	"slices"

	"github.com/paddock/paddock/client/openapi/internal/document"
)

// A readOnly field is not required in a request, nor a writeOnly one in a result.
// One schema may require a field and another flag it, so these take all the schemas that describe the value.

// required leaves out the fields that only go the other way.
func (r *rewriter) required(names *document.Value, together []*document.Value) *document.Value {
	return document.From(slices.DeleteFunc(append([]string{}, names.Texts()...), r.goesOtherWay(together...)))
}

// goesOtherWay returns a test of a field's name.
func (r *rewriter) goesOtherWay(together ...*document.Value) func(field string) bool {
	flag := "writeOnly"
	if r.request {
		flag = "readOnly"
	}
	var parts []*document.Value
	for _, schema := range together {
		parts = append(parts, r.parts(schema, "allOf")...)
	}
	return func(field string) bool {
		return r.files.Spend(len(field)+document.Step+len(parts)) && slices.ContainsFunc(parts, func(part *document.Value) bool {
			property := part.Get("properties").Get(field)
			return property != nil && slices.ContainsFunc(r.parts(property, "allOf"), func(v *document.Value) bool { return v.Get(flag).True() })
		})
	}
}

// relaxed returns the target of a schema's reference, if that requires a field which only the schemas around it flag.
// Its shared definition would go on requiring the field, so it has to be written out.
func (r *rewriter) relaxed(schema *document.Value, around []*document.Value) *document.Value {
	target, _, _ := r.files.Target(schema)
	if target == nil || around == nil || schema.Get("allOf") != nil || slices.Contains(around, target) {
		return nil
	}
	here, anywhere := r.goesOtherWay(around...), r.goesOtherWay(target)
	for _, part := range r.parts(target, "allOf") {
		if slices.ContainsFunc(part.Get("required").Texts(), func(field string) bool { return here(field) && !anywhere(field) }) && r.files.Spend(target.Size()) {
			return target
		}
	}
	return nil
}
