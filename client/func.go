package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/paddock/paddock/client/internal/infer"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
)

// Func makes a tool of a Go function. It infers both JSON Schemas from the types
// as encoding/json treats them; use struct{} for no input.
//
// A field is required unless it is a pointer or is tagged omitempty or omitzero,
// and then it also takes null. An unknown field is refused. A `jsonschema:"…"` tag is
// the field's description. A number bound for an interface value is a json.Number. A
// nil slice or map, as the whole result, reaches the program empty rather than null.
//
// A type that JSON cannot carry, such as a channel, makes every request that
// holds the tool fail with [protocol.InvalidRequest].
func Func[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) Tool {
	input, output := infer.Input(reflect.TypeFor[In]()), infer.Output(reflect.TypeFor[Out]())
	tool := Tool{
		Name: name, Description: description,
		InputSchema: bytes.Clone(input.Schema), OutputSchema: bytes.Clone(output.Schema),
	}
	switch {
	case fn == nil:
		tool.err = errors.New("its function is nil")
	case input.Err != nil:
		tool.err = fmt.Errorf("its input: %w", input.Err)
	case output.Err != nil:
		tool.err = fmt.Errorf("its result: %w", output.Err)
	}
	unusable := tool.err
	tool.Handler = func(ctx context.Context, raw json.RawMessage) (any, error) {
		if unusable != nil {
			return nil, fmt.Errorf("tool %q: %w", name, unusable)
		}
		var in In
		if err := decodeInput(raw, &in); err != nil {
			return nil, message.InputError{Err: err}
		}
		out, err := fn(ctx, in)
		if err != nil {
			return nil, err
		}
		return output.Prepare(&out), nil
	}
	return tool
}

func decodeInput(raw json.RawMessage, into any) error {
	if len(raw) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	// Both kinds of error quote the input, which may be long.
	const quoted = 300
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		path := strings.TrimSuffix("input."+mismatch.Field, ".")
		return fmt.Errorf("%s: %s does not fit the tool's type, %s", format.Clip(path, quoted), format.Clip(mismatch.Value, quoted), mismatch.Type)
	}
	return errors.New("input: " + format.Clip(err.Error(), quoted))
}
