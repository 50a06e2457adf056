package client

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/message"
)

func identityTool[T any]() Tool {
	return Func("identity", "", func(_ context.Context, value T) (T, error) { return value, nil })
}

func TestFuncPassesValuesIntact(t *testing.T) {
	type blob []byte
	for _, c := range []struct {
		tool  Tool
		input string
		want  any
	}{
		{identityTool[any](), `123456789012345678901`, json.Number("123456789012345678901")},
		{identityTool[uint64](), `18446744073709551615`, uint64(1<<64 - 1)},
		{identityTool[blob](), `"AQ=="`, []byte{1}},
		{identityTool[json.RawMessage](), `[1]`, json.RawMessage(`[1]`)},
		{identityTool[[]int](), `null`, []int{}},
		{identityTool[map[string]int](), ``, map[string]int{}},
	} {
		if got, err := c.tool.Handler(t.Context(), []byte(c.input)); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %#v, %v; want %#v", c.input, got, err, c.want)
		}
	}
}

func TestFuncRefusesInputThatDoesNotDecode(t *testing.T) {
	_, err := identityTool[struct{ Level int8 }]().Handler(t.Context(), []byte(`{"Level":300}`))
	if !errors.As(err, new(message.InputError)) || err.Error() != "input.Level: number 300 does not fit the tool's type, int8" {
		t.Errorf("got %v", err)
	}
}

func TestFuncKeepsWhyItIsUnusable(t *testing.T) {
	for want, tool := range map[string]Tool{"chan int": identityTool[chan int](), "nil": Func[int, int]("f", "", nil)} {
		if _, err := tool.Handler(t.Context(), nil); err == nil || tool.err == nil || !strings.Contains(tool.err.Error(), want) {
			t.Errorf("got %v and %v, want %s", tool.err, err, want)
		}
	}
}
