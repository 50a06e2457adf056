package webcrypto_test

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/worker/internal/guest/native"
	"github.com/paddock/paddock/worker/internal/guest/webcrypto"
)

func TestErrorsHaveTheStandardsNames(t *testing.T) {
	const setup = `const aes = await s.generateKey(gcm, false, ["encrypt", "decrypt", "wrapKey"]), mac = await raw(zeros(8), hmac, "sign");
		const pair = await s.generateKey(ec("ECDSA"), true, ["sign", "verify"]), dh = await s.generateKey(ec("ECDH"), false, ["deriveBits"]);
		const jwk = await s.exportKey("jwk", pair.privateKey), oct = {kty: "oct", k: "AAAAAAAAAAAAAAAAAAAAAA"};
		const hkdf = {name: "HKDF", hash: "SHA-1", salt: zeros(0), info: zeros(0)}, seed = await raw(zeros(0), hkdf, "deriveBits");`
	for want, codes := range map[string][]string{
		"TypeError": {
			`s.digest("SHA-256", "text")`, `s.digest({}, zeros(1))`, `s.sign("HMAC", {}, zeros(1))`, `s.sign(ec("ECDSA"), pair, zeros(1))`,
			`s.encrypt("AES-GCM", aes, zeros(1))`, `s.exportKey("pem", aes)`, `raw(zeros(8), hmac, "fly")`, `raw(zeros(8), "HMAC", "sign")`,
			`s.importKey("jwk", zeros(8), hmac, true, ["sign"])`, `s.generateKey(gcm, true, "encrypt")`, `s.deriveBits(hkdf, seed, -8)`,
			`new CryptoKey()`, `new SubtleCrypto()`, `crypto.getRandomValues([1])`,
		},
		"NotSupportedError": {
			`s.digest("MD5", zeros(1))`, `s.digest("constructor", zeros(1))`, `s.encrypt("HMAC", mac, zeros(1))`, `s.generateKey("HKDF", false, ["deriveBits"])`,
			`s.generateKey(ec("ECDSA", "secp256k1"), true, ["sign"])`, `s.importKey("spki", zeros(16), gcm, true, ["encrypt"])`, `s.exportKey("raw", seed)`,
			`raw(zeros(8), {name: "HMAC", hash: "MD5"}, "sign")`,
		},
		"SyntaxError": {
			`raw(zeros(16), gcm)`, `raw(zeros(16), gcm, "sign")`, `s.generateKey(ec("ECDSA"), true, ["verify"])`, `s.generateKey(hmac, true, [])`,
			`s.importKey("raw", zeros(8), "PBKDF2", true, ["deriveBits"])`, `s.importKey("jwk", {...jwk, key_ops: undefined}, ec("ECDSA"), true, ["verify"])`,
			`raw(await s.exportKey("raw", dh.publicKey), ec("ECDH"), "deriveBits")`,
		},
		"InvalidAccessError": {
			`s.exportKey("raw", aes)`, `s.exportKey("jwk", dh.privateKey)`, `s.wrapKey("raw", mac, aes, gcm)`, `s.verify("HMAC", mac, zeros(32), zeros(1))`,
			`s.unwrapKey("raw", zeros(32), aes, gcm, gcm, true, ["encrypt"])`, `s.deriveKey(hkdf, seed, gcm, true, ["encrypt"])`,
			`s.encrypt({name: "AES-CBC", iv: zeros(16)}, aes, zeros(1))`, `s.sign(ec("ECDSA"), pair.publicKey, zeros(1))`,
			`s.exportKey("pkcs8", pair.publicKey)`, `s.exportKey("raw", pair.privateKey)`, `s.deriveBits({name: "ECDH", public: pair.publicKey}, dh.privateKey, 8)`,
			`(mac.usages.push("verify"), s.verify("HMAC", mac, zeros(32), zeros(1)))`,
			`s.exportKey("raw", Object.defineProperty(aes, "extractable", {value: true}))`,
		},
		"DataError": {
			`raw(zeros(15), gcm, "encrypt")`, `raw(zeros(0), hmac, "sign")`, `raw(zeros(8), {...hmac, length: 56}, "sign")`, `raw(zeros(2 ** 20 + 1), hmac, "sign")`,
			`raw(zeros(65).fill(4), ec("ECDSA"), "verify")`, `raw(zeros(31), "Ed25519", "verify")`,
			`s.importKey("pkcs8", text("-----BEGIN PRIVATE KEY-----"), ec("ECDSA"), true, ["sign"])`,
			`s.importKey("spki", await s.exportKey("spki", pair.publicKey), ec("ECDSA", "P-384"), true, [])`,
			`s.importKey("spki", await s.exportKey("spki", pair.publicKey), rsa("RSA-PSS"), true, [])`,
			`s.importKey("jwk", {...jwk, d: jwk.x}, ec("ECDSA"), true, ["sign"])`, `s.importKey("jwk", {...oct, ext: false}, gcm, true, ["encrypt"])`,
			`s.importKey("jwk", {...oct, alg: "A256GCM"}, gcm, true, ["encrypt"])`, `s.importKey("jwk", {...oct, use: "sig"}, gcm, true, ["encrypt"])`,
			`s.importKey("jwk", {...oct, key_ops: []}, gcm, true, ["encrypt"])`, `s.importKey("jwk", {kty: "oct", k: "+/+/"}, hmac, true, ["sign"])`,
			`s.importKey("jwk", {kty: "RSA", n: "_".repeat(172), e: "AQAB", d: "AQAB"}, rsa("RSA-PSS"), true, ["sign"])`,
		},
		"OperationError": {
			`s.decrypt(gcm, aes, zeros(40))`, `s.decrypt({...gcm, tagLength: 32}, aes, zeros(40))`, `s.decrypt({...gcm, tagLength: 32}, aes, zeros(3))`,
			`s.encrypt({...gcm, tagLength: 16}, aes, zeros(1))`, `s.encrypt({...gcm, iv: zeros(0)}, aes, zeros(1))`,
			`s.encrypt({name: "AES-CBC", iv: zeros(12)}, await raw(zeros(16), "AES-CBC", "encrypt"), zeros(1))`,
			`s.decrypt({name: "AES-CBC", iv: zeros(16)}, await raw(zeros(16), "AES-CBC", "decrypt"), zeros(16))`,
			`s.encrypt({name: "AES-CTR", counter: zeros(16), length: 1}, await raw(zeros(16), "AES-CTR", "encrypt"), zeros(33))`,
			`s.generateKey({...gcm, length: 100}, true, ["encrypt"])`, `s.generateKey({...hmac, length: 2 ** 31}, true, ["sign"])`,
			`s.generateKey({...rsa("RSA-PSS"), modulusLength: 2 ** 20}, true, ["sign"])`,
			`s.deriveBits(hkdf, seed, 7)`, `s.deriveBits(hkdf, seed)`, `s.deriveBits(hkdf, seed, 255 * 160 + 8)`,
			`s.deriveBits({name: "ECDH", public: dh.publicKey}, dh.privateKey, 257)`,
			`s.deriveBits({...hkdf, name: "PBKDF2", iterations: 0}, await raw(zeros(1), "PBKDF2", "deriveBits"), 8)`,
			`s.encrypt("RSA-OAEP", (await s.generateKey(rsa("RSA-OAEP"), false, ["encrypt", "decrypt"])).publicKey, zeros(63))`,
		},
		"QuotaExceededError": {`crypto.getRandomValues(new Uint32Array(16385))`},
		"TypeMismatchError":  {`crypto.getRandomValues(new Float64Array(1))`},
	} {
		for _, code := range codes {
			got := run[string](t, setup+`try { await `+code+`; return "no error" } catch (e) {
				return (e instanceof DOMException || e instanceof TypeError ? e.name : "plain " + e.name) + ": " + e.message }`)
			if !strings.HasPrefix(got, want+": ") {
				t.Errorf("%s\n got %s\nwant %s", code, got, want)
			}
		}
	}
}

