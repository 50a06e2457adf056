// Package helper is Go's part of the guest's runtime: preparing source, describing
// faults, URLs, encodings and crypto. A child has no Go, so it asks a helper process.
//
// A helper serves one child at a time, for a lease, and refers to nothing of it afterwards. No program runs here.
package helper

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"sync"
	"unsafe"

	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/guest/native"
	"github.com/paddock/paddock/worker/internal/guest/webapi"
	"github.com/paddock/paddock/worker/internal/guest/webcrypto"
	"github.com/paddock/paddock/worker/internal/pipe"
)

// library has the natives that need nothing but their arguments.
var library = sync.OnceValue(func() map[string]native.Func {
	natives := textNatives()
	maps.Copy(natives, webapi.Natives())
	maps.Copy(natives, webcrypto.Natives())
	return natives
})

// lease is all that a helper knows of a child.
type lease struct {
	child io.ReadWriter
	out   []byte
	// program is nil until the child has had it prepared or recalled.
	program *program
}

// Serve answers a child's requests until it ends the lease with an empty one. It reads nothing
// beyond that, since the rest belongs to the next lease. js/host.js has the other end.
func Serve(child io.ReadWriter) error {
	l := &lease{child: child}
	for {
		request, err := pipe.ReadRecord(child, math.MaxInt32)
		if err != nil || len(request) == 0 {
			return err
		}
		if err := l.reply(l.call(request.String(0), arguments(request[1:]))); err != nil {
			return err
		}
	}
}

func arguments(values pipe.Record) native.Args {
	for i, value := range values {
		if text, ok := value.(pipe.Text); ok {
			values[i] = unsafe.String(unsafe.SliceData(text), len(text)) // nothing else has the record
		}
	}
	return native.Args(values)
}

func (l *lease) call(name string, args native.Args) (any, error) {
	switch name {
	case "prepare":
		return l.prepare(args.Bytes(0), args.Bool(1))
	case "recall":
		return nil, l.recall(args.Bytes(0), args.String(1))
	case "frame":
		return l.program.frame(args.Int(0), args.Int(1), args.String(2), args.Int(3)), nil
	case "position":
		return l.program.position(args), nil
	case "fault":
		return l.program.fault(args), nil
	}
	if fn, ok := library()[name]; ok {
		return fn(args)
	}
	return nil, fmt.Errorf("the runtime has no native %q", name)
}

// reply sends nil and then the result, which may be several values, or else an error's name and message.
func (l *lease) reply(result any, failure error) error {
	if failure != nil {
		named, ok := errors.AsType[*native.Error](failure)
		if !ok {
			named = &native.Error{Name: "Error", Message: failure.Error()}
		}
		return l.write(named.Name, named.Message)
	}
	if several, ok := result.([]any); ok {
		return l.write(append([]any{nil}, several...)...)
	}
	return l.write(nil, result)
}

func (l *lease) write(values ...any) error {
	data := pipe.Append(l.out[:0], values...)
	if cap(data) <= 64<<10 {
		l.out = data
	}
	_, err := l.child.Write(data)
	return err
}

// Warm takes the cost of first use off the first job.
func Warm() {
	l := new(lease)
	_, _ = l.prepare(protocol.Encode(nil, &protocol.Program{Code: "const n: number = f<number>(1); n"}), false)
	_, _ = l.call("web.parseURL", native.Args{"https://example.com/"})
}
