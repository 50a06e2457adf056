package engine_test

import (
	"errors"
	"reflect"
	"slices"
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
	return must(must(iso.Compile(source, "test", nil)).Run())
}

// reported calls source with a function, and returns what was passed to that.
func reported(t *testing.T, iso *engine.Isolate, source string, extra ...any) (got []any) {
	t.Helper()
	report := iso.Func(func(args []any) (any, error) {
		for _, arg := range args {
			if view, ok := arg.([]byte); ok {
				arg = slices.Clone(view)
			}
			got = append(got, arg)
		}
		return nil, nil
	})
	if err := must(eval(iso, source).Function()).Call(append([]any{report}, extra...)...); err != nil {
		t.Fatal(err)
	}
	return got
}

func TestValuesCrossBothWays(t *testing.T) {
	got := reported(t, newIsolate(t), `(report, ...given) => report(...given, "a\ud800b", "", Symbol(), {}, null,
		new Uint8Array([1, 2, 3, 4]).subarray(1, 3), new DataView(new ArrayBuffer(0)))`,
		nil, true, false, 7, 1<<40, 0.5, "é\x00😀")
	want := []any{nil, true, false, 7.0, float64(1 << 40), 0.5, "é\x00😀", "a\uFFFDb", "", nil, nil, nil, []byte{2, 3}, []byte{}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestFuncWritesIntoBytesReturnsAndThrows(t *testing.T) {
	iso := newIsolate(t)
	fill := iso.Func(func(args []any) (any, error) {
		if len(args) == 0 {
			return nil, errors.New("no bytes")
		}
		return copy(args[0].([]byte), "hi"), nil
	})
	got := reported(t, iso, `(report, fill) => {
		const bytes = new Uint8Array(2);
		report(fill(bytes), bytes[1]);
		try { fill() } catch (e) { report(e) }
	}`, fill)
	if want := []any{2.0, float64('i'), "no bytes"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyUnhandledRejectionsAreTracked(t *testing.T) {
	iso := newIsolate(t)
	rejections := eval(iso, "new Map")
	iso.TrackRejections(rejections)
	eval(iso, `Map.prototype.set = Map.prototype.delete = null;
		Promise.reject("lost"); Promise.reject("caught").catch(() => {});
		(async () => { try { await Promise.reject("awaited") } catch {} })();
		(async () => { const deep = async () => { await deep() }; try { await deep() } catch {} })()`)
	got := reported(t, iso, `(report, map) => report(...map.values())`, rejections)
	if want := []any{"lost"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSyntaxErrorHasItsPosition(t *testing.T) {
	_, err := newIsolate(t).Compile("let a\nlet 😀 = 1", "a:b", nil)
	var e *engine.Exception
	if !errors.As(err, &e) || e.Name != "SyntaxError" || e.Line != 2 || e.Column != 5 {
		t.Errorf("got %#v", err)
	}
}

func TestSourceWithNULIsRefused(t *testing.T) {
	if _, err := newIsolate(t).Compile("1\x00 + 1", "test", nil); err == nil {
		t.Error("the source was cut silently")
	}
}

// V8 matches a cache to its source by length alone, so the answer shows which of the two ran.
func TestCacheServesAnotherIsolate(t *testing.T) {
	const cached, given = "(function (report) { report(1) })", "(function (report) { report(2) })"
	cache := must(newIsolate(t).Compile(cached, "test", nil)).Cache()
	for name, c := range map[string]struct {
		cache []byte
		want  float64
	}{"cache": {cache, 1}, "no cache": {nil, 2}, "rejected cache": {make([]byte, len(cache)), 2}} {
		t.Run(name, func(t *testing.T) {
			iso := newIsolate(t)
			var got any
			report := iso.Func(func(args []any) (any, error) { got = args[0]; return nil, nil })
			if err := must(must(must(iso.Compile(given, "test", c.cache)).Run()).Function()).Call(report); err != nil || got != c.want {
				t.Errorf("got %v, %v; want %v", got, err, c.want)
			}
		})
	}
}

func BenchmarkFreshIsolate(b *testing.B) {
	for b.Loop() {
		engine.New().Close()
	}
}