func TestKeys(t *testing.T) {
	for code, want := range map[string]string{
		`const {publicKey: p, privateKey: q} = await s.generateKey(rsa("rsa-pss"), false, ["sign", "verify", "sign"]);
		 return [p.type, p.extractable, p.usages, q.extractable, q.usages, q.algorithm, (await s.exportKey("jwk", p)).alg]`: `["public",true,["verify"],false,["sign"],` +
			`{"name":"RSA-PSS","hash":{"name":"SHA-256"},"modulusLength":1024,"publicExponent":"AQAB"},"PS256"]`,
		`const k = await s.generateKey({name: "HMAC", hash: {name: "SHA-512"}}, true, ["sign"]);
		 return [k instanceof CryptoKey, k.algorithm.length, (await s.exportKey("raw", k)).byteLength]`: `[true,1024,128]`,
		`const bytes = zeros(16), k = await s.importKey("raw", bytes, gcm, true, ["encrypt"]);
		 bytes.fill(1); return s.exportKey("jwk", k)`: `{"kty":"oct","alg":"A128GCM","key_ops":["encrypt"],"ext":true,"k":"AAAAAAAAAAAAAAAAAAAAAA"}`,
		`const pair = await s.generateKey(rsa("RSA-OAEP"), false, ["wrapKey", "unwrapKey"]), k = await s.generateKey(gcm, true, ["wrapKey"]);
		 const copy = await s.unwrapKey("raw", await s.wrapKey("raw", k, pair.publicKey, "RSA-OAEP"), pair.privateKey, "RSA-OAEP", gcm, false, ["unwrapKey"]);
		 const ed = await s.generateKey("Ed25519", true, ["sign", "verify"]), out = [];
		 for (const format of ["jwk", "pkcs8"]) {
			const key = await s.unwrapKey(format, await s.wrapKey(format, ed.privateKey, k, gcm), copy, gcm, "Ed25519", false, ["sign"]);
			out.push(key.extractable, await s.verify("Ed25519", ed.publicKey, await s.sign("Ed25519", key, zeros(1)), zeros(1)));
		 }
		 return out`: `[false,true,false,true]`,
		`const keys = [], macs = new Set();
		 for (let i = 0; i < 1000; i++) keys.push(await s.generateKey(hmac, false, ["sign"]));
		 for (const key of keys) macs.add(hex(await s.sign("HMAC", key, zeros(1))));
		 return macs.size`: `1000`,
		`await s.importKey("raw", zeros(16), gcm, true, ["encrypt"]);
		 return s.exportKey("raw", await raw(zeros(16), gcm, "encrypt")).catch((e) => e.name)`: `"InvalidAccessError"`,
		`const all = zeros(48), part = new BigUint64Array(all.buffer, 8, 4);
		 return [crypto.getRandomValues(part) === part, part.every((n) => n > 0n), hex(all.slice(0, 8)) + hex(all.slice(40)) === hex(zeros(16))]`: `[true,true,true]`,
		`const ids = new Set(Array.from({length: 100}, () => crypto.randomUUID()));
		 return [...ids].filter((id) => /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(id)).length`: `100`,
	} {
		if got := run[json.RawMessage](t, code); string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", code, got, want)
		}
	}
}

