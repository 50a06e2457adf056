package protocol

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/paddock/paddock/internal/format"
)

// maxName bounds a provider's or a tool's name, in bytes.
const maxName = 256

// Alias is the identifier under which a program reaches a tool, beside its exact
// name: "add-row" is add_row, "2fa" is _2fa. An identifier is its own alias.
func Alias(name string) string {
	alias := strings.Map(func(r rune) rune {
		if startsIdentifier(r) || unicode.In(r, unicode.Nd, unicode.Mn, unicode.Mc) {
			return r
		}
		return '_'
	}, name)
	if first, _ := utf8.DecodeRuneInString(alias); startsIdentifier(first) {
		return alias
	}
	return "_" + alias
}

func startsIdentifier(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) }

// Reserved reports whether no provider may have this name, because it is a
// keyword, a global of the guest, or a name that the runtime uses.
func Reserved(name string) bool {
	return strings.HasPrefix(name, "__") || strings.Contains(reserved, " "+name+" ")
}

const reserved = " " +
	// Keywords, of strict mode too.
	"arguments await break case catch class const continue debugger default delete do else enum export extends " +
	"false finally for function if implements import in instanceof interface let new null package private " +
	"protected public return static super switch this throw true try typeof var void while with yield " +
	// The language's globals, with those that the guest removes.
	"AggregateError Array ArrayBuffer AsyncDisposableStack Atomics BigInt BigInt64Array BigUint64Array Boolean DataView Date " +
	"DisposableStack Error EvalError FinalizationRegistry Float16Array Float32Array Float64Array Function Infinity " +
	"Int16Array Int32Array Int8Array Intl Iterator JSON Map Math NaN Number Object Promise Proxy RangeError " +
	"ReferenceError Reflect RegExp Set SharedArrayBuffer String SuppressedError Symbol SyntaxError TypeError URIError " +
	"Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap WeakRef WeakSet WebAssembly decodeURI " +
	"decodeURIComponent encodeURI encodeURIComponent escape eval globalThis isFinite isNaN parseFloat parseInt " +
	"undefined unescape " +
	// What the global object inherits.
	"constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf " +
	// The web platform's globals.
	"AbortController AbortSignal Blob Crypto CryptoKey CustomEvent DOMException Event EventTarget File FormData Headers " +
	"Request Response SubtleCrypto TextDecoder TextEncoder URL URLSearchParams atob btoa clearImmediate clearInterval " +
	"clearTimeout console crypto fetch performance queueMicrotask require self setImmediate setInterval setTimeout " +
	"structuredClone "

// Validate returns an [InvalidRequest] fault if the program cannot run as given, or else nil.
func (p *Program) Validate() *Fault {
	if strings.TrimSpace(strings.TrimPrefix(p.Code, "\uFEFF")) == "" {
		return InvalidRequest.Faultf("the program is empty; send the body of an async function, such as: return 1 + 1")
	}
	if !slices.Contains([]Outbound{"", OutboundDisabled, OutboundCaller, OutboundNative}, p.Outbound) {
		return InvalidRequest.Faultf("outbound mode %q is unknown; use disabled, caller or native", format.Clip(string(p.Outbound), maxName))
	}
	if _, ok := p.Modules[""]; ok {
		return InvalidRequest.Faultf("a module has no name; give it the specifier that the program imports")
	}
	if len(p.Input) > 0 && !json.Valid(p.Input) {
		return InvalidRequest.Faultf("the input is not JSON")
	}
	if len(p.Input) > 0 && slices.ContainsFunc(p.Providers, func(p Provider) bool { return p.Name == "input" }) {
		return InvalidRequest.Faultf(`a provider is named "input", so the program could not read its input; rename the provider`)
	}
	return ValidateProviders(p.Providers)
}

// ValidateProviders returns an [InvalidRequest] fault unless every provider can
// be a global and every tool has a name and an alias of its own.
func ValidateProviders(providers []Provider) *Fault {
	seen := make(map[string]bool, len(providers))
	for _, p := range providers {
		switch {
		case p.Name == "" || len(p.Name) > maxName:
			return InvalidRequest.Faultf("a provider's name must be 1 to %d bytes long, and one is %d", maxName, len(p.Name))
		case Alias(p.Name) != p.Name:
			return InvalidRequest.Faultf("provider name %q is not a JavaScript identifier; use one such as %q", p.Name, Alias(p.Name))
		case Reserved(p.Name):
			return InvalidRequest.Faultf("provider name %q is reserved: it is a JavaScript keyword, a global, or starts with __; "+
				"use another, such as %q", p.Name, strings.TrimLeft(p.Name, "_")+"Tools")
		case seen[p.Name]:
			return InvalidRequest.Faultf("two providers are named %q; rename one", p.Name)
		}
		seen[p.Name] = true
		if fault := p.validateTools(); fault != nil {
			return fault
		}
	}
	return nil
}

func (p Provider) validateTools() *Fault {
	byAlias := make(map[string]string, len(p.Tools))
	for _, name := range p.Tools {
		if name == "" || len(name) > maxName {
			return InvalidRequest.Faultf("a tool's name must be 1 to %d bytes long, and one of provider %q is %d", maxName, p.Name, len(name))
		}
		alias := Alias(name)
		if other, taken := byAlias[alias]; taken {
			return InvalidRequest.Faultf("tools %q and %q collide: both would be %s.%s; rename one", other, name, p.Name, alias)
		}
		byAlias[alias] = name
	}
	return nil
}
