package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/format"
)

// Exact arithmetic costs more than linear time, so what it is asked to do is bounded.
const (
	maxDigits   = 4096
	maxExponent = 400
)

var articles = map[string]string{
	"null": "null", "boolean": "a boolean", "integer": "an integer", "number": "a number",
	"string": "a string", "array": "an array", "object": "an object",
}

func kindOf(value any) string {
	switch value.(type) {
	case bool:
		return "boolean"
	case json.Number:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "null"
}

// exact returns a number's value, or nil if it is beyond the bounds above.
func exact(number json.Number) *big.Rat {
	text := string(number)
	if len(text) > maxDigits {
		return nil
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		if exponent, err := strconv.Atoi(text[i+1:]); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return nil
		}
	}
	value, _ := new(big.Rat).SetString(text)
	return value
}

func isInteger(value any) bool {
	number, ok := value.(json.Number)
	if !ok || !strings.ContainsAny(string(number), ".eE") {
		return ok
	}
	rational := exact(number)
	return rational != nil && rational.IsInt()
}

// appendKey appends text that is the same for two values exactly if they are equal.
func appendKey(key []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		key = append(append(strconv.AppendInt(key, int64(len(v)), 10), '"'), v...)
	case json.Number:
		if rational := exact(v); rational != nil {
			v = json.Number(rational.RatString())
		}
		key = append(key, v...)
	case []any:
		key = append(key, '[')
		for _, item := range v {
			key = appendKey(key, item)
		}
		key = append(key, ']')
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			key = appendKey(appendKey(key, name), v[name])
		}
		key = append(key, '}')
	default:
		key = fmt.Append(key, v)
	}
	return append(key, ',')
}

// Literal is the JSON text of a decoded value, on one line.
func Literal(value any) string {
	text, _ := format.JSON(value) // what was decoded can be encoded
	return string(text)
}

// show formats a value for an error message.
func show(value any) string {
	const shown = 60
	switch v := value.(type) {
	case string:
		return "the string " + strconv.Quote(format.Clip(v, shown))
	case json.Number:
		return "the number " + format.Clip(string(v), shown)
	case bool:
		return strconv.FormatBool(v)
	}
	return articles[kindOf(value)]
}
