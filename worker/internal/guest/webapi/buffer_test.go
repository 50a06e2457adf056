package webapi_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/worker/internal/guest/guesttest"
)

// The first table expects what Node gives.
func TestBuffer(t *testing.T) {
	const helpers = `const hex = (b) => b.toString("hex"), code = (f) => { try { f() } catch (e) { return e.name + " " + e.code } }; `
	runExamples(t, []example{
		{"every encoding, out", `return ["utf8", "HEX", "base64", "base64url", "latin1", "binary", "ascii", "utf16le", "ucs-2"].map((e) => Buffer.from([0xc3, 0xa9, 0x7e, 0xff]).toString(e))`,
			`["é~\ufffd", "c3a97eff", "w6l+/w==", "w6l-_w", "Ã©~ÿ", "Ã©~ÿ", "C)~\u007f", "\ua9c3\uff7e", "\ua9c3\uff7e"]`},
		{"every encoding, in", helpers + `return ["utf8", "latin1", "ascii", "utf16le"].map((e) => [hex(Buffer.from("é€\ud800", e)), Buffer.byteLength("é€\ud800", e)])`,
			`[["c3a9e282acefbfbd", 8], ["e9ac00", 3], ["e9ac00", 3], ["e900ac2000d8", 6]]`},
		{"lenient base64", helpers + `return ["YW Jj\nZA", "-_+/", "YQ==YQ==", "Y*Q", "Y", ""].map((s) => hex(Buffer.from(s, "base64")))`, `["61626364", "fbffbf", "61", "61", "", ""]`},
		{"lenient hex", helpers + `return ["aB1", "abzz01", "0x01"].map((s) => hex(Buffer.from(s, "hex")))`, `["ab", "ab", ""]`},
		{"a byte order mark and lone surrogates stay", `return [Buffer.from("\ufeffa").toString().length, Buffer.from([0, 0, 0xd8, 1]).toString("ucs2", 1).charCodeAt(0)]`, `[2, 55296]`},
		{"long values", `const b = Buffer.alloc(3e5, "é€a"); return ["hex", "base64", "latin1", "utf16le", "utf8"].map((e) => Buffer.from(b.toString(e), e).equals(b))`, `[true, true, true, true, true]`},
		{"sources", helpers + `return [[1, 257, "3"], new Uint16Array([258]), {length: 1, 0: 9}, new String("a"), JSON.parse(JSON.stringify(Buffer.of(7)))].map((v) => hex(Buffer.from(v)))`,
			`["010103", "02", "09", "61", "07"]`},
		{"what shares its bytes", helpers + `const b = Buffer.alloc(4); b.slice(0, 1)[0] = 1; b.subarray(-1)[0] = 4; Buffer.from(b.buffer, 1, 1)[0] = 2; Buffer.from(b)[2] = 3; return hex(b)`, `"01020004"`},
		{"it is a Uint8Array", `const b = Buffer.from("ba"); return [b instanceof Uint8Array, b.constructor.name, [b.map((x) => x), b.slice(), Buffer(1), new Buffer("a"), new Uint8Array(1), structuredClone(b)].map(Buffer.isBuffer), b + "", new TextDecoder().decode(b)]`,
			`[true, "Buffer", [true, true, true, true, false, false], "ba", "ba"]`},
		{"concat", helpers + `const list = [Buffer.of(1, 2), Uint8Array.of(3)]; return [undefined, 1, 4].map((n) => hex(Buffer.concat(list, n)))`, `["010203", "01", "01020300"]`},
		{"write keeps characters whole", helpers + `const b = Buffer.alloc(5); return [b.write("a€€"), b.write("ff", 4, "hex"), b.write("zz", 0, 1), hex(b), b.write("abc", "ucs2")]`, `[4, 1, 1, "7ae282acff", 4]`},
		{"fill and copy", helpers + `const b = Buffer.alloc(5, "0102", "hex"); return [hex(b), hex(b.fill(257, 1, 2)), b.copy(b, 3, 2), hex(b), hex(b.fill(""))]`, `["0102010201", "0101010201", 2, "0101010102", "0000000000"]`},
		{"searching", `const b = Buffer.from("aébéb"); return [b.indexOf("éb"), b.indexOf("b", -2), b.lastIndexOf("é"), b.indexOf(98), b.indexOf("62", "hex"), b.includes(Buffer.from("x")), b.indexOf("", 99)]`, `[1, 6, 4, 3, 3, false, 7]`},
		{"comparing", `const [a, ab, b] = ["a", "ab", "b"].map((s) => Buffer.from(s)); return [[b, ab, a].sort(Buffer.compare).join(), ab.compare(b, 0, 1, 1), a.equals(Uint8Array.of(97))]`, `["a,ab,b", 0, true]`},
		{"swapping", helpers + `return [16, 32, 64].map((n) => hex(Buffer.of(1, 2, 3, 4, 5, 6, 7, 8)["swap" + n]()))`, `["0201040306050807", "0403020108070605", "0807060504030201"]`},
		{"numbers", helpers + `return [["Int8", -2], ["Uint16BE", 258], ["Int32LE", -2], ["UInt32BE", 2 ** 32 - 1], ["IntBE", -(2 ** 40), 6], ["UIntLE", 66051, 3], ["FloatLE", 1.5], ["DoubleBE", -2], ["BigInt64LE", -2n], ["BigUInt64BE", 2n ** 63n]]
			.map(([type, n, width]) => { const b = Buffer.alloc(9), end = b["write" + type](n, 1, width); return b["read" + type](1, width) === n && hex(b.slice(1, end)) })`,
			`["fe", "0102", "feffffff", "ffffffff", "ff0000000000", "030201", "0000c03f", "c000000000000000", "feffffffffffffff", "8000000000000000"]`},
		{"type errors", helpers + `return [() => Buffer.from(1), () => Buffer.from({}), () => Buffer.concat(["a"]), () => Buffer.alloc("1"), () => Buffer.from("a", "utf32"), () => Buffer.alloc(1, "z", "hex")].map(code)`,
			`["TypeError ERR_INVALID_ARG_TYPE", "TypeError ERR_INVALID_ARG_TYPE", "TypeError ERR_INVALID_ARG_TYPE", "TypeError ERR_INVALID_ARG_TYPE", "TypeError ERR_UNKNOWN_ENCODING", "TypeError ERR_INVALID_ARG_VALUE"]`},
		{"range errors", helpers + `const b = Buffer.alloc(3); return [() => Buffer.alloc(-1), () => b.readUInt16BE(2), () => b.writeUInt8(256), () => b.readUInt32BE(), () => b.swap16()].map(code)`,
			`["RangeError ERR_OUT_OF_RANGE", "RangeError ERR_OUT_OF_RANGE", "RangeError ERR_OUT_OF_RANGE", "RangeError ERR_BUFFER_OUT_OF_BOUNDS", "RangeError ERR_INVALID_BUFFER_SIZE"]`},
		{"JSON.stringify", `const b = Buffer.of(1); return [JSON.stringify({b}), b.toJSON(), {toJSON: () => JSON.stringify(b)}]`,
			`["{\"b\":{\"type\":\"Buffer\",\"data\":[1]}}", {"type": "Buffer", "data": [1]}, "{\"type\":\"Buffer\",\"data\":[1]}"]`},
	})
	runExamples(t, []example{
		{"it crosses as bytes", `const b = Buffer.from("xhi").slice(1); return [await t.echo(b), {b}, new Set([b]), Object.assign(new Error("e"), {b})]`,
			`["aGk=", {"b": "aGk="}, ["aGk="], {"name": "Error", "message": "e", "b": "aGk="}]`},
		{"the web's APIs copy it", `const b = Buffer.from("hi"), r = new Response(b), blob = new Blob([b]); b.fill(0); return [await r.text(), await blob.text()]`, `["hi", "hi"]`},
	})
}

func TestBufferIsLoggedAsInNode(t *testing.T) {
	got := guesttest.Run(t, `console.log(Buffer.from("hi"), {b: Buffer.alloc(0)}); console.log(Buffer.alloc(52))`).Logs
	want := []string{"<Buffer 68 69> { b: <Buffer > }", "<Buffer " + strings.Repeat("00 ", 50) + "... 2 more bytes>"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
