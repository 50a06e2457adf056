package infer

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/internal/schema"
)

type tree struct {
	Name string `json:"name" jsonschema:"What it is called."`
	Kids []tree `json:"kids,omitempty"`
	Next *tree  `json:"next"`
}

type (
	nested map[string]nested
	left   struct{ Clash, Hidden, Tagged int }
	Right  struct {
		Clash int
		Other string `json:"Tagged"`
		*Right
	}
	everything struct {
		left
		*Right
		Hidden  string
		When    time.Time `json:"when,omitzero"`
		Data    []byte
		Digest  [2]byte
		Raw     json.RawMessage
		Big     big.Int
		Number  json.Number
		ByID    map[int]bool
		ByAddr  map[netip.Addr]netip.Addr
		Count   int64    `json:"count,string"`
		Ratio   *float64 `json:",string"`
		Any     any
		Nested  nested
		Tree    tree
		Skipped chan int `json:"-"`
	}
)

func TestSchemaText(t *testing.T) {
	const want = `{"$ref":"#/$defs/tree","$defs":{"tree":{"type":"object","properties":{` +
		`"name":{"type":"string","description":"What it is called."},"kids":{"type":"array","items":{"$ref":"#/$defs/tree"}},` +
		`"next":{"anyOf":[{"$ref":"#/$defs/tree"},{"type":"null"}]}},"required":["name","next"],"additionalProperties":false}}}`
	if got := Output(reflect.TypeFor[tree]()); string(got.Schema) != want {
		t.Errorf("got %s, %v", got.Schema, got.Err)
	}
}

func check(t *testing.T, described *Type, input string) error {
	t.Helper()
	compiled, err := schema.Compile(described.Schema)
	if err != nil || described.Err != nil {
		t.Fatal(err, described.Err)
	}
	_, err = compiled.Check([]byte(input))
	return err
}

func TestWhatEncodingJSONWritesPasses(t *testing.T) {
	addr := netip.IPv6Loopback()
	full := everything{
		Right: &Right{Other: "x"}, When: time.Unix(1, 0), Data: []byte{1}, Raw: json.RawMessage(`[1]`), Big: *new(big.Int).Lsh(big.NewInt(1), 99),
		Number: "1.5", ByID: map[int]bool{-1: true}, ByAddr: map[netip.Addr]netip.Addr{addr: addr}, Count: 7, Ratio: new(1e-9),
		Any: 1, Nested: nested{"a": {"b": nil}}, Tree: tree{Kids: []tree{{Next: &tree{}}}},
	}
	for _, pointer := range []any{&full, &everything{}, new(5), new([]string), new(nested), new(&tree{}), new(*int), new(big.Int), new([]byte), new(struct{}), new(any)} {
		typ := reflect.TypeOf(pointer).Elem()
		text, err := json.Marshal(Output(typ).Prepare(pointer))
		if err != nil {
			t.Fatal(err)
		}
		for _, described := range []*Type{Input(typ), Output(typ)} {
			if err := check(t, described, string(text)); err != nil {
				t.Errorf("%s: %v\n%s", text, err, described.Schema)
			}
		}
	}
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	for _, c := range []struct {
		typ   reflect.Type
		input string
	}{
		{reflect.TypeFor[tree](), `{"name":"a","kids":[{}]}`},
		{reflect.TypeFor[tree](), `{"name":"a","Name":"b"}`},
		{reflect.TypeFor[map[int]bool](), `{"x":true}`},
		{reflect.TypeFor[[2]int](), `[1,2,3]`},
		{reflect.TypeFor[*tree](), `null`},
		{reflect.TypeFor[uint](), `-1`},
		{reflect.TypeFor[netip.Addr](), `{}`},
		{reflect.TypeFor[struct {
			left
			Right
		}](), `{"Hidden":1,"Tagged":"x","Clash":1}`},
	} {
		if check(t, Input(c.typ), c.input) == nil {
			t.Errorf("%s took %s", c.typ, c.input)
		}
	}
}

func TestTypesThatCannotCross(t *testing.T) {
	for typ, want := range map[reflect.Type]string{
		reflect.TypeFor[chan int]():                         "type chan int",
		reflect.TypeFor[struct{ A []struct{ B func() } }](): "field A.B: type func()",
		reflect.TypeFor[map[float64]int]():                  "map key of type float64",
		reflect.TypeFor[fmt.Stringer]():                     "type fmt.Stringer",
	} {
		if err := Input(typ).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", typ, err)
		}
	}
}

type (
	// label has a marshaler that encoding/json finds only through an address.
	label struct{ N int }
	// kept is written even when it is nil.
	kept []int
	// chain holds a label by value, and itself both with and without an address.
	chain struct {
		Label label
		ByKey map[string]chain
		Next  *chain
	}
)

func (*label) MarshalText() ([]byte, error) { return []byte("text"), nil }

func (kept) IsZero() bool { return false }

func TestOutputFollowsAddressesAndIsZero(t *testing.T) {
	type embedding struct{ *chain }
	for wrong, pointer := range map[string]any{
		`{"a":"text"}`:       &map[string]label{"a": {}},
		`{"a":1}`:            &map[string]big.Int{"a": {}},
		`{"a":["text"]}`:     &map[string][1]label{"a": {}},
		`{"a":{"N":0}}`:      &map[string]*label{"a": {}},
		`{"a":[{"N":0}]}`:    &map[string][]label{"a": {{}}},
		`{"a":{"Label":{}}}`: &map[string]embedding{"a": {&chain{}}},
		`{"Label":{"N":0},"ByKey":null,"Next":null}`: &chain{ByKey: map[string]chain{"a": {Next: &chain{}}}},
		`{"Plain":null}`: &struct {
			Kept  kept  `json:",omitzero"`
			Plain []int `json:",omitzero"`
		}{},
	} {
		described := Output(reflect.TypeOf(pointer).Elem())
		text, err := json.Marshal(described.Prepare(pointer))
		if err != nil {
			t.Fatal(err)
		}
		if err := check(t, described, string(text)); err != nil {
			t.Errorf("%s: %v\n%s", text, err, described.Schema)
		}
		if check(t, described, wrong) == nil {
			t.Errorf("%s took %s", described.Schema, wrong)
		}
	}
}

func TestOnlyOptionalFieldsTakeNull(t *testing.T) {
	type input struct {
		Needed string
		Text   string     `json:",omitempty"`
		Count  int        `json:",omitempty,string"`
		When   time.Time  `json:",omitzero"`
		Addr   netip.Addr `json:",omitzero"`
		Tree   tree       `json:",omitzero"`
	}
	const nulls = `{"Needed":"a","Text":null,"Count":null,"When":null,"Addr":null,"Tree":null}`
	described := Input(reflect.TypeFor[input]())
	if err := errors.Join(check(t, described, nulls), json.Unmarshal([]byte(nulls), new(input))); err != nil {
		t.Error(err)
	}
	if check(t, described, `{"Needed":null}`) == nil {
		t.Error("a required string took null")
	}
}
