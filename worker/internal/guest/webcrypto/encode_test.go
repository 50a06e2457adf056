package webcrypto_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/cryptotest"

	"github.com/paddock/paddock/worker/internal/guest/native"
	"github.com/paddock/paddock/worker/internal/guest/webcrypto"
)

const notAKey = "TypeError: the key is not a CryptoKey"

var usagesOf = map[string]string{
	"AES-GCM": "encrypt decrypt wrapKey unwrapKey", "AES-CBC": "encrypt decrypt", "AES-CTR": "encrypt decrypt", "RSA-OAEP": "encrypt decrypt",
	"HMAC": "sign verify", "ECDSA": "sign verify", "Ed25519": "sign verify", "RSA-PSS": "sign verify", "RSASSA-PKCS1-v1_5": "sign verify",
	"ECDH": "deriveBits deriveKey", "HKDF": "deriveBits deriveKey", "PBKDF2": "deriveBits deriveKey",
}

// call takes its function from a new set each time, so nothing can rest on an earlier call.
func call(function string, args ...any) (any, error) {
	return webcrypto.Natives()["crypto."+function](args)
}

// algorithm has members enough for any operation.
func algorithm(name string) []any {
	return []any{
		"name", name, "hash", "SHA-1", "namedCurve", "P-256", "length", 128.0, "modulusLength", 1024.0, "publicExponent", []byte{1, 0, 1},
		"iv", make([]byte, 16), "counter", make([]byte, 16), "iterations", 1.0,
	}
}

func encodedIn(t *testing.T, descriptions any) (keys []string) {
	t.Helper()
	var list []struct{ Encoded string }
	if err := json.Unmarshal([]byte(descriptions.(string)), &list); err != nil {
		t.Fatal(err)
	}
	for _, description := range list {
		keys = append(keys, description.Encoded)
	}
	return keys
}

// encodedKeys makes a secret key, or a public and a private one.
func encodedKeys(t *testing.T, name string) []string {
	t.Helper()
	descriptions, err := call("generateKey", append([]any{true, usagesOf[name]}, algorithm(name)...)...)
	if err != nil {
		descriptions = must(call("importKey", append([]any{"raw", message, false, usagesOf[name]}, algorithm(name)...)...))
	}
	return encodedIn(t, descriptions)
}

// refusals tries every kind of operation with a key, and counts those that say it is not one.
func refusals(t *testing.T, key string) (refused, tried int) {
	t.Helper()
	name, _, _ := strings.Cut(key, ",")
	data := make([]byte, 32)
	operations := [][]any{
		{"sign", key, data}, {"verify", key, make([]byte, 64), data}, {"encrypt", key, data}, {"decrypt", key, data},
		{"deriveBits", key, 128.0}, {"exportKey", "jwk", key}, {"exportKey", "raw", key}, {"exportKey", "pkcs8", key},
	}
	for _, operation := range operations {
		_, err := call(operation[0].(string), slices.Concat(operation[1:], algorithm(name), []any{"public", key})...)
		switch {
		case err == nil:
		case !errors.As(err, new(*native.Error)):
			t.Fatalf("%v gave an error with no name: %v", operation, err)
		case err.Error() == notAKey:
			refused++
		}
	}
	return refused, len(operations)
}

func TestInconsistentKeysAreRefused(t *testing.T) {
	for _, c := range []struct{ name, old, new string }{
		{"AES-GCM", ",128,", ",256,"}, {"AES-GCM", "secret", "private"}, {"AES-GCM", "encrypt", "sign"}, {"AES-GCM", "true", "yes"},
		{"AES-GCM", "AES-GCM", "MD5"}, {"AES-GCM", ",128,", ",128,AAAA"}, {"AES-GCM", ",", ""},
		{"HMAC", "SHA-1", ""}, {"HMAC", ",128,", ",-1,"}, {"HMAC", ",128,", ",129,"}, {"HKDF", "false", "true"},
		{"ECDSA", "P-256", "P-384"}, {"ECDSA", "ECDSA", "Ed25519"}, {"ECDSA", "private", "public"}, {"ECDSA", "sign", "verify"},
		{"Ed25519", "private,true,sign", "secret,true,verify"}, {"RSA-PSS", "RSA-PSS", "HMAC"}, {"RSA-PSS", "SHA-1,", "SHA-1,P-256"},
	} {
		keys := encodedKeys(t, c.name)
		key := keys[len(keys)-1]
		if refused, _ := refusals(t, key); refused != 0 {
			t.Errorf("a good %s key was refused", c.name)
		}
		if refused, tried := refusals(t, strings.Replace(key, c.old, c.new, 1)); refused != tried {
			t.Errorf("%s with %q for %q: %d of %d operations refused it", c.name, c.new, c.old, refused, tried)
		}
	}
}

