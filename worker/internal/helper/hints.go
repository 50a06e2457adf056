package helper

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/protocol"
)

// A mishap is an error that a program did not catch, with what may explain it.
type mishap struct {
	name, message string
	// line is the text of the line that threw, if that is known.
	line      string
	providers []protocol.Provider
	// unawaited says that the program has made a call since it last waited.
	unawaited bool
}

const (
	notAwaited = "a call made just before has not been awaited, so the value may be its promise"
	notWrapped = "a tool's result is the value itself, parsed already if it is JSON, with no MCP content list around it: use it as it is"
)

var (
	readsEnvelope = regexp.MustCompile(`\bcontent\s*(\?\.)?\[|\.(content|structuredContent)\b`)
	missingModule = regexp.MustCompile(`^cannot find module "(?:node:)?([\w-]+)[/"]`)
)

func (m mishap) says(parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(m.message, part) })
}

// hint says what to do if the cause lies in how this runtime differs from others, or returns "".
func (m mishap) hint() string {
	switch m.name {
	case "Error":
		if match := missingModule.FindStringSubmatch(m.message); match != nil {
			return hintForModule(match[1])
		}
	case "ReferenceError":
		if global, missing := strings.CutSuffix(m.message, " is not defined"); missing {
			return cmp.Or(hintForProviders(m.providers, global), hintForMissing(global))
		}
	case "RangeError":
		if m.message == "Array buffer allocation failed" {
			return "it does not fit in the memory limit: use a smaller one"
		}
	case "SyntaxError":
		return m.hintForJSON()
	case "TypeError":
		return m.hintForType()
	}
	return ""
}

func (m mishap) hintForJSON() string {
	switch {
	case m.says(`"[object Pro`):
		return "the value is a promise: await it, and note that a tool's result is parsed already"
	case m.says(`"[object Obj`):
		return "the value is an object already, as a tool's result is: use it without JSON.parse"
	case len(m.providers) == 0 || !m.says("JSON") || !strings.Contains(m.line, "JSON.parse"):
		return ""
	case m.says(`"undefined"`) && readsEnvelope.MatchString(m.line):
		return notWrapped
	}
	// An array of numbers or strings has become text that could have come from anywhere.
	return "if this is a tool's result, it is parsed already: use it without JSON.parse"
}

func (m mishap) hintForType() string {
	if method, missing := strings.CutSuffix(m.message, " is not a function"); missing {
		if hint := hintForMethod(method); hint != "" {
			return hint
		}
	}
	switch {
	case m.says("Do not know how to serialize a BigInt", "Cannot mix BigInt"):
		return "an integer beyond 2^53 in a tool's result is a BigInt: convert it with String() or Number(), or return it as it is"
	case !m.says(" is not a function", " is not iterable", "Cannot read properties of undefined", "as it is undefined"):
		return ""
	case m.unawaited:
		return notAwaited
	case len(m.providers) > 0 && readsEnvelope.MatchString(m.line):
		return notWrapped
	}
	return ""
}

// hintForModule names what to use in place of one of Node's own modules, or of a package that only wraps what is here.
func hintForModule(name string) string {
	const notNode = "this is not Node.js: "
	switch name {
	case "crypto":
		return notNode + "use the global crypto, which has crypto.subtle, crypto.randomUUID and crypto.getRandomValues"
	case "buffer":
		return notNode + "Buffer and Blob are globals"
	case "url", "querystring", "punycode":
		return notNode + "use the globals URL and URLSearchParams"
	case "util", "string_decoder":
		return notNode + "TextEncoder, TextDecoder and structuredClone are globals, and console.log formats any value"
	case "stream", "readline":
		return notNode + "use the globals ReadableStream, WritableStream and TransformStream"
	case "zlib":
		return notNode + "use the globals CompressionStream and DecompressionStream"
	case "events":
		return notNode + "use the globals EventTarget and Event"
	case "timers":
		return notNode + "setTimeout is a global; " + hintForMissing("sleep")
	case "perf_hooks":
		return notNode + "use performance.now()"
	case "assert", "test":
		return notNode + "throw an Error where a check fails"
	case "path":
		return notNode + "use string methods, or URL"
	case "http", "https", "http2", "net", "tls", "dns", "dgram":
		return notNode + "use the tools, or fetch where the request allows it"
	case "fs", "os", "process", "child_process", "worker_threads", "cluster", "vm", "v8", "module":
		return notNode + "there are no files, processes or environment, only the tools and the standard globals"
	case "axios", "node-fetch":
		return "use the tools, or fetch where the request allows it"
	case "uuid":
		return "use crypto.randomUUID()"
	}
	return ""
}

// hintForMissing says what to do without a global that models expect from other runtimes.
func hintForMissing(global string) string {
	switch global {
	case "module", "exports":
		return "this is not CommonJS: return the result, or use export default"
	case "process", "global", "__dirname", "__filename", "fs", "Deno", "Bun":
		return hintForModule("fs")
	case "input":
		return "this program was given no input"
	case "window", "document", "navigator", "localStorage", "DOMParser", "XMLHttpRequest", "WebSocket":
		return "this is not a browser: there are only the tools and the standard globals"
	case "_", "axios", "dayjs", "moment", "Papa":
		return "a package is not a global: import it, if the node has it"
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
		return "a timer's id is a number, and an interval does not keep a run alive after it returns"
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
