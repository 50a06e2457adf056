package webcrypto

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/rsa"
	"crypto/subtle"
	"errors"
	"math/big"
	"slices"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

// encrypt(key, data, algorithm) returns the ciphertext.
func encrypt(args native.Args) (any, error) {
	return encryptFor("encrypt", args.String(0), paramsAt(args, 2, 0), args.Bytes(1))
}

// decrypt(key, data, algorithm) returns the plaintext.
func decrypt(args native.Args) (any, error) {
	return decryptFor("decrypt", args.String(0), paramsAt(args, 2, 0), args.Bytes(1))
}

func encryptFor(usage, encoded string, p params, data []byte) ([]byte, error) {
	c, err := cipherFor(usage, encoded, p)
	if err != nil {
		return nil, err
	}
	return c.encrypt(data)
}

func decryptFor(usage, encoded string, p params, data []byte) ([]byte, error) {
	c, err := cipherFor(usage, encoded, p)
	if err != nil {
		return nil, err
	}
	return c.decrypt(data)
}

// scheme is a key with checked parameters. Its methods leave their input unchanged.
type scheme interface {
	encrypt(plaintext []byte) ([]byte, error)
	decrypt(ciphertext []byte) ([]byte, error)
}

func cipherFor(usage, encoded string, p params) (scheme, error) {
	k, err := useKey(encoded, p, usage)
	if err != nil {
		return nil, err
	}
	if k.name == rsaOAEP {
		return oaep{k, p.bytes("label")}, nil
	}
	block, err := aes.NewCipher(k.secret)
	if err != nil {
		return nil, operationError.wrap(err)
	}
	switch k.name {
	case aesGCM:
		return newGCM(block, p)
	case aesCBC:
		return cbc{block, p.bytes("iv")}, checkBlock(p, "iv")
	}
	if bits := p.number("length"); bits < 1 || bits > 128 {
		return nil, operationError.errorf("AES-CTR's length counts the counter's bits, from 1 to 128; 64 is usual")
	}
	return ctr{block, p.bytes("counter"), uint(p.number("length"))}, checkBlock(p, "counter")
}

func checkBlock(p params, member string) error {
	if size := len(p.bytes(member)); size != aes.BlockSize {
		return operationError.errorf("%s's %s has %d bytes, not %d", p.text("name"), member, aes.BlockSize, size)
	}
	return nil
}

func decryptionFailed() error {
	return operationError.errorf("decryption failed: the key, the parameters or the data differ from those used to encrypt")
}

type oaep struct {
	key   *key
	label []byte
}

func (o oaep) encrypt(plaintext []byte) ([]byte, error) {
	public := o.key.public.(*rsa.PublicKey)
	ciphertext, err := rsa.EncryptOAEP(o.key.hash.New(), rand.Reader, public, plaintext, o.label)
	if errors.Is(err, rsa.ErrMessageTooLong) {
		return nil, operationError.errorf("this RSA-OAEP key encrypts at most %d bytes, not %d; encrypt the data with AES-GCM and wrap that key",
			max(0, public.Size()-2*o.key.hash.Size()-2), len(plaintext))
	}
	return ciphertext, operationError.wrap(err)
}

func (o oaep) decrypt(ciphertext []byte) ([]byte, error) {
	plaintext, err := rsa.DecryptOAEP(o.key.hash.New(), nil, o.key.private.(*rsa.PrivateKey), ciphertext, o.label)
	if err != nil {
		return nil, decryptionFailed()
	}
	return plaintext, nil
}

// gcm cuts tags itself: Go's has no tag under 96 bits, and no short tag with a long iv.
type gcm struct {
	aead           cipher.AEAD
	iv, additional []byte
	tagSize        int
}

func newGCM(block cipher.Block, p params) (scheme, error) {
	tagBits := 128
	if p.has("tagLength") {
		tagBits = p.number("tagLength")
	}
	if allowed := []int{32, 64, 96, 104, 112, 120, 128}; !slices.Contains(allowed, tagBits) {
		return nil, operationError.errorf("AES-GCM's tagLength counts bits, and is one of %d, not %d", allowed, tagBits)
	}
	if len(p.bytes("iv")) == 0 {
		return nil, operationError.errorf("AES-GCM's iv cannot be empty; use 12 random bytes")
	}
	aead, err := cipher.NewGCMWithNonceSize(block, len(p.bytes("iv")))
	return gcm{aead, p.bytes("iv"), p.bytes("additionalData"), tagBits / 8}, operationError.wrap(err)
}

