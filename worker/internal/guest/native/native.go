// Package native is the contract for Go functions that the guest's JavaScript
// calls. They run in a helper, under the job's memory limit and on its run clock.
//
// A program can tamper with the JavaScript that calls them, so a function checks
// its arguments and bounds what it allocates.
package native

// Func is a synchronous function. It returns nil, a bool, an int, a float64, a
// string, or a []byte, which arrives as a new Uint8Array.
type Func func(args Args) (any, error)

// Args holds a call's arguments: nil, bool, float64, string, or []byte for a
// typed array or DataView. An accessor
// gives the zero value for a missing or mistyped argument.
type Args []any

func at[T any](a Args, i int) (value T) {
	if i < len(a) {
		value, _ = a[i].(T)
	}
	return value
}

// String returns argument i, with lone surrogates replaced by U+FFFD.
func (a Args) String(i int) string { return at[string](a, i) }

// Number returns argument i.
func (a Args) Number(i int) float64 { return at[float64](a, i) }

// Int returns argument i without its fraction, or zero if it is not a safe integer's size.
func (a Args) Int(i int) int {
	if n := a.Number(i); n >= -1<<53 && n <= 1<<53 {
		return int(n)
	}
	return 0
}

// Bool returns argument i.
func (a Args) Bool(i int) bool { return at[bool](a, i) }

// Bytes returns argument i.
func (a Args) Bytes(i int) []byte { return at[[]byte](a, i) }

// Error is thrown in the guest as the built-in error of that name (TypeError,
// RangeError, SyntaxError, Error), or else as a DOMException of that name.
type Error struct {
	Name    string
	Message string
}

func (e *Error) Error() string { return e.Name + ": " + e.Message }
