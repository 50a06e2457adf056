// Package guest is the world that a program sees: one isolate, the JavaScript in
// js/, the Go functions behind it, and the event loop.
//
// It runs in the child, beside the program, so nothing here is trusted: the
// node enforces every bound again, and keeps the clocks.
package guest

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/guest/native"
	"github.com/paddock/paddock/worker/internal/source"
)

// Runtime is a fresh isolate, good for one program and its invocations. It
// belongs to the goroutine that made it.
type Runtime struct {
	isolate *engine.Isolate
	core    *engine.Script
	// callback is the function through which JavaScript calls Go.
	callback engine.Value
	js       struct{ start, invoke, endJob, fireTimer, resolveCall, rejectCall, locate engine.Function }
	// mark starts a string that stands for a number: see js/values.js.
	mark string
	// library holds the natives behind the web APIs, once one has been called.
	library map[string]native.Func
	// bytes is a native's result, until JavaScript has made room for it.
	bytes []byte

	program   *source.Program
	providers providers
	outbound  protocol.Outbound
	started   time.Time
	handles   int
	lastCall  int
	job       *job
}

// New makes an isolate and loads the core into it. cache is nil, or what
// [Runtime.CodeCache] returned in a process of the same binary.
func New(cache []byte) (*Runtime, error) {
	r := &Runtime{isolate: engine.New(), mark: rand.Text()}
	if err := r.boot(cache); err != nil {
		r.Close()
		return nil, fmt.Errorf("loading the guest runtime: %w", err)
	}
	return r, nil
}

func (r *Runtime) boot(cache []byte) error {
	text, err := coreScript()
	if err != nil {
		return err
	}
	if r.core, err = r.isolate.Compile(text, "core", cache); err != nil {
		return err
	}
	boot, err := function(r.core.Run())
	if err != nil {
		return err
	}
	r.callback = r.isolate.Func(r.dispatch)
	exports, err := boot.Evaluate(r.callback)
	if err != nil {
		return err
	}
	for name, fn := range map[string]*engine.Function{
		"start": &r.js.start, "invoke": &r.js.invoke, "endJob": &r.js.endJob,
		"fireTimer": &r.js.fireTimer, "resolveCall": &r.js.resolveCall, "rejectCall": &r.js.rejectCall, "locate": &r.js.locate,
	} {
		if *fn, err = function(exports.Get(name)); err != nil {
			return err
		}
	}
	rejections, err := exports.Get("rejections")
	if err != nil {
		return err
	}
	r.isolate.TrackRejections(rejections)
	r.isolate.OnInterrupt(r.onInterrupt)
	return nil
}

func function(v engine.Value, err error) (engine.Function, error) {
	if err != nil {
		return engine.Function{}, err
	}
	return v.Function()
}

// CodeCache returns the core's bytecode. Call it before any program but
// [Runtime.Rehearse] has run, since other processes will trust it.
func (r *Runtime) CodeCache() []byte { return r.core.Cache() }

// Close frees the isolate.
func (r *Runtime) Close() { r.isolate.Close() }

// Retained reports whether the program returned handles, so that invocations may follow.
func (r *Runtime) Retained() bool { return r.handles > 0 }
