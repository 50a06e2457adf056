package engine

// #cgo CXXFLAGS: -std=c++17
// #include "bridge.h"
import "C"

import (
	"errors"
	"unsafe"
)

// Guest is the process's one isolate, with the runtime loaded. It belongs to the goroutine that made the isolate.
type Guest struct{}

// Template is what a template needs beyond its isolate.
type Template struct {
	// ChildFilter is the seccomp filter that each child adds, or empty. PIDPlaceholder in it stands for the child's pid.
	ChildFilter    []byte
	PIDPlaceholder uint32
	// LastFD is the highest descriptor that the Go runtime has open.
	LastFD            int
	OutOfMemoryStatus int
}

// Boot hands the isolate over to C++ for good. runtime is [boot, undefined, false, true]: host.cc
// calls boot with the host functions, and gets [turn, onInterrupted, newBytes, rejections, prepare].
func Boot(runtime Value) (*Guest, error) {
	// The binding's C record of a value is the first field of its Go struct.
	if C.paddock_boot(*(*unsafe.Pointer)(unsafe.Pointer(runtime.v))) == 0 {
		return nil, errors.New("the runtime threw as it loaded")
	}
	return new(Guest), nil
}

// Uses is what JavaScript has used that only a child may. A guest that has used any must not serve.
type Uses struct {
	// A request for a helper fails. The clock and random numbers work.
	ClockOrRandom, Helper bool
}

// Prepare gives a record to the runtime's prepare, and returns the result as a record, or nothing if it threw.
func (*Guest) Prepare(record []byte) ([]byte, Uses) {
	var uses C.paddock_uses
	result := C.paddock_prepare(cBytes(record), &uses)
	return C.GoBytes(unsafe.Pointer(result.data), C.int(result.size)), Uses{uses.clock_or_random != 0, uses.helper != 0}
}

// ExemptHeap keeps what the heap holds now from counting against a job's memory limit.
// It returns how many more bytes a child may then need.
func (*Guest) ExemptHeap() (margin int64) {
	C.paddock_exempt_heap()
	return int64(C.paddock_packages_margin())
}

// SetRehearsal sets the records that the node and a helper send in a rehearsal. The guest must be as new afterwards.
func (*Guest) SetRehearsal(fromNode, fromHelper []byte) {
	C.paddock_set_rehearsal(cBytes(fromNode), cBytes(fromHelper))
}

// Rehearse runs the rehearsal, and returns the records that the guest had for its node.
func (*Guest) Rehearse() []byte {
	sent := C.paddock_rehearse()
	return C.GoBytes(unsafe.Pointer(sent.data), C.int(sent.size))
}

// CollectGarbage spares every child from doing so for the template.
func (*Guest) CollectGarbage() { C.paddock_collect_garbage() }

// Serve makes this very process a child, and never returns.
func (*Guest) Serve() { C.paddock_serve() }

// ExitWhenOutOfMemory has the process exit with this status where a refused allocation would look like a crash.
func ExitWhenOutOfMemory(status int) { C.paddock_exit_when_out_of_memory(C.int(status)) }

// PrepareProcess sets the allocator up so that little but a program's own use counts against a limit on data.
func PrepareProcess() { C.paddock_prepare_process() }

// TrimMemory returns the allocator's free pages to the system.
func TrimMemory() { C.paddock_trim_memory() }

func cBytes(data []byte) C.paddock_bytes {
	return C.paddock_bytes{data: (*C.char)(unsafe.Pointer(unsafe.SliceData(data))), size: C.size_t(len(data))}
}
