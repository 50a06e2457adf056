package webcrypto

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// jwk is a JSON Web Key (RFC 7517, 7518 and 8037).
type jwk struct {
	Kty    string   `json:"kty"`
	Alg    string   `json:"alg,omitempty"`
	Use    string   `json:"use,omitempty"`
	KeyOps []string `json:"key_ops"`
	Ext    *bool    `json:"ext"`
	Crv    string   `json:"crv,omitempty"`

	K  octets `json:"k,omitempty"`
	X  octets `json:"x,omitempty"`
	Y  octets `json:"y,omitempty"`
	N  octets `json:"n,omitempty"`
	E  octets `json:"e,omitempty"`
	D  octets `json:"d,omitempty"`
	P  octets `json:"p,omitempty"`
	Q  octets `json:"q,omitempty"`
	DP octets `json:"dp,omitempty"`
	DQ octets `json:"dq,omitempty"`
	QI octets `json:"qi,omitempty"`
}

// octets is base64url in JSON. Padding is not written, but some issuers send it.
type octets []byte

func (o octets) MarshalText() ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(nil, o), nil
}

func (o *octets) UnmarshalText(text []byte) (err error) {
	if *o, err = base64.RawURLEncoding.DecodeString(strings.TrimRight(string(text), "=")); err != nil {
		return errors.New("a member is not base64url, which has - and _ in place of + and /")
	}
	return nil
}

func (o octets) integer() *big.Int { return new(big.Int).SetBytes(o) }

// jwkLabels returns the kty, crv and alg of a key whose secret, if any, has that many bits.
func (k *key) jwkLabels(bits int) (kty, crv, alg string) {
	hashSize := strings.TrimPrefix(k.hash.String(), "SHA-")
	switch k.name {
	case hmacName:
		return "oct", "", "HS" + hashSize
	case rsaPKCS1:
		return "RSA", "", "RS" + hashSize
	case rsaPSS:
		return "RSA", "", "PS" + hashSize
	case rsaOAEP:
		if k.hash == crypto.SHA1 {
			return "RSA", "", rsaOAEP
		}
		return "RSA", "", rsaOAEP + "-" + hashSize
	case ecDSA:
		return "EC", k.curve.Params().Name, fmt.Sprint("ES", min(k.curve.Params().BitSize, 512))
	case ecdhName:
		return "EC", k.curve.Params().Name, ""
	case edDSA:
		return "OKP", edDSA, edDSA
	}
	return "oct", "", fmt.Sprint("A", bits, strings.TrimPrefix(k.name, "AES-"))
}

func (k *key) parseJWK(data []byte) (any, error) {
	var j jwk
	if err := json.Unmarshal(data, &j); err != nil {
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			// Its text quotes the data, which after unwrapping is secret.
			return nil, dataError.errorf("the JWK is not JSON")
		}
		return nil, dataError.errorf("the JWK is not valid: %.200v", err)
	}
	if err := k.checkJWK(&j); err != nil {
		return nil, err
	}
	switch familyOf(k.name) {
	case rsaFamily:
		return j.rsaKey()
	case ecFamily:
		return k.ecKey(&j)
	case edFamily:
		return k.edKey(&j)
	}
	if len(j.K) == 0 {
		return nil, dataError.errorf(`the JWK has no "k"`)
	}
	return []byte(j.K), nil
}

// checkJWK compares what a JWK says of itself with what the program asks of it.
func (k *key) checkJWK(j *jwk) error {
	kty, crv, alg := k.jwkLabels(len(j.K) * 8)
	use := "enc"
	if slices.Contains(possibleUsages(k.name, privateKey), "sign") {
		use = "sig"
	}
	mismatch := func(member, got, want string) error {
		return dataError.errorf("the JWK's %q is %.40q, but this algorithm needs %q", member, got, want)
	}
	switch {
	case j.Kty != kty:
		return mismatch("kty", j.Kty, kty)
	case crv != "" && j.Crv != crv:
		return mismatch("crv", j.Crv, crv)
	case j.Alg != "" && alg != "" && j.Alg != alg && (k.name != edDSA || j.Alg != "EdDSA"):
		return mismatch("alg", j.Alg, alg)
	case j.Use != "" && len(k.usages) > 0 && j.Use != use:
		return mismatch("use", j.Use, use)
	case j.Ext != nil && !*j.Ext && k.extractable:
		return dataError.errorf(`the JWK's "ext" is false, so the key cannot be extractable`)
	case len(slices.Compact(slices.Sorted(slices.Values(j.KeyOps)))) != len(j.KeyOps):
		return dataError.errorf(`the JWK's "key_ops" repeats a usage`)
	}
	for _, usage := range k.usages {
		if j.KeyOps != nil && !slices.Contains(j.KeyOps, usage) {
			return dataError.errorf(`the JWK's "key_ops" lacks the usage %q`, usage)
		}
	}
	return nil
}

