package webcrypto

import (
	"encoding/base64"
	"strconv"
	"strings"
)

// An encoded key is these fields, separated by commas. It is not signed, so
// decoding trusts it no more than importKey trusts its arguments.
const (
	nameField = iota
	typeField
	extractableField
	usagesField
	hashField
	curveField
	lengthField
	// materialField is base64 of the secret, or of the key as spki or pkcs8.
	materialField
	fieldCount
)

// attributes returns the fields that precede the material.
func (k *key) attributes() [materialField]string {
	d := k.describe("")
	return [...]string{
		nameField:        d.Name,
		typeField:        string(d.Type),
		extractableField: strconv.FormatBool(d.Extractable),
		usagesField:      strings.Join(d.Usages, " "),
		hashField:        d.Hash,
		curveField:       d.NamedCurve,
		lengthField:      strconv.Itoa(d.Length),
	}
}

func (k *key) encode() (_ string, err error) {
	material := k.secret
	if k.kind != secretKey {
		// An RSA key's pkcs8 has its CRT values, which are far cheaper to check than to compute.
		if material, err = k.marshalDER(); err != nil {
			return "", err
		}
	}
	attributes := k.attributes()
	return strings.Join(append(attributes[:], base64.StdEncoding.EncodeToString(material)), ","), nil
}

func decodeKey(encoded string) (*key, error) {
	fields := strings.SplitN(encoded, ",", fieldCount)
	if len(fields) != fieldCount {
		return nil, notAKey()
	}
	material, err := base64.StdEncoding.DecodeString(fields[materialField])
	if err != nil {
		return nil, notAKey()
	}
	length, err := strconv.Atoi(fields[lengthField])
	if err != nil {
		return nil, notAKey()
	}
	format := "raw"
	switch keyType(fields[typeField]) {
	case publicKey:
		format = "spki"
	case privateKey:
		format = "pkcs8"
	}
	p := params{"name": fields[nameField], "hash": fields[hashField], "namedCurve": fields[curveField], "length": float64(length)}
	k, err := parseKey(format, material, p, fields[extractableField] == "true", fields[usagesField])
	// The comparison catches what an import ignores, such as an AES key's length.
	if err != nil || k.attributes() != [materialField]string(fields) {
		return nil, notAKey()
	}
	return k, nil
}

func notAKey() error { return typeError.errorf("the key is not a CryptoKey") }
