package webcrypto

import (
	"crypto/ecdsa"
	"crypto/hkdf"
	"crypto/pbkdf2"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

// allBits stands for a length that was left out.
const allBits = -1

// deriveBits(key, length or undefined, algorithm) returns the bits.
func deriveBits(args native.Args) (any, error) {
	bits := allBits
	if len(args) > 1 && args[1] != nil {
		bits = args.Int(1)
	}
	return derive("deriveBits", args.String(0), paramsAt(args, 2, 0), bits)
}

// deriveKey(key, extractable, usages, algorithm, new key's algorithm) describes the new key.
func deriveKey(args native.Args) (any, error) {
	target := paramsAt(args, 3, 1)
	derived, err := newKey(target, args.Bool(1), args.String(2))
	if err != nil {
		return nil, err
	}
	bits := allBits
	switch familyOf(derived.name) {
	case aesFamily, hmacFamily:
		if bits, err = derived.secretBits(target, typeError); err != nil {
			return nil, err
		}
	case kdfFamily:
	default:
		return nil, notSupported.errorf("%s keys cannot be derived", derived.name)
	}
	secret, err := derive("deriveKey", args.String(0), paramsAt(args, 3, 0), bits)
	if err != nil {
		return nil, err
	}
	return importAndDescribe("raw", secret, target, args.Bool(1), args.String(2))
}

func derive(usage, encoded string, p params, bits int) ([]byte, error) {
	k, err := useKey(encoded, p, usage)
	if err != nil {
		return nil, err
	}
	if k.name == ecdhName {
		return agree(k, p.text("public"), bits)
	}
	hash, err := hashNamed(p.text("hash"))
	if err != nil {
		return nil, err
	}
	most := maxKeyBytes
	if k.name == hkdfName {
		most = 255 * hash.Size()
	}
	var secret []byte
	switch {
	case bits < 0 || bits%8 != 0 || bits > most*8:
		return nil, operationError.errorf("%s needs a length in bits: a multiple of 8, up to %d", k.name, most*8)
	case k.name == pbkdf && p.number("iterations") < 1:
		return nil, operationError.errorf("PBKDF2 needs at least one iteration")
	case bits == 0:
	case k.name == pbkdf:
		secret, err = pbkdf2.Key(hash.New, string(k.secret), p.bytes("salt"), p.number("iterations"), bits/8)
	default:
		secret, err = hkdf.Key(hash.New, k.secret, p.bytes("salt"), string(p.bytes("info")), bits/8)
	}
	return secret, operationError.wrap(err)
}

func agree(own *key, encodedPeer string, bits int) ([]byte, error) {
	peer, err := decodeKey(encodedPeer)
	if err != nil {
		return nil, err
	}
	if peer.kind != publicKey || peer.name != own.name || peer.curve != own.curve {
		return nil, invalidAccess.errorf("algorithm.public must be a public ECDH key on %s", own.curve.Params().Name)
	}
	private, err := own.private.(*ecdsa.PrivateKey).ECDH()
	if err != nil {
		return nil, operationError.wrap(err)
	}
	public, err := peer.public.(*ecdsa.PublicKey).ECDH()
	if err != nil {
		return nil, operationError.wrap(err)
	}
	secret, err := private.ECDH(public)
	switch {
	case err != nil || bits < 0:
		return secret, operationError.wrap(err)
	case bits > len(secret)*8:
		return nil, operationError.errorf("ECDH on %s gives at most %d bits, not %d; derive an HKDF key for more", own.curve.Params().Name, len(secret)*8, bits)
	}
	return keepBits(secret, bits), nil
}
