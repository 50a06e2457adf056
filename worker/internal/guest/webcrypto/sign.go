package webcrypto

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"math/big"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

// sign(key, data, algorithm) returns the signature.
func sign(args native.Args) (any, error) {
	data, p := args.Bytes(1), paramsAt(args, 2, 0)
	k, err := useKey(args.String(0), p, "sign")
	if err != nil {
		return nil, err
	}
	switch k.name {
	case hmacName:
		return k.mac(data), nil
	case edDSA:
		return ed25519.Sign(k.private.(ed25519.PrivateKey), data), nil
	case ecDSA:
		return signECDSA(k, p, data)
	case rsaPSS:
		return signPSS(k.private.(*rsa.PrivateKey), k.hash, sum(k.hash, data), p.number("saltLength"))
	}
	signature, err := rsa.SignPKCS1v15(nil, k.private.(*rsa.PrivateKey), k.hash, sum(k.hash, data))
	return signature, operationError.wrap(err)
}

// verify(key, signature, data, algorithm) returns whether the signature is good.
func verify(args native.Args) (any, error) {
	signature, data, p := args.Bytes(1), args.Bytes(2), paramsAt(args, 3, 0)
	k, err := useKey(args.String(0), p, "verify")
	if err != nil {
		return nil, err
	}
	switch k.name {
	case hmacName:
		return hmac.Equal(k.mac(data), signature), nil
	case edDSA:
		return ed25519.Verify(k.public.(ed25519.PublicKey), data, signature), nil
	case ecDSA:
		return verifyECDSA(k, p, data, signature)
	case rsaPSS:
		return verifyPSS(k.public.(*rsa.PublicKey), k.hash, sum(k.hash, data), signature, p.number("saltLength")), nil
	}
	return rsa.VerifyPKCS1v15(k.public.(*rsa.PublicKey), k.hash, sum(k.hash, data), signature) == nil, nil
}

func (k *key) mac(data []byte) []byte {
	state := hmac.New(k.hash.New, k.secret)
	state.Write(data)
	return state.Sum(nil)
}

// signECDSA returns r and s side by side, as the web does, rather than in DER.
func signECDSA(k *key, p params, data []byte) ([]byte, error) {
	hash, err := hashNamed(p.text("hash"))
	if err != nil {
		return nil, err
	}
	r, s, err := ecdsa.Sign(rand.Reader, k.private.(*ecdsa.PrivateKey), sum(hash, data))
	if err != nil {
		return nil, operationError.wrap(err)
	}
	size := bytesFor(k.curve.Params().BitSize)
	signature := make([]byte, 2*size)
	r.FillBytes(signature[:size])
	s.FillBytes(signature[size:])
	return signature, nil
}

func verifyECDSA(k *key, p params, data, signature []byte) (bool, error) {
	hash, err := hashNamed(p.text("hash"))
	size := bytesFor(k.curve.Params().BitSize)
	if err != nil || len(signature) != 2*size {
		return false, err
	}
	r, s := new(big.Int).SetBytes(signature[:size]), new(big.Int).SetBytes(signature[size:])
	return ecdsa.Verify(k.public.(*ecdsa.PublicKey), sum(hash, data), r, s), nil
}
