package codetool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
	"github.com/paddock/paddock/internal/testkit"
)

// fixed is an executor whose every run leaves this result.
type fixed client.Result

func (f *fixed) Execute(context.Context, client.Request) (*client.Result, error) {
	return (*client.Result)(f), nil
}

// show returns the outcome of a run that gave a value, and checks what holds for every such outcome.
func show(t *testing.T, value string, budget int, logs ...client.Log) codetool.Outcome {
	t.Helper()
	set := testkit.Must(codetool.New(&fixed{Value: []byte(value), Logs: logs}, codetool.Config{MaxOutput: budget}))(t)
	got := set.Execute.Call(t.Context(), []byte(`{"code":"1"}`))
	line, _, _ := strings.Cut(got.Text, "\n")
	if len(got.Text) > budget || !utf8.ValidString(got.Text) || !json.Valid(got.Value()) || line != "Result: "+string(got.Value()) {
		t.Fatalf("%.300s became %d bytes for a budget of %d:\n%.2000s", value, len(got.Text), budget, got.Text)
	}
	return got
}

// list joins count items, each formatted with its index.
func list(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Errorf("%q is missing or out of order in:\n%.3000s", part, text)
			return
		}
	}
}

func TestLongValuesKeepTheirShape(t *testing.T) {
	rows, long := "["+list(5000, `{"id":%d,"name":"row"}`)+"]", `"`+strings.Repeat("é😀\\n", 5000)+`"`
	for name, c := range map[string]struct {
		value string
		want  []string
	}{
		"rows and total": {`{"rows":` + rows + `,"total":12345678901234567891,"a":1}`,
			[]string{`{"rows":[{"id":0,"name":"row"},{"id":1,`, `"name":"row"},"… [cut: `, ` of 5000 items]"],"total":12345678901234567891,"a":1}`, "\n[shortened from "}},
		"a tuple":        {`[` + rows + `,` + long + `,7]`, []string{`[[{"id":0,`, `items]"],"é😀\n`, `… [cut: 20000 characters in all]",7]`}},
		"nested total":   {`{"page":{"rows":` + rows + `,"next":"c2"}}`, []string{`"next":"c2"}}`}},
		"long items":     {`[` + strings.Repeat(`{"body":`+long+`,"id":1},`, 99) + `1]`, []string{`in all]","id":1},{"body":"é`, `of 100 items]"]`}},
		"many keys":      {`{` + list(120, `"k%d":`+rows) + `}`, strings.Split(list(120, `"k%d":`), ",")},
		"too many keys":  {`{` + list(9000, `"k%d":1`) + `,"total":9000}`, []string{`{"k0":1,"k1":1`, `"…":"[cut: `, ` of 9001 keys]","total":9000}`}},
		"a long key":     {`{` + long + `:1,"b":2}`, []string{`characters in all]":1,"b":2}`}},
		"a long integer": {strings.Repeat("9", 5000), []string{`"999`, `… [cut: 5000 digits in all]"`}},
		"deep":           {strings.Repeat(`{"a":[`, 4000) + rows + strings.Repeat(`],"z":1}`, 4000), []string{`{"a":[{"a":[`, "[cut: ", `,"z":1}`}},
		"white space":    {"{\n\t\"a\": [1, \"\u2028\"]\n}", []string{`{"a":[1,"\u2028"]}`}},
		"not JSON":       {`{"a":`, []string{`"{\"a\":"`}},
	} {
		t.Run(name, func(t *testing.T) { wantInOrder(t, show(t, c.value, 2048).Text, c.want...) })
	}
}

func randomValue(r *rand.Rand, depth int) string {
	size := r.IntN(1 << r.IntN(9-2*depth))
	switch kind := r.IntN(6); {
	case depth == 0 || kind == 0 && depth < 4:
		members := make([]string, size)
		for i := range members {
			members[i] = fmt.Sprintf(`"%d%s":%s`, i, strings.Repeat("k", r.IntN(1<<r.IntN(10))), randomValue(r, depth+1))
		}
		return "{" + strings.Join(members, ",") + "}"
	case kind == 1 && depth < 4:
		items := make([]string, size)
		for i := range items {
			items[i] = randomValue(r, depth+1)
		}
		return "[" + strings.Join(items, ",") + "]"
	case kind == 2:
		return "-1" + strings.Repeat("0", size)
	}
	pieces := []string{"a", " ", "é", "😀", `\"`, `\\`, `\ud83d\ude00`, `\ud83d`, `\u0000`, "]", "}", ",", ":"}
	var text strings.Builder
	for range r.IntN(1 << r.IntN(9)) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return `"` + text.String() + `"`
}

func TestAnyValueFitsAndKeepsItsKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(15, 3))
	for range 600 {
		value, budget := randomValue(r, 0), 512+r.IntN(1<<r.IntN(14))
		got := show(t, value, budget)
		var before, after map[string]json.RawMessage
		if json.Unmarshal([]byte(value), &before) != nil || json.Unmarshal(got.Value(), &after) != nil {
			t.Fatalf("%s became %s", value, got.Value())
		}
		needed := 100
		for key := range before {
			needed += len(key) + len(`"":"…",`)
		}
		for key := range before {
			if needed <= budget && after[key] == nil {
				t.Fatalf("the key %s is missing, in %d bytes: %s", key, budget, got.Value())
			}
		}
		if whole := string(got.Value()) == value; whole != (len("Result: "+value) <= budget) || whole == strings.Contains(got.Text, "\n[shortened") {
			t.Fatalf("%d bytes became, in %d: %s", len(value), budget, got.Text)
		}
		// The other sections take room from the value.
		show(t, value, budget, client.Log{Text: value}, client.Log{Level: "warn", Text: "[" + value + "]"})
	}
}

func BenchmarkLargeValues(b *testing.B) {
	const size = 30 << 20
	numbers := "[" + strings.Repeat("1,", size/2) + "1]"
	for name, value := range map[string]string{
		"numbers": numbers,
		"keys":    "{" + list(size/24, `"key%d":"some text"`) + "}",
		"deep":    strings.Repeat("[", 9000) + numbers + strings.Repeat("]", 9000),
		"hashes":  "[" + list(size/43, `"%040x"`) + "]",
		"files":   "[" + list(size/36, `"data:image/png;base64,%08d"`) + "]",
		"text":    `"` + strings.Repeat(`é word\n`, size/9) + `"`,
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(value)))
			for b.Loop() {
				codetool.Render(client.Request{}, &client.Result{Value: []byte(value)}, nil, codetool.DefaultMaxOutput)
			}
		})
	}
}
