package webcrypto

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/x509"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

// exportKey(format, key) returns bytes, or JSON text for a JWK.
func exportKey(args native.Args) (any, error) {
	data, err := export(args.String(0), args.String(1))
	if args.String(0) == "jwk" {
		return string(data), err
	}
	return data, err
}

// wrapKey(format, key, wrapping key, algorithm) returns the key, exported and encrypted.
func wrapKey(args native.Args) (any, error) {
	data, err := export(args.String(0), args.String(1))
	if err != nil {
		return nil, err
	}
	return encryptFor("wrapKey", args.String(2), paramsAt(args, 3, 0), data)
}

func export(format, encoded string) ([]byte, error) {
	k, err := decodeKey(encoded)
	if err != nil {
		return nil, err
	}
	if familyOf(k.name) == kdfFamily {
		return nil, notSupported.errorf("%s keys cannot be exported", k.name)
	}
	if !k.extractable {
		return nil, invalidAccess.errorf("the key is not extractable; make it with extractable set to true")
	}
	if err := k.checkFormat(format); err != nil {
		return nil, err
	}
	switch {
	case format == "jwk":
		return k.marshalJWK()
	case k.kind == secretKey:
		return k.secret, nil
	case (format == "pkcs8") != (k.kind == privateKey):
		return nil, invalidAccess.errorf("a %s key cannot be exported as %s; use pkcs8 for a private key, spki for a public one, or jwk", k.kind, format)
	case format != "raw":
		return k.marshalDER()
	}
	if public, ok := k.public.(ed25519.PublicKey); ok {
		return public, nil
	}
	point, err := k.public.(*ecdsa.PublicKey).Bytes()
	return point, operationError.wrap(err)
}

func (k *key) marshalDER() (der []byte, err error) {
	if k.kind == privateKey {
		der, err = x509.MarshalPKCS8PrivateKey(k.private)
	} else {
		der, err = x509.MarshalPKIXPublicKey(k.public)
	}
	return der, operationError.wrap(err)
}
