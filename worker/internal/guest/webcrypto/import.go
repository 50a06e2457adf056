package webcrypto

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"slices"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

// importKey(format, data, extractable, usages, algorithm) describes the new key. A JWK is JSON text.
func importKey(args native.Args) (any, error) {
	data := args.Bytes(1)
	if args.String(0) == "jwk" {
		data = []byte(args.String(1))
	}
	return importAndDescribe(args.String(0), data, paramsAt(args, 4, 0), args.Bool(2), args.String(3))
}

// unwrapKey(format, wrapped, extractable, usages, key, algorithm, new key's algorithm) describes the new key.
func unwrapKey(args native.Args) (any, error) {
	data, err := decryptFor("unwrapKey", args.String(4), paramsAt(args, 5, 0), args.Bytes(1))
	if err != nil {
		return nil, err
	}
	return importAndDescribe(args.String(0), data, paramsAt(args, 5, 1), args.Bool(2), args.String(3))
}

func importAndDescribe(format string, data []byte, p params, extractable bool, usages string) (any, error) {
	k, err := parseKey(format, data, p, extractable, usages)
	if err != nil {
		return nil, err
	}
	return describeKeys(k)
}

// parseKey returns a key whose attributes and material suit each other.
func parseKey(format string, data []byte, p params, extractable bool, usages string) (*key, error) {
	k, err := newKey(p, extractable, usages)
	if err != nil {
		return nil, err
	}
	if err := k.checkFormat(format); err != nil {
		return nil, err
	}
	if len(data) > maxKeyBytes {
		return nil, dataError.errorf("the key data is %d bytes, over the limit of %d", len(data), maxKeyBytes)
	}
	var material any
	switch format {
	case "raw":
		material, err = k.parseRaw(data)
	case "jwk":
		material, err = k.parseJWK(data)
	default:
		material, err = parseDER(format, data)
	}
	if err != nil {
		return nil, err
	}
	if secret, ok := material.([]byte); ok {
		err = k.setSecret(secret, p)
	} else {
		err = k.setAsymmetric(material)
	}
	if err != nil {
		return nil, err
	}
	if err := k.checkUsages(); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *key) checkFormat(format string) error {
	var formats []string
	switch familyOf(k.name) {
	case kdfFamily:
		formats = []string{"raw"}
	case aesFamily, hmacFamily:
		formats = []string{"raw", "jwk"}
	case rsaFamily:
		formats = []string{"spki", "pkcs8", "jwk"}
	default:
		formats = []string{"raw", "spki", "pkcs8", "jwk"}
	}
	if !slices.Contains(formats, format) {
		return notSupported.errorf("%s keys have the formats %q, not %.40q", k.name, formats, format)
	}
	return nil
}

// parseRaw copies a secret, since data is the guest's memory and setSecret may clear bits.
func (k *key) parseRaw(data []byte) (any, error) {
	switch familyOf(k.name) {
	case ecFamily:
		return parsePoint(k.curve, data)
	case edFamily:
		if len(data) != ed25519.PublicKeySize {
			return nil, dataError.errorf("an Ed25519 public key has %d bytes, not %d", ed25519.PublicKeySize, len(data))
		}
		return ed25519.PublicKey(data), nil
	}
	return append([]byte{}, data...), nil
}

func parsePoint(curve elliptic.Curve, point []byte) (*ecdsa.PublicKey, error) {
	if x, y := elliptic.UnmarshalCompressed(curve, point); x != nil {
		size := bytesFor(curve.Params().BitSize)
		point = slices.Concat([]byte{uncompressedPoint}, x.FillBytes(make([]byte, size)), y.FillBytes(make([]byte, size)))
	}
	public, err := ecdsa.ParseUncompressedPublicKey(curve, point)
	if err != nil {
		return nil, dataError.errorf("the public key is not a point on %s", curve.Params().Name)
	}
	return public, nil
}

// uncompressedPoint precedes the two coordinates of a point.
const uncompressedPoint = 4

func parseDER(format string, data []byte) (material any, err error) {
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("-----BEGIN")) {
		return nil, dataError.errorf("the key is PEM text; remove its BEGIN and END lines and decode the rest with Uint8Array.fromBase64")
	}
	if rest, err := asn1.Unmarshal(data, &asn1.RawValue{}); err != nil || len(rest) > 0 {
		return nil, dataError.errorf("the key data is not one DER value, as %s requires", format)
	}
	if format == "spki" {
		material, err = x509.ParsePKIXPublicKey(data)
	} else {
		material, err = x509.ParsePKCS8PrivateKey(data)
	}
	if err != nil {
		return nil, dataError.errorf("the key data is not a valid %s key: spki is what a PEM file calls PUBLIC KEY, and pkcs8 is PRIVATE KEY "+
			"(convert an RSA PRIVATE KEY or EC PRIVATE KEY with openssl pkcs8 -topk8 -nocrypt)", format)
	}
	return material, nil
}

func (k *key) setSecret(secret []byte, p params) error {
	k.kind, k.secret = secretKey, secret
	bits := len(secret) * 8
	switch familyOf(k.name) {
	case aesFamily:
		k.bits = bits
		return checkAESBits(bits, dataError)
	case hmacFamily:
		if bits == 0 {
			return dataError.errorf("an HMAC key cannot be empty")
		}
		if k.bits = bits; p.has("length") {
			k.bits = p.number("length")
		}
		if k.bits > bits || k.bits <= bits-8 {
			return dataError.errorf("length is %d, but the key data has %d bits; leave length out", k.bits, bits)
		}
		keepBits(secret, k.bits)
	default:
		if k.extractable {
			return syntaxError.errorf("%s keys cannot be extractable; pass false", k.name)
		}
	}
	return nil
}

func (k *key) setAsymmetric(material any) error {
	k.kind, k.public = publicKey, material
	if private, ok := material.(crypto.Signer); ok {
		k.kind, k.private, k.public = privateKey, private, private.Public()
	}
	switch public := k.public.(type) {
	case *rsa.PublicKey:
		if familyOf(k.name) == rsaFamily {
			return checkRSAPublic(public)
		}
	case *ecdsa.PublicKey:
		if public.Curve == k.curve {
			return nil
		}
		return dataError.errorf("the key data is an elliptic-curve key on %s, which does not match the algorithm", public.Params().Name)
	case ed25519.PublicKey:
		if familyOf(k.name) == edFamily {
			return nil
		}
	}
	return dataError.errorf("the key data is for another algorithm than %s", k.name)
}

func checkRSAPublic(public *rsa.PublicKey) error {
	if public.E < 3 || public.E >= 1<<31 || public.E%2 == 0 || public.N.Bit(0) == 0 {
		return dataError.errorf("an RSA key needs an odd modulus and an odd exponent from 3 to 2^31")
	}
	return checkRSABits(public.N.BitLen(), dataError)
}
