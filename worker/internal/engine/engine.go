// Package engine is the seam between Paddock and V8, and the library's only cgo.
// The build tag v8fork selects the newer of two bindings.
//
// An isolate belongs to the goroutine that made it, and locks that to its thread.
// A goroutine with several uses only the newest, and closes that first.
// Data leaves JavaScript only as the arguments of a [Isolate.Func].
package engine

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"unsafe"
)

// Name names the binding and its V8.
func Name() string {
	return fmt.Sprintf("V8 %s (%s)", strings.TrimSuffix(v8Version(), "-v8go"), bindingName)
}

var configured sync.Once

// Configure sets the heap limit, in bytes, of every isolate in this process.
// Only a call made before the first [New] has an effect.
func Configure(memory int64) {
	configured.Do(func() {
		prepareProcess(memory)
		mib := max(memory>>20, 1)
		v8SetFlags(append([]string{
			"--max-old-space-size=" + strconv.FormatInt(mib, 10),
			"--max-semi-space-size=" + strconv.FormatInt(min(max(mib/16, 1), 16), 10),
			// Background threads would burn CPU while the guest looks idle.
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

// ExitWhenOutOfMemory makes the process exit with status when it would otherwise
// crash for want of memory. A failure that Go or V8 notices and names on standard
// error may still end it in their way. Call it at most once.
func ExitWhenOutOfMemory(status int) { exitWhenOutOfMemory(status) }

// Isolate is a V8 heap with one context.
type Isolate struct {
	iso        *v8Isolate
	entry      unsafe.Pointer
	ctx        *v8Context
	rejections *v8Value
	// returned holds the last callback's result, which V8 reads only after the callback ends.
	returned    *v8Value
	onInterrupt func([]Frame)
}

// New makes a fresh isolate.
func New() *Isolate {
	Configure(1 << 30)
	runtime.LockOSThread()
	iso := v8NewIsolate()
	entry := enter(v8Undefined(iso))
	return &Isolate{iso: iso, entry: entry, ctx: adoptContext(iso)}
}

// KeepWarm holds an empty isolate for the rest of the process. V8 frees what
// isolates share when the last one closes, and would build it again for the next.
func KeepWarm() { v8NewIsolate() }

// Close frees the isolate and all its values.
func (i *Isolate) Close() {
	if i.onInterrupt != nil {
		i.forgetInterrupts()
	}
	if i.rejections != nil {
		forgetRejections(i.rejections)
	}
	v8DeregisterContext(i.ctx)
	exit(i.entry)
	i.iso.Dispose()
	runtime.UnlockOSThread()
}

// TrackRejections keeps a JavaScript Map up to date: from each rejected promise
// that has no handler, to its reason. No JavaScript runs to do so.
func (i *Isolate) TrackRejections(jsMap Value) {
	i.rejections = jsMap.v
	trackRejections(jsMap.v)
}

// Script is compiled source text.
type Script struct {
	isolate *Isolate
	script  *v8Script
}

// Compile compiles source, which must hold no NUL. origin names it in stack
// traces. cache is nil or an earlier [Script.Cache] of the same source. A syntax
// error is an [*Exception].
func (i *Isolate) Compile(source, origin string, cache []byte) (*Script, error) {
	if strings.IndexByte(source, 0) >= 0 {
		return nil, errors.New("the source holds a NUL, at which V8 would stop reading")
	}
	var options v8CompileOptions
	if len(cache) > 0 {
		options.CachedData = &v8CodeCache{Bytes: cache}
	}
	script, err := i.iso.CompileUnboundScript(source, origin, options)
	if err != nil {
		return nil, exception(err)
	}
	return &Script{i, script}, nil
}

// Run evaluates the script, and then any microtasks unless JavaScript is already on the stack.
func (s *Script) Run() (Value, error) {
	v, err := s.script.Run(s.isolate.ctx)
	if err != nil {
		return Value{}, exception(err)
	}
	return Value{s.isolate, v}, nil
}

// Cache serialises the bytecode of every function of the script compiled so far.
func (s *Script) Cache() []byte { return s.script.CreateCodeCache().Bytes }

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
