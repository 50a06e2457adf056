package codetool

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/paddock/paddock/client/internal/infer"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/internal/format"
)

// newTool checks a model's arguments as a program's are checked.
func newTool[In any](name, description string, call func(context.Context, In) Outcome) Tool {
	compiled, err := schema.Compile(infer.Input(reflect.TypeFor[In]()).Schema)
	if err != nil {
		panic(fmt.Sprintf("codetool: the schema of %s: %v", name, err)) // In is one of this package's types
	}
	return Tool{
		Name: name, Description: description, InputSchema: plainSchema(reflect.TypeFor[In]()),
		Call: func(ctx context.Context, input json.RawMessage) Outcome {
			var in In
			checked, err := compiled.Check(withoutNulls(input))
			if err == nil {
				err = json.Unmarshal(checked, &in)
			}
			if err != nil {
				return Outcome{Text: format.Clip("Wrong arguments for "+name+": "+err.Error(), minOutput), Err: err}
			}
			return call(ctx, in)
		},
	}
}

// withoutNulls drops the arguments that are null, which is how some models leave one out.
func withoutNulls(input json.RawMessage) json.RawMessage {
	var arguments map[string]json.RawMessage
	if json.Unmarshal(input, &arguments) != nil {
		return input
	}
	if arguments == nil {
		return nil
	}
	maps.DeleteFunc(arguments, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	input, _ = format.JSON(arguments) // It was JSON a moment ago.
	return input
}

// plainSchema describes a struct of strings, unsigned integers and lists of strings to a model.
// Providers refuse different parts of JSON Schema, so it has only the keywords that all of them take.
func plainSchema(arguments reflect.Type) json.RawMessage {
	type node struct {
		Type        string          `json:"type"`
		Description string          `json:"description,omitempty"`
		Items       *node           `json:"items,omitempty"`
		Properties  map[string]node `json:"properties,omitempty"`
		Required    []string        `json:"required,omitempty"`
	}
	object := node{Type: "object", Properties: map[string]node{}}
	for field := range arguments.Fields() {
		property := node{Type: "integer", Description: field.Tag.Get("jsonschema")}
		if kind := field.Type.Kind(); kind == reflect.String {
			property.Type = "string"
		} else if kind == reflect.Slice {
			property.Type, property.Items = "array", &node{Type: "string"}
		}
		name, optional := strings.CutSuffix(field.Tag.Get("json"), ",omitempty")
		object.Properties[name] = property
		if !optional {
			object.Required = append(object.Required, name)
		}
	}
	text, _ := format.JSON(object) // It holds only strings.
	return text
}
