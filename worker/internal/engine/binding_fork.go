//go:build v8fork

package engine

// void udata_setCommonData_74(const void* data, int* status);
import "C"

import v8 "github.com/tommie/v8go"

const bindingName = "github.com/tommie/v8go"

// bindingFlags hide SharedArrayBuffer, and turn on the one part of ES2025 that this V8 leaves off.
var bindingFlags = []string{"--enable-sharedarraybuffer-per-context", "--js-float16array"}

type (
	v8Isolate        = v8.Isolate
	v8Context        = v8.Context
	v8Value          = v8.Value
	v8Script         = v8.UnboundScript
	v8Error          = v8.JSError
	v8CompileOptions = v8.CompileOptions
)

var (
	v8Version    = v8.Version
	v8SetFlags   = v8.SetFlags
	v8NewIsolate = v8.NewIsolate
	v8NewContext = v8.NewContext
)

// ICU's symbols and the names of its data carry its version.
const icuVersion = 74

func icuSetCommonData(data []byte) (status C.int) {
	C.udata_setCommonData_74(C.CBytes(data), &status)
	return status
}
