package engine_test

import (
	"errors"
	"testing"

	"github.com/paddock/paddock/worker/internal/engine"
)

func newIsolate(t testing.TB) *engine.Isolate {
	iso := engine.New()
	t.Cleanup(iso.Close)
	return iso
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eval(iso *engine.Isolate, source string) engine.Value {
	return must(must(iso.Compile(source, "test")).Run())
}

func TestAValueOfOneScriptReachesAnother(t *testing.T) {
	iso := newIsolate(t)
	must(0, iso.SetGlobal("greet", eval(iso, `name => "é " + name`)))
	eval(iso, `Promise.resolve("😀").then(greet).then(text => { globalThis.said = text })`)
	if got := eval(iso, "said").String(); got != "é 😀" {
		t.Errorf("got %q", got)
	}
}

func TestAThrowIsAnException(t *testing.T) {
	_, err := must(newIsolate(t).Compile("\nthrow new RangeError('a: b')", "test")).Run()
	var e *engine.Exception
	if !errors.As(err, &e) || e.Name != "RangeError" || e.Message != "a: b" || e.Line != 2 {
		t.Errorf("got %#v", err)
	}
}

func TestSyntaxErrorHasItsPosition(t *testing.T) {
	_, err := newIsolate(t).Compile("let a\nlet 😀 = 1", "a:b")
	var e *engine.Exception
	if !errors.As(err, &e) || e.Name != "SyntaxError" || e.Line != 2 || e.Column != 5 {
		t.Errorf("got %#v", err)
	}
}

func TestSourceWithNULIsRefused(t *testing.T) {
	if _, err := newIsolate(t).Compile("1\x00 + 1", "test"); err == nil {
		t.Error("the source was cut silently")
	}
}

func BenchmarkFreshIsolate(b *testing.B) {
	for b.Loop() {
		engine.New().Close()
	}
}
