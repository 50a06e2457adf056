// Package testkit has the helpers that the tests of several packages share.
package testkit

import (
	"net/http"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// Patience bounds a wait for something that should come soon. Only a broken
// build should reach it, however slow or busy the machine.
const Patience = time.Minute

// Must takes a call's two results, and ends the test on an error: Must(os.Open(name))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Eventually polls for a state that offers no signal, and reports whether it came within [Patience].
func Eventually(holds func() bool) bool {
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Until is [Eventually], and ends the test if the state never comes.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !Eventually(holds) {
		t.Fatalf("still waiting for %s", what)
	}
}

// NoLeaks notes the goroutines that exist, and returns a function that fails the test if others remain.
func NoLeaks(t testing.TB) (check func()) {
	before := goleak.IgnoreCurrent()
	return func() {
		t.Helper()
		// By itself, goleak gives goroutines less than a second to end.
		if !Eventually(func() bool { return goleak.Find(before) == nil }) {
			goleak.VerifyNone(t, before)
		}
	}
}

// Transport is a function as an [http.RoundTripper].
type Transport func(*http.Request) (*http.Response, error)

// RoundTrip calls the function.
func (f Transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
