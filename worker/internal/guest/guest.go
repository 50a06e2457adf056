// Package guest is the world that a program sees: the JavaScript in js/, loaded
// into the isolate of a template, which every child then inherits.
//
// It runs in the child, beside the program, so nothing here is trusted: the
// node enforces every bound again, and keeps the clocks.
package guest

import (
	"embed"
	"fmt"
	"io"
	"strings"

	"github.com/paddock/paddock/worker/internal/engine"
)

//go:embed js/*.js
var files embed.FS

// Load loads the whole runtime into a new isolate, and rehearses it. The goroutine must be locked to its thread.
// Unless node is nil, packages are loaded as it directs.
func Load(node io.ReadWriter) (*engine.Guest, error) {
	isolate := engine.New()
	globals, err := evaluate(isolate, `Object.getOwnPropertyNames(globalThis).filter((name) => name !== "eval").join()`)
	if err != nil {
		return nil, err
	}
	runtime, err := evaluate(isolate, runtimeScript(globals.String()))
	if err != nil {
		return nil, err
	}
	g, err := engine.Boot(runtime)
	rehearsal := read(rehearsalFile)
	if err == nil && node != nil {
		rehearsal, err = loadPackages(g, node, rehearsal)
	}
	if err != nil {
		return nil, err
	}
	return g, rehearse(g, rehearsal)
}

// evaluate names its script "runtime", which engine/host.cc knows.
func evaluate(isolate *engine.Isolate, text string) (value engine.Value, err error) {
	script, err := isolate.Compile(text, "runtime")
	if err == nil {
		value, err = script.Run()
	}
	if err != nil {
		return value, fmt.Errorf("loading the guest runtime: %w", err)
	}
	return value, nil
}

// runtimeScript evaluates to what [engine.Boot] takes. Each module is wrapped in the function that js/loader.js calls.
// The modules have the language's globals as constants, which no variable of a session can hide.
func runtimeScript(globals string) string {
	var script strings.Builder
	script.WriteString(`"use strict"; [(host) => { const {` + globals + `} = this, modules = {__proto__: null`)
	entries, _ := files.ReadDir("js") // they are embedded
	for _, entry := range entries {
		if name := entry.Name(); name != rehearsalFile {
			fmt.Fprintf(&script, ", './%s': (function (module, exports, require, host) {%s\n})", name, read(name))
		}
	}
	script.WriteString(`}, loader = {}; modules["./loader.js"](loader); return loader.exports(modules, host) }, undefined, false, true]`)
	return script.String()
}

func read(name string) string {
	text, _ := files.ReadFile("js/" + name) // they are embedded
	return string(text)
}
