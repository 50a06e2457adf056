package helper

import (
	"cmp"
	"slices"
	"strings"

	"github.com/paddock/paddock/protocol"
)

// hintFor says what to do about an error of V8's whose cause lies in how this runtime differs from others, or returns "".
// unawaited says that the program has made a call since it last waited.
func hintFor(name, message string, providers []protocol.Provider, unawaited bool) string {
	says := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(message, part) })
	}
	switch name {
	case "ReferenceError":
		if global, missing := strings.CutSuffix(message, " is not defined"); missing {
			return cmp.Or(hintForProviders(providers, global), hintForMissing(global))
		}
	case "RangeError":
		if message == "Array buffer allocation failed" {
			return "it does not fit in the memory limit: use a smaller one, or raise --memory"
		}
	case "SyntaxError":
		if message == `"[object Object]" is not valid JSON` {
			return "the value is an object already, as a tool's result is: use it without JSON.parse"
		}
	case "TypeError":
		if method, missing := strings.CutSuffix(message, " is not a function"); missing {
			if hint := hintForMethod(method); hint != "" {
				return hint
			}
		}
		switch {
		case says("Do not know how to serialize a BigInt", "Cannot mix BigInt"):
			return "an integer beyond 2^53 in a tool's result is a BigInt: convert it with String() or Number(), or return it as it is"
		case says(" is not a function", " is not iterable", "Cannot read properties of undefined") && unawaited:
			return "a call made just before has not been awaited, so the value may be its promise"
		}
	}
	return ""
}

// hintForMissing says what to do without a global that models expect from other runtimes.
func hintForMissing(global string) string {
	switch global {
	case "module", "exports":
		return "this is not CommonJS: return the result, or use export default"
	case "process", "require", "global", "__dirname", "__filename", "fs", "Deno", "Bun":
		return "this is not Node.js: there are no files, environment or packages, only the tools and the standard globals"
	case "window", "document", "navigator", "localStorage", "DOMParser", "XMLHttpRequest", "WebSocket":
		return "this is not a browser: there are only the tools and the standard globals"
	case "_", "axios", "dayjs", "moment":
		return "there are no packages, only the tools and the standard globals"
	case "print", "len", "None", "True", "False":
		return "a program is JavaScript or TypeScript, not Python"
	case "sleep", "delay":
		return "to wait, use await new Promise((resolve) => setTimeout(resolve, ms))"
	case "Float16Array":
		return "this engine lacks it: use Float32Array, Math.f16round, or DataView's getFloat16 and setFloat16"
	case "Temporal":
		return "use Date and Intl.DateTimeFormat"
	}
	return ""
}

// hintForMethod does the same for a method, as V8 spells it.
func hintForMethod(method string) string {
	switch method {
	case "crypto.createHash", "crypto.createHmac", "crypto.createCipheriv", "crypto.randomBytes", "crypto.randomInt":
		return "this is Web Crypto, not Node's: use crypto.subtle and crypto.getRandomValues"
	case "performance.mark", "performance.measure":
		return "use performance.now()"
	}
	if strings.HasSuffix(method, ".unref") {
		return "a timer's id is a number, and no timer keeps a run alive after it returns"
	}
	return ""
}

// hintForPattern explains a refused regular expression that another language, or a newer engine, would take.
func hintForPattern(message string) string {
	if flags, found := strings.CutPrefix(message, "Invalid flags supplied to RegExp constructor"); found && strings.Contains(flags, "v") && !strings.Contains(flags, "u") {
		return "this engine may have the v flag only in a literal: use u"
	}
	if !strings.HasPrefix(message, "Invalid regular expression") || !strings.HasSuffix(message, "Invalid group") {
		return ""
	}
	if strings.Contains(message, "(?P<") {
		return "write a named group as (?<name>...)"
	}
	if strings.Contains(message, "(?i") || strings.Contains(message, "(?m") || strings.Contains(message, "(?s") {
		return "put the flag on the whole expression, as in /abc/i"
	}
	return ""
}
