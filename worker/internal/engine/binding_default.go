//go:build !v8fork

package engine

// void udata_setCommonData_71(const void* data, int* status);
import "C"

import v8 "rogchap.com/v8go"

const bindingName = "rogchap.com/v8go"

// bindingFlags turn off what this V8 would otherwise expose.
var bindingFlags = []string{"--no-harmony-sharedarraybuffer", "--no-harmony-atomics", "--no-harmony-rab-gsab", "--no-expose-wasm"}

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
const icuVersion = 71

func icuSetCommonData(data []byte) (status C.int) {
	C.udata_setCommonData_71(C.CBytes(data), &status)
	return status
}
