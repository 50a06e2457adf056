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

// decimal is a number's value, which is digits times ten to the exponent, in its shortest form.
type decimal struct {
	negative bool
	// digits has no zero at either end, and so is empty for zero.
	digits   string
	exponent int
}

// toDecimal fails on a number that is beyond the bounds above.
func toDecimal(number json.Number) (d decimal, ok bool) {
	text, negative := strings.CutPrefix(string(number), "-")
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		exponent, err := strconv.Atoi(text[i+1:])
		if err != nil || exponent > maxExponent || exponent < -maxExponent {
			return d, false
		}
		text, d.exponent = text[:i], exponent
	}
	whole, fraction, _ := strings.Cut(text, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	if digits := strings.TrimRight(padded, "0"); digits != "" {
		return decimal{negative, digits, d.exponent - len(fraction) + len(padded) - len(digits)}, len(number) <= maxDigits
	}
	return decimal{}, len(number) <= maxDigits
}

// exact returns a number's value, or nil if it is beyond the bounds above.
func exact(number json.Number) *big.Rat {
	if _, ok := toDecimal(number); !ok {
		return nil
	}
	value, _ := new(big.Rat).SetString(string(number))
	return value
}

func isInteger(value any) bool {
	number, ok := value.(json.Number)
	if !ok || !strings.ContainsAny(string(number), ".eE") {
		return ok
	}
	d, ok := toDecimal(number)
	return ok && d.exponent >= 0
}

// keySet holds each value's key and kind.
func keySet(values []any) map[string]bool {
	if values == nil {
		return nil
	}
	set := make(map[string]bool, len(values)+1)
	for _, value := range values {
		set[string(appendKey(nil, value))], set[kindOf(value)] = true, true
	}
	return set
}

// appendKey appends text that is the same for two values exactly if they are equal.
func appendKey(key []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		key = append(append(strconv.AppendInt(key, int64(len(v)), 10), '"'), v...)
	case json.Number:
		d, ok := toDecimal(v)
		if !ok {
			d = decimal{digits: string(v)}
		}
		if d.negative {
			key = append(key, '-')
		}
		key = strconv.AppendInt(append(append(key, d.digits...), 'e'), int64(d.exponent), 10)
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