// A program can tamper with the JavaScript half, so the Go half must stand any arguments.
func TestNativesRefuseNonsenseWithoutPanicking(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...any) any { return choices[random.IntN(len(choices))] }
	someBytes := func() any { return pick(nil, []byte{}, make([]byte, 16), make([]byte, 32), []byte{0x30, 0}) }
	someNumber := func() any { return pick(nil, -8.0, 0.0, 1.0, 128.0, 1e18, float64(1+random.IntN(30))) }
	var names, keys []any
	for _, name := range slices.Sorted(maps.Keys(usagesOf)) {
		names = append(names, name)
		for _, key := range encodedKeys(t, name) {
			keys = append(keys, key)
		}
	}
	natives := webcrypto.Natives()
	functions := slices.Sorted(maps.Keys(natives))
	for range 100_000 {
		var args native.Args
		for range random.IntN(6) {
			args = append(args, pick(someBytes(), someNumber(), pick(keys...), true, pick("raw", "jwk", "spki", "pkcs8", "{}"), usagesOf[pick(names...).(string)]))
		}
		for range 2 {
			args = append(args, "name", pick(names...), "hash", pick("SHA-1", "SHA-512", nil), "namedCurve", pick("P-256", nil), "iv", someBytes(), "counter", someBytes(),
				"length", someNumber(), "tagLength", someNumber(), "saltLength", someNumber(), "iterations", someNumber(), "public", pick(someNumber(), pick(keys...)))
		}
		function := functions[random.IntN(len(functions))]
		if _, err := natives[function](args); err != nil && !errors.As(err, new(*native.Error)) {
			t.Fatalf("%s%v gave an error with no name: %v", function, args, err)
		}
	}
}
