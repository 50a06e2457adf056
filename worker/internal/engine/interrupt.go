package engine

// #include "bridge.h"
import "C"

import (
	"sync/atomic"
	"unsafe"
)

// Frame is one call on the JavaScript stack. Names are cut at 255 bytes.
type Frame struct {
	// Script is the origin given to [Isolate.Compile], and is empty for evaluated text.
	// Function is empty for a script's top level and for a function with no name.
	Script, Function string
	// Line and Column count from 1, as in an error's stack.
	Line, Column int
}

// interruptTarget is the newest isolate that called OnInterrupt, until it closes.
var interruptTarget atomic.Pointer[Isolate]

// OnInterrupt has fn called with the stack, innermost first and at most 20 frames,
// on the isolate's own goroutine, when the process gets SIGUSR1 and V8 next checks
// for interrupts. fn must not run JavaScript. Only the newest isolate to call this
// is interrupted.
//
// V8 does not check while idle, inside a [Isolate.Func], or inside some built-ins.
// Between two microtasks the stack is empty.
func (i *Isolate) OnInterrupt(fn func([]Frame)) {
	i.onInterrupt = fn
	interruptTarget.Store(i)
	C.paddock_watch_interrupts(i.entry)
}

func (i *Isolate) forgetInterrupts() {
	interruptTarget.CompareAndSwap(i, nil)
	C.paddock_forget_interrupts(i.entry)
}

//export paddock_interrupted
func paddock_interrupted(entry unsafe.Pointer, frames *C.paddock_frame, count C.int) {
	i := interruptTarget.Load()
	if i == nil || i.entry != entry {
		return // A newer isolate has taken over since the signal.
	}
	stack := make([]Frame, count)
	for n, f := range unsafe.Slice(frames, count) {
		stack[n] = Frame{C.GoString(&f.script[0]), C.GoString(&f.function[0]), int(f.line), int(f.column)}
	}
	i.onInterrupt(stack)
}
