package engine

// #cgo CXXFLAGS: -std=c++17
// #include "bridge.h"
import "C"

import "unsafe"

// record is the binding's C record of a value: the first field of its Go struct.
func record(v *v8Value) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(v)) }

func prepareProcess(memory int64)     { C.paddock_prepare_process(C.size_t(memory)) }
func enter(v *v8Value) unsafe.Pointer { return C.paddock_enter(record(v)) }
func exit(entry unsafe.Pointer)       { C.paddock_exit(entry) }
func detach(view *v8Value)            { C.paddock_detach(record(view)) }
func trackRejections(m *v8Value)      { C.paddock_track_rejections(record(m)) }
func forgetRejections(m *v8Value)     { C.paddock_forget_rejections(record(m)) }

func exitWhenOutOfMemory(status int) { C.paddock_exit_when_out_of_memory(C.int(status)) }

func contextOf(v *v8Value) unsafe.Pointer   { return C.paddock_context_of(record(v)) }
func labelContext(global *v8Value, ref int) { C.paddock_label_context(record(global), C.int(ref)) }

// export converts an argument of a callback. Bytes are not copied.
func export(v *v8Value) any {
	d := C.paddock_describe(record(v))
	switch d.kind {
	case C.paddock_boolean:
		return d.number != 0
	case C.paddock_number:
		return float64(d.number)
	case C.paddock_bytes:
		if d.length == 0 {
			return []byte{}
		}
		return unsafe.Slice((*byte)(d.data), d.length)
	case C.paddock_string:
		if d.length == 0 {
			return ""
		}
		text := make([]byte, d.length)
		C.paddock_write_string(record(v), (*C.char)(unsafe.Pointer(&text[0])), C.int(len(text)))
		return unsafe.String(&text[0], len(text))
	}
	return nil
}
