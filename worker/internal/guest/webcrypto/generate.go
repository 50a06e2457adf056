package webcrypto

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"math/big"
	"slices"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

const (
	// minRSABits is the least that Go's crypto will use.
	minRSABits = 1024
	maxRSABits = 16384
	// rsaExponent is the only one that Go's crypto generates.
	rsaExponent = 65537
)

// generateKey(extractable, usages, algorithm) describes a new secret key, or a public and a private one.
func generateKey(args native.Args) (any, error) {
	p := paramsAt(args, 2, 0)
	k, err := newKey(p, args.Bool(0), args.String(1))
	if err != nil {
		return nil, err
	}
	if familyOf(k.name).symmetric() {
		return generateSecret(k, p)
	}
	return generatePair(k, p)
}

func generateSecret(k *key, p params) (_ any, err error) {
	if familyOf(k.name) == kdfFamily {
		return nil, notSupported.errorf("%s keys are imported, not generated", k.name)
	}
	if k.bits, err = k.secretBits(p, operationError); err != nil {
		return nil, err
	}
	k.kind, k.secret = secretKey, keepBits(randomBytes(bytesFor(k.bits)), k.bits)
	if err := k.checkUsages(); err != nil {
		return nil, err
	}
	return describeKeys(k)
}

// secretBits is the length of a new AES or HMAC key. The standard names the error
// for an empty HMAC key differently from one operation to another.
func (k *key) secretBits(p params, emptyHMAC errorName) (int, error) {
	bits := p.number("length")
	switch {
	case k.name != hmacName:
		return bits, checkAESBits(bits, operationError)
	case !p.has("length"):
		return k.hash.New().BlockSize() * 8, nil
	case bits <= 0:
		return 0, emptyHMAC.errorf("an HMAC key's length cannot be 0; leave it out for the default")
	case bits > maxKeyBytes*8:
		return 0, operationError.errorf("a key's length is at most %d bits", maxKeyBytes*8)
	}
	return bits, nil
}

func checkAESBits(bits int, name errorName) error {
	if bits != 128 && bits != 192 && bits != 256 {
		return name.errorf("an AES key has 128, 192 or 256 bits (16, 24 or 32 bytes), not %d bits", bits)
	}
	return nil
}

func generatePair(template *key, p params) (_ any, err error) {
	public, private := template.half(publicKey), template.half(privateKey)
	public.extractable = true
	if err := private.checkUsages(); err != nil {
		return nil, err
	}
	switch familyOf(template.name) {
	case ecFamily:
		private.private, err = ecdsa.GenerateKey(template.curve, rand.Reader)
	case edFamily:
		private.private = ed25519.NewKeyFromSeed(randomBytes(ed25519.SeedSize))
	default:
		private.private, err = generateRSA(p)
	}
	if err != nil {
		return nil, err
	}
	private.public = private.private.Public()
	public.public = private.public
	return describeKeys(public, private)
}

// half copies a key, keeping the usages that suit one side of a pair.
func (k *key) half(kind keyType) *key {
	half := *k
	half.kind = kind
	half.usages = slices.DeleteFunc(slices.Clone(k.usages), func(usage string) bool {
		return !slices.Contains(possibleUsages(k.name, kind), usage)
	})
	return &half
}

func generateRSA(p params) (crypto.Signer, error) {
	bits := p.number("modulusLength")
	if err := checkRSABits(bits, operationError); err != nil {
		return nil, err
	}
	if new(big.Int).SetBytes(p.bytes("publicExponent")).Cmp(big.NewInt(rsaExponent)) != 0 {
		return nil, operationError.errorf("publicExponent must be %d: new Uint8Array([1, 0, 1])", rsaExponent)
	}
	private, err := rsa.GenerateKey(rand.Reader, bits)
	return private, operationError.wrap(err)
}

func checkRSABits(bits int, name errorName) error {
	if bits < minRSABits || bits > maxRSABits {
		return name.errorf("an RSA modulus has from %d to %d bits, not %d", minRSABits, maxRSABits, bits)
	}
	return nil
}
