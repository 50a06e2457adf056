package client_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/paddock/paddock/client"
)

func TestNumbersCrossAsTheyAreDeclared(t *testing.T) {
	type reading struct {
		Float   float64
		Integer int64
		Number  json.Number
		Any     any
	}
	echo := client.Func("echo", "", func(_ context.Context, r reading) (reading, error) { return r, nil })
	result, err := startLocal(t, client.Config{}).Execute(t.Context(), client.Request{
		Providers: provider(echo),
		Code: `const id = 1500000000000000001n
			const r = await t.echo({Float: 1.5e18, Integer: 1767225600000 * 1e6, Number: id, Any: id})
			return Object.values(r).map(v => typeof v + " " + v).join(", ")`,
	})
	const want = `"number 1500000000000000000, bigint 1767225600000000000, bigint 1500000000000000001, bigint 1500000000000000001"`
	if err != nil || string(result.Value) != want {
		t.Errorf("got %s, %v", result.Value, err)
	}
}

func TestAFaultySchemaIsToldOnceAndTheRestIsChecked(t *testing.T) {
	tool := returning("a", func() (any, error) { return "ran", nil })
	tool.InputSchema = []byte(`{"properties":{"x":{"$ref":"#/$defs/gone"},"y":{"type":"string"}}}`)
	result, err := startLocal(t, client.Config{}).Execute(t.Context(), client.Request{
		Providers: provider(tool), Code: `return [await t.a({x: 1}), await t.a({y: 1}).catch(e => e.code)]`,
	})
	if err != nil || string(result.Value) != `["ran","INVALID_INPUT"]` {
		t.Errorf("got %s, %v", result.Value, err)
	}
	const want = `[part of the input schema of t.a is not checked: the reference "#/$defs/gone" names nothing in it]`
	if len(result.Logs) != 1 || result.Logs[0].Text != want {
		t.Errorf("got the logs %v", result.Logs)
	}
}
