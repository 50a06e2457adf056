package webcrypto

import (
	"crypto"
	"crypto/elliptic"
	"crypto/rsa"
	"encoding/json"
	"slices"
	"strings"
)

type keyType string

const (
	secretKey  keyType = "secret"
	privateKey keyType = "private"
	publicKey  keyType = "public"
)

// key is what a CryptoKey stands for. It lives for one call.
type key struct {
	name        string
	kind        keyType
	extractable bool
	usages      []string

	hash  crypto.Hash    // HMAC and RSA
	curve elliptic.Curve // ECDSA and ECDH
	bits  int            // AES and HMAC

	secret []byte
	// private and public are of package rsa, ecdsa or ed25519. A private key has both.
	private crypto.Signer
	public  crypto.PublicKey
}

// newKey returns a key with all but its type and material. Usages are separated by spaces.
func newKey(p params, extractable bool, usages string) (*key, error) {
	k := &key{name: p.text("name"), extractable: extractable}
	for usage := range strings.FieldsSeq(usages) {
		if !slices.Contains(k.usages, usage) {
			k.usages = append(k.usages, usage)
		}
		if err := k.checkUsagesAmong(secretKey, "keys"); err != nil {
			return nil, err
		}
	}
	var err error
	switch familyOf(k.name) {
	case hmacFamily, rsaFamily:
		k.hash, err = hashNamed(p.text("hash"))
	case ecFamily:
		k.curve, err = curveNamed(p.text("namedCurve"))
	case unknownFamily:
		err = notSupported.errorf("the algorithm %.40q has no keys", k.name)
	}
	return k, err
}

func (k *key) checkUsagesAmong(kind keyType, what string) error {
	possible := possibleUsages(k.name, kind)
	for _, usage := range k.usages {
		if !slices.Contains(possible, usage) {
			return syntaxError.errorf("%s %s cannot have the usage %.40q; the possible usages are %q", k.name, what, usage, possible)
		}
	}
	return nil
}

// checkUsages reports whether the usages suit the key's type.
func (k *key) checkUsages() error {
	if len(k.usages) == 0 && k.kind != publicKey {
		return syntaxError.errorf("a %s %s key needs at least one of the usages %q", k.kind, k.name, possibleUsages(k.name, k.kind))
	}
	return k.checkUsagesAmong(k.kind, string(k.kind)+" keys")
}

// description is what the guest makes a CryptoKey from.
type description struct {
	Encoded        string   `json:"encoded"`
	Type           keyType  `json:"type"`
	Extractable    bool     `json:"extractable"`
	Usages         []string `json:"usages"`
	Name           string   `json:"name"`
	Hash           string   `json:"hash,omitempty"`
	NamedCurve     string   `json:"namedCurve,omitempty"`
	Length         int      `json:"length,omitempty"`
	ModulusLength  int      `json:"modulusLength,omitempty"`
	PublicExponent int      `json:"publicExponent,omitempty"`
}

func (k *key) describe(encoded string) description {
	d := description{Encoded: encoded, Type: k.kind, Extractable: k.extractable, Usages: append([]string{}, k.usages...), Name: k.name, Length: k.bits}
	if k.hash != 0 {
		d.Hash = k.hash.String()
	}
	if k.curve != nil {
		d.NamedCurve = k.curve.Params().Name
	}
	if public, ok := k.public.(*rsa.PublicKey); ok {
		d.ModulusLength, d.PublicExponent = public.N.BitLen(), public.E
	}
	return d
}

// describeKeys returns a JSON array of the keys' descriptions.
func describeKeys(keys ...*key) (any, error) {
	var descriptions []description
	for _, k := range keys {
		encoded, err := k.encode()
		if err != nil {
			return nil, err
		}
		descriptions = append(descriptions, k.describe(encoded))
	}
	text, err := json.Marshal(descriptions)
	return string(text), err
}

// useKey decodes a key, and returns it if it belongs to the algorithm and has the usage.
// That also settles its type, since checkUsages has passed.
func useKey(encoded string, p params, usage string) (*key, error) {
	k, err := decodeKey(encoded)
	switch {
	case err != nil:
		return nil, err
	case k.name != p.text("name"):
		return nil, invalidAccess.errorf("the key is for %s, not %.40s", k.name, p.text("name"))
	case !slices.Contains(k.usages, usage):
		return nil, invalidAccess.errorf("this %s key's usages are %q; use a key made with the usage %q", k.kind, k.usages, usage)
	}
	return k, nil
}
