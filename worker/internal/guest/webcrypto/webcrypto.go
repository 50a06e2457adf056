// Package webcrypto is the Go half of the guest's crypto global. The JavaScript
// half converts arguments; everything that is enforced is enforced here.
//
// Nothing is kept between calls: a key arrives as a string that encodes all of it,
// which no error may quote. An algorithm arrives after a function's other
// arguments, as alternating member names and values that start with "name".
package webcrypto

import (
	"crypto/rand"
	"crypto/sha3"
	"encoding/binary"
	"fmt"

	"github.com/paddock/paddock/worker/internal/guest/native"
)

const (
	// maxKeyBytes bounds imported key data, generated secrets and derived bits.
	maxKeyBytes = 1 << 20
)

// Natives returns the functions by name. They share no state.
func Natives() map[string]native.Func {
	return map[string]native.Func{
		"crypto.digest":      digest,
		"crypto.expandSeed":  expandSeed,
		"crypto.generateKey": generateKey,
		"crypto.importKey":   importKey,
		"crypto.exportKey":   exportKey,
		"crypto.wrapKey":     wrapKey,
		"crypto.unwrapKey":   unwrapKey,
		"crypto.encrypt":     encrypt,
		"crypto.decrypt":     decrypt,
		"crypto.sign":        sign,
		"crypto.verify":      verify,
		"crypto.deriveBits":  deriveBits,
		"crypto.deriveKey":   deriveKey,
	}
}

// errorName is one of the standard's error names.
type errorName string

const (
	dataError      errorName = "DataError"
	invalidAccess  errorName = "InvalidAccessError"
	notSupported   errorName = "NotSupportedError"
	operationError errorName = "OperationError"
	quotaExceeded  errorName = "QuotaExceededError"
	syntaxError    errorName = "SyntaxError"
	typeError      errorName = "TypeError"
)

func (n errorName) errorf(format string, args ...any) error {
	return &native.Error{Name: string(n), Message: fmt.Sprintf(format, args...)}
}

// wrap gives this name to an error from Go's crypto, if there is one.
func (n errorName) wrap(err error) error {
	if err == nil {
		return nil
	}
	return n.errorf("%v", err)
}

func randomBytes(size int) []byte {
	bytes := make([]byte, size)
	_, _ = rand.Read(bytes) // It never returns an error.
	return bytes
}

// expandSeed(seed, draw, size) returns the bytes of a durable run's numbered draw. Journals replay against it, so it cannot change.
func expandSeed(args native.Args) (any, error) {
	size := args.Int(2)
	if size < 0 || size > maxKeyBytes {
		return nil, quotaExceeded.errorf("at most %d random bytes are drawn at a time", maxKeyBytes)
	}
	return sha3.SumSHAKE256(append(binary.BigEndian.AppendUint64(nil, uint64(args.Int(1))), args.Bytes(0)...), size), nil
}

// digest(data, algorithm) returns the hash of data.
func digest(args native.Args) (any, error) {
	hash, err := hashNamed(paramsAt(args, 1, 0).text("name"))
	if err != nil {
		return nil, err
	}
	return sum(hash, args.Bytes(0)), nil
}