func (g gcm) encrypt(plaintext []byte) ([]byte, error) {
	return g.aead.Seal(nil, g.iv, plaintext, g.additional)[:len(plaintext)+g.tagSize], nil
}

func (g gcm) decrypt(ciphertext []byte) ([]byte, error) {
	if g.tagSize == g.aead.Overhead() {
		plaintext, err := g.aead.Open(nil, g.iv, ciphertext, g.additional)
		if err != nil {
			return nil, decryptionFailed()
		}
		return plaintext, nil
	}
	size := len(ciphertext) - g.tagSize
	if size < 0 {
		return nil, decryptionFailed()
	}
	// GCM's key stream is its own inverse: sealing once gives the plaintext, and again, the tag.
	plaintext := g.aead.Seal(nil, g.iv, ciphertext[:size], nil)[:size]
	tag := g.aead.Seal(nil, g.iv, plaintext, g.additional)[size:][:g.tagSize]
	if subtle.ConstantTimeCompare(tag, ciphertext[size:]) != 1 {
		return nil, decryptionFailed()
	}
	return plaintext, nil
}

// cbc pads as PKCS #7 does.
type cbc struct {
	block cipher.Block
	iv    []byte
}

func padding(size int) []byte { return bytes.Repeat([]byte{byte(size)}, size) }

func (c cbc) encrypt(plaintext []byte) ([]byte, error) {
	padded := slices.Concat(plaintext, padding(aes.BlockSize-len(plaintext)%aes.BlockSize))
	cipher.NewCBCEncrypter(c.block, c.iv).CryptBlocks(padded, padded)
	return padded, nil
}

func (c cbc) decrypt(ciphertext []byte) ([]byte, error) {
	if len(ciphertext) == 0 || len(ciphertext)%aes.BlockSize != 0 {
		return nil, operationError.errorf("AES-CBC data is a whole number of %d-byte blocks, not %d bytes", aes.BlockSize, len(ciphertext))
	}
	padded := make([]byte, len(ciphertext))
	cipher.NewCBCDecrypter(c.block, c.iv).CryptBlocks(padded, ciphertext)
	size := int(padded[len(padded)-1])
	if size == 0 || size > aes.BlockSize || !bytes.HasSuffix(padded, padding(size)) {
		return nil, decryptionFailed()
	}
	return padded[:len(padded)-size], nil
}

// ctr counts in only the low bits of the counter block, where Go's carries through all 128.
type ctr struct {
	block   cipher.Block
	counter []byte
	bits    uint
}

func (c ctr) encrypt(input []byte) ([]byte, error) {
	blocks := big.NewInt(int64((len(input) + aes.BlockSize - 1) / aes.BlockSize))
	period := new(big.Int).Lsh(big.NewInt(1), c.bits)
	if blocks.Cmp(period) > 0 {
		return nil, operationError.errorf("a counter of %d bits would repeat within %d bytes; use a greater length", c.bits, len(input))
	}
	counter := new(big.Int).SetBytes(c.counter)
	count := new(big.Int).Mod(counter, period)
	beforeWrap := len(input)
	if left := new(big.Int).Sub(period, count); left.Cmp(blocks) < 0 {
		beforeWrap = int(left.Int64()) * aes.BlockSize
	}
	wrapped := counter.Sub(counter, count).FillBytes(make([]byte, aes.BlockSize))
	output := make([]byte, len(input))
	cipher.NewCTR(c.block, c.counter).XORKeyStream(output, input[:beforeWrap])
	cipher.NewCTR(c.block, wrapped).XORKeyStream(output[beforeWrap:], input[beforeWrap:])
	return output, nil
}

func (c ctr) decrypt(ciphertext []byte) ([]byte, error) { return c.encrypt(ciphertext) }
