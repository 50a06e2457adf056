// Package engine is the seam between Paddock and V8, and the library's only cgo.
// The build tag v8fork selects the newer of two bindings.
//
// Go makes an isolate and loads scripts into it. [Boot] then hands it to C++, which
// is all that runs beneath the JavaScript of a template or a child.
package engine

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/paddock/paddock/worker/internal/engine/zones"
)

// Name names the binding and its V8.
func Name() string {
	return fmt.Sprintf("V8 %s (%s)", strings.TrimSuffix(v8Version(), "-v8go"), bindingName)
}

var configured sync.Once

// Configure sets up every isolate in this process, for programs that usually have the first memory
// limit, and at most the second. Only a call made before the first [New] has an effect.
func Configure(usual, most int64) {
	configured.Do(func() {
		PrepareProcess()
		// ICU looks here first, and in its own data for whatever else it needs.
		if status := icuSetCommonData(zones.Archive(icuVersion)); status != 0 {
			panic(fmt.Sprintf("ICU refused the time zone data with status %d", status))
		}
		v8SetFlags(append([]string{
			// A child lowers this to its job's limit.
			"--max-old-space-size=" + strconv.FormatInt(max(most>>20, 1), 10),
			"--max-semi-space-size=" + strconv.FormatInt(min(max(usual>>24, 1), 16), 10),
			// Children would compile again what the template had dropped.
			"--no-flush-bytecode",
			// A forked child has no other thread.
			"--single-threaded",
			// asm.js is compiled as WebAssembly, whose set-up every context would pay for.
			"--no-validate-asm",
			// Most programs end before the baseline compiler has paid for itself. Hot code is still optimised.
			"--no-sparkplug",
			// Copying the built-ins next to each isolate's code costs more than it saves.
			"--no-short-builtin-calls",
		}, bindingFlags...)...)
	})
}

// Isolate is a V8 heap with one context.
type Isolate struct {
	iso *v8Isolate
	ctx *v8Context
}

// New makes a fresh isolate.
func New() *Isolate {
	Configure(1<<30, 1<<30)
	iso := v8NewIsolate()
	return &Isolate{iso, v8NewContext(iso)}
}

// Close frees the isolate and all its values.
func (i *Isolate) Close() {
	i.ctx.Close()
	i.iso.Dispose()
}

// Script is compiled source text.
type Script struct {
	isolate *Isolate
	script  *v8Script
}

// Compile compiles source, which must hold no NUL. origin names it in stack traces. A syntax error is an [*Exception].
func (i *Isolate) Compile(source, origin string) (*Script, error) {
	if strings.IndexByte(source, 0) >= 0 {
		return nil, errors.New("the source holds a NUL, at which V8 would stop reading")
	}
	script, err := i.iso.CompileUnboundScript(source, origin, v8CompileOptions{})
	if err != nil {
		return nil, exception(err)
	}
	return &Script{i, script}, nil
}

// Run evaluates the script, and then any microtasks.
func (s *Script) Run() (Value, error) {
	v, err := s.script.Run(s.isolate.ctx)
	if err != nil {
		return Value{}, exception(err)
	}
	return Value{v}, nil
}

// SetGlobal defines a global variable.
func (i *Isolate) SetGlobal(name string, value Value) error { return i.ctx.Global().Set(name, value.v) }

// Value is a JavaScript value that Go holds until the isolate closes.
type Value struct{ v *v8Value }

// String converts the value as JavaScript would.
func (v Value) String() string { return v.v.String() }

// Exception is an uncaught JavaScript exception.
type Exception struct {
	// Name is the part of the exception's text before the first colon, if there is one.
	Name    string
	Message string
	// Line and Column count from 1 in the script, columns in UTF-16 code units. Zero means unknown.
	Line, Column int
}

func (e *Exception) Error() string { return strings.TrimPrefix(e.Name+": "+e.Message, ": ") }

func exception(err error) error {
	var js *v8Error
	if !errors.As(err, &js) {
		return err
	}
	e := &Exception{Message: js.Message}
	if name, message, ok := strings.Cut(js.Message, ": "); ok {
		e.Name, e.Message = name, message
	}
	if parts := strings.Split(js.Location, ":"); len(parts) >= 3 {
		e.Line, _ = strconv.Atoi(parts[len(parts)-2])
		e.Column, _ = strconv.Atoi(parts[len(parts)-1])
	}
	return e
}