func (j *jwk) rsaKey() (any, error) {
	if len(j.N) == 0 || len(j.E) == 0 || j.E.integer().BitLen() > 31 {
		return nil, dataError.errorf(`an RSA JWK needs "n", and an "e" below 2^31`)
	}
	public := rsa.PublicKey{N: j.N.integer(), E: int(j.E.integer().Int64())}
	if err := checkRSAPublic(&public); err != nil || j.D == nil {
		return &public, err
	}
	private := &rsa.PrivateKey{PublicKey: public, D: j.D.integer(), Primes: []*big.Int{j.P.integer(), j.Q.integer()}}
	private.Precompute()
	if private.Validate() != nil {
		return nil, dataError.errorf(`a private RSA JWK needs "d", "p" and "q" that match its "n" and "e"`)
	}
	return private, nil
}

func (k *key) ecKey(j *jwk) (any, error) {
	if size := bytesFor(k.curve.Params().BitSize); len(j.X) != size || len(j.Y) != size {
		return nil, dataError.errorf(`a %s JWK needs "x" and "y" of %d bytes each`, j.Crv, size)
	}
	public, err := parsePoint(k.curve, slices.Concat(octets{uncompressedPoint}, j.X, j.Y))
	if err != nil || j.D == nil {
		return public, err
	}
	private, err := ecdsa.ParseRawPrivateKey(k.curve, j.D)
	if err != nil || !public.Equal(private.Public()) {
		return nil, dataError.errorf(`the JWK's "d" does not match its "x" and "y"`)
	}
	return private, nil
}

func (k *key) edKey(j *jwk) (any, error) {
	public, err := k.parseRaw(j.X)
	if err != nil || j.D == nil {
		return public, err
	}
	if len(j.D) == ed25519.SeedSize {
		if private := ed25519.NewKeyFromSeed(j.D); ed25519.PublicKey(j.X).Equal(private.Public()) {
			return private, nil
		}
	}
	return nil, dataError.errorf(`the JWK's "d" does not match its "x"`)
}

func (k *key) marshalJWK() ([]byte, error) {
	j := jwk{KeyOps: append([]string{}, k.usages...), Ext: &k.extractable, K: k.secret}
	j.Kty, j.Crv, j.Alg = k.jwkLabels(k.bits)
	switch public := k.public.(type) {
	case *rsa.PublicKey:
		j.N, j.E = public.N.Bytes(), big.NewInt(int64(public.E)).Bytes()
	case *ecdsa.PublicKey:
		point, err := public.Bytes()
		if err != nil {
			return nil, operationError.wrap(err)
		}
		size := len(point) / 2
		// The key may sign with any hash, so it claims no alg.
		j.X, j.Y, j.Alg = point[1:1+size], point[1+size:], ""
	case ed25519.PublicKey:
		j.X = octets(public)
	}
	switch private := k.private.(type) {
	case *rsa.PrivateKey:
		if len(private.Primes) != 2 {
			return nil, notSupported.errorf("an RSA key with more than two primes can be exported only as pkcs8")
		}
		j.D, j.P, j.Q = private.D.Bytes(), private.Primes[0].Bytes(), private.Primes[1].Bytes()
		j.DP, j.DQ, j.QI = private.Precomputed.Dp.Bytes(), private.Precomputed.Dq.Bytes(), private.Precomputed.Qinv.Bytes()
	case *ecdsa.PrivateKey:
		var err error
		if j.D, err = private.Bytes(); err != nil {
			return nil, operationError.wrap(err)
		}
	case ed25519.PrivateKey:
		j.D = private.Seed()
	}
	return json.Marshal(j)
}