// A mutant may be another good key, but then it is one for every operation.
func TestMutatedKeysAreRefusedWithoutPanicking(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	random := rand.New(rand.NewPCG(3, 4))
	var keys []string
	for _, name := range slices.Sorted(maps.Keys(usagesOf)) {
		keys = append(keys, encodedKeys(t, name)...)
	}
	someFields := func() []string { return strings.Split(keys[random.IntN(len(keys))], ",") }
	damage := func(bytes []byte) []byte {
		at := random.IntN(len(bytes))
		switch random.IntN(4) {
		case 0:
			return bytes[:at]
		case 1:
			return slices.Insert(bytes, at, byte(random.Uint32()))
		}
		bytes[at] ^= 1 << random.IntN(8)
		return bytes
	}
	const rounds = 10_000
	bad := 0
	for range rounds {
		fields := someFields()
		last := len(fields) - 1
		switch random.IntN(3) {
		case 0:
			other := someFields()
			for range 1 + random.IntN(4) {
				i := random.IntN(len(fields))
				fields[i] = other[i]
			}
		case 1:
			fields[last] = base64.StdEncoding.EncodeToString(damage(must(base64.StdEncoding.DecodeString(fields[last]))))
		default:
			fields = []string{string(damage([]byte(strings.Join(fields, ","))))}
		}
		key := strings.Join(fields, ",")
		if refused, tried := refusals(t, key); refused == tried {
			bad++
		} else if refused != 0 {
			t.Fatalf("%q: %d of %d operations refused it", key, refused, tried)
		}
	}
	if bad < rounds/2 || bad == rounds {
		t.Errorf("%d of %d mutants were refused; want most, but not all", bad, rounds)
	}
}

func TestTamperingDoesNotRevealAKey(t *testing.T) {
	secret := []byte("a secret of 24 bytes....")
	encoded := encodedIn(t, must(call("importKey", "raw", secret, false, "sign", "name", "HMAC", "hash", "SHA-256")))[0]
	got := run[json.RawMessage](t, `CryptoKey;
		const encoded = `+strconv.Quote(encoded)+`, secret = `+literal(secret)+`;
		const {apply, ownKeys, defineProperty, getOwnPropertyDescriptor: describe, getPrototypeOf} = Reflect;
		const seen = Object.setPrototypeOf([], null);
		let spying = false;
		const see = (value) => { if (spying) seen[seen.length] = value; return value };

		// Record all that passes through built-in functions, and whatever lacks a property.
		const iterator = getPrototypeOf([].values());
		for (const owner of [JSON, Reflect, Object, Array, Math, Object.prototype, Array.prototype, String.prototype, Function.prototype,
			Map.prototype, WeakMap.prototype, RegExp.prototype, iterator, getPrototypeOf(iterator)]) {
			for (const name of ownKeys(owner)) {
				const {value, writable} = describe(owner, name);
				if (typeof value !== "function" || !writable || name === "constructor") continue;
				owner[name] = function (...args) { see(this); see(args); return see(apply(value, see(this), args)) };
			}
		}
		const trapped = ["hash", "publicExponent", "encoded", "then", "toJSON", "return", ...Array(24).keys()];
		for (const name of trapped) defineProperty(Object.prototype, name, {
			__proto__: null, configurable: true, get() { see(this) },
			set(value) { defineProperty(see(this), name, {__proto__: null, value: see(value), writable: true, enumerable: true, configurable: true}) },
		});
		globalThis.Boolean = () => true;

		spying = true;
		const key = await raw(secret, hmac, "sign", "verify"), only = await raw(secret, hmac, "sign");
		const works = await s.verify("HMAC", key, await s.sign("HMAC", only, secret), secret);
		const aes = await raw(secret, gcm, "encrypt", "decrypt", "wrapKey", "unwrapKey");
		await s.decrypt(gcm, aes, await s.encrypt(gcm, aes, secret));
		const dh = await s.generateKey(ec("ECDH"), false, ["deriveBits", "deriveKey"]);
		const derived = await s.deriveKey({name: "ECDH", public: dh.publicKey}, dh.privateKey, gcm, true, ["encrypt"]);
		await s.unwrapKey("raw", await s.wrapKey("raw", derived, aes, gcm), aes, gcm, gcm, false, ["encrypt"]);
		const failure = (promise) => promise.then(() => "no error", (e) => see(e).name);
		const agree = () => failure(s.deriveBits({name: "ECDH", public: only, spy: 1}, dh.privateKey, 8));
		const errors = [await failure(s.exportKey("raw", only)), await failure(s.wrapKey("raw", only, aes, gcm)), await agree()];

		// Choose the member, so that an inherited converter is called on the table of converters.
		Object.prototype.spy = function () { see(this.public(only)) };
		String.prototype.replace = () => "spy";
		errors.push(await agree());
		spying = false;

		const material = encoded.split(",").at(-1), visited = new Set();
		const reveals = (value) => {
			if (typeof value === "string") return value.includes(material);
			if (Object(value) !== value || visited.has(value)) return false;
			visited.add(value);
			return ownKeys(value).some((name) => reveals(describe(value, name).value));
		};
		const result = [works, errors, seen.length > 100, reveals(seen), reveals([{encoded}])];
		for (const name of trapped) delete Object.prototype[name];
		return result`)
	const want = `[true,["InvalidAccessError","InvalidAccessError","InvalidAccessError","TypeError"],true,false,true]`
	if string(got) != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
