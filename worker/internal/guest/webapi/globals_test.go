package webapi_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/guest/guesttest"
)

// laterGlobals came after the first release, in which a provider could have their names.
var laterGlobals = strings.Fields(`Buffer ReadableStream ReadableStreamDefaultReader ReadableStreamDefaultController ReadableByteStreamController
	WritableStream WritableStreamDefaultWriter WritableStreamDefaultController TransformStream TransformStreamDefaultController
	CountQueuingStrategy ByteLengthQueuingStrategy TextEncoderStream TextDecoderStream CompressionStream DecompressionStream`)

func TestAProviderWinsOverALaterGlobal(t *testing.T) {
	program := &protocol.Program{Code: `const calls = await Promise.all([` + strings.Join(laterGlobals, ", ") + `].map((provider) => provider.from()));
		return [calls.join(" "), await Array.fromAsync(new Response("hi").body)]`}
	for _, name := range laterGlobals {
		program.Providers = append(program.Providers, protocol.Provider{Name: name})
	}
	if fault := program.Validate(); fault != nil {
		t.Fatal(fault)
	}
	got := guesttest.RunWith(t, program, func(call message.Call) message.Answer {
		return message.Answer{Value: []byte(`"` + call.Provider + `"`)}
	})
	if want := `["` + strings.Join(laterGlobals, " ") + `",["aGk="]]`; got.Value != want {
		t.Errorf("got %s %v", got.Value, got.Fault)
	}
}

func TestEveryEarlierGlobalIsReserved(t *testing.T) {
	var names []string
	evaluate(t, `const names = [];
		for (let o = globalThis; o; o = Object.getPrototypeOf(o)) names.push(...Object.getOwnPropertyNames(o));
		return names.filter((name) => name !== "t")`, &names)
	if len(names) < 90 {
		t.Fatalf("the global object has only %d names", len(names))
	}
	for _, name := range names {
		if !protocol.Reserved(name) && !slices.Contains(laterGlobals, name) {
			t.Errorf("the global %s is new; add it to laterGlobals, since reserving it would refuse a provider that was legal", name)
		}
	}
}

func TestGlobals(t *testing.T) {
	runExamples(t, []example{
		{"every one loads", `return Object.getOwnPropertyNames(globalThis).filter((name) => globalThis[name] === undefined)`, `["undefined"]`},
		{"only providers are enumerable", `URL, console; return [Object.keys(globalThis), self === globalThis]`, `[["t"], true]`},
		{"they can be replaced and deleted", `globalThis.URL = 1; atob; globalThis.atob = 2; delete globalThis.btoa; return [URL, atob, typeof btoa]`, `[1, 2, "undefined"]`},
		{"they load on a frozen global object", `Object.freeze(globalThis); return [btoa("a"), btoa === btoa]`, `["YQ==", true]`},
		{"they load beside an extended Object.prototype", `Object.prototype.extra = () => 1; return [new URL("http://h/?a=1").searchParams.get("a"), [2, 1].toSorted(), structuredClone({a: 1})]`, `["1", [1, 2], {"a": 1}]`},
	})
}

func TestAbsentFeatures(t *testing.T) {
	runExamples(t, []example{
		{"globals", `return ["WebAssembly", "SharedArrayBuffer", "Atomics"].filter((name) => name in globalThis || name in Function("return this")())`, `[]`},
		{"resizing", `return ["resize", "resizable", "maxByteLength"].filter((name) => name in ArrayBuffer.prototype)`, `[]`},
		// The real constructor of resizable buffers would read the option, and refuse a maximum below the length.
		{"no route reaches a constructor of resizable buffers", `
			const buffer = new Uint8Array(1).buffer, routes = [ArrayBuffer, buffer.constructor, ArrayBuffer[Symbol.species], buffer.slice().constructor,
				buffer.transfer().constructor, class extends ArrayBuffer {}, ArrayBuffer.bind(null), ArrayBuffer.valueOf()];
			Object.defineProperty(ArrayBuffer, "me", {get() { return this }});
			Object.prototype.get = (target) => routes.push(target);
			routes.push(ArrayBuffer.me);
			delete Object.prototype.get;
			return [routes.length, ...new Set(routes.map((Route) => new Route(8, {maxByteLength: 1}).byteLength))]`, `[9, 8]`},
		{"ArrayBuffer is otherwise itself", `class Mine extends ArrayBuffer {}
			return [ArrayBuffer.name, new Uint8Array(1).buffer instanceof ArrayBuffer, new Mine(2).slice(1) instanceof Mine, ArrayBuffer.isView(new Int8Array()), thrown(() => ArrayBuffer(1))]`,
			`["ArrayBuffer", true, true, true, "TypeError"]`},
	})
}
