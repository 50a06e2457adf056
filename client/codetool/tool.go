package codetool

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/paddock/paddock/client/internal/infer"
	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/internal/format"
)

// newTool checks a model's arguments as a program's are checked.
func newTool[In any](name, description string, call func(context.Context, In) Outcome) Tool {
	text := infer.Input(reflect.TypeFor[In]()).Schema
	compiled, err := schema.Compile(text)
	if err != nil {
		panic(fmt.Sprintf("codetool: the schema of %s: %v", name, err)) // In is one of this package's types
	}
	return Tool{
		Name: name, Description: description, InputSchema: slices.Clone(text),
		Call: func(ctx context.Context, input json.RawMessage) Outcome {
			var in In
			if string(input) == "null" {
				input = nil
			}
			checked, err := compiled.Check(input)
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
