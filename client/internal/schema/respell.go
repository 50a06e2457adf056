package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
)

// A program tells a Number from a BigInt, and many a tool a float from an integer, by how the
// number is written. This file writes numbers as their schema declares them, and changes no other byte.

const (
	// longDigits is the length of 2^53.
	longDigits = 16
	// A text may grow to maxGrowth times its size, and baseGrowth bytes more.
	maxGrowth  = 4
	baseGrowth = 1 << 20
)

// Wide reports whether n's format is that of an integer that a Number may not hold.
func (n *Node) Wide() bool {
	return n.Format == "int64" || n.Format == "uint64" || n.Format == "bigint"
}

func declaresInteger(n *Node) bool { return slices.Contains(n.Types, "integer") || n.Wide() }

func declaresFloat(n *Node) bool { return slices.Contains(n.Types, "number") }

// SpellIntegers writes each declared integer of a checked input as digits: 1e+21 as a 1 and 21 zeros.
func (s *Schema) SpellIntegers(ctx context.Context, input []byte) ([]byte, error) {
	p := s.prepared()
	if !p.integers || !holdsToken(input, isDisguisedInteger) {
		return input, nil
	}
	return p.respell(ctx, input, func(token []byte, place func() []*Node) string {
		if isDisguisedInteger(token) && slices.ContainsFunc(place(), declaresInteger) {
			return exact(json.Number(token)).Num().String()
		}
		return ""
	})
}

// SpellFloats gives a fraction to each long integer of a result that is declared a number and not an
// integer, so that a program reads it as a Number. The result must be JSON, but need not fit the schema.
func (s *Schema) SpellFloats(ctx context.Context, result []byte) []byte {
	p := s.prepared()
	if !p.floats {
		return result
	}
	spelt, err := p.respell(ctx, result, func(token []byte, place func() []*Node) string {
		if isLongInteger(token) {
			if nodes := place(); slices.ContainsFunc(nodes, declaresFloat) && !slices.ContainsFunc(nodes, declaresInteger) {
				return string(token) + ".0"
			}
		}
		return ""
	})
	if err != nil {
		return result // with every digit
	}
	return spelt
}

// HoldsLongInteger reports whether [Schema.SpellFloats] may change a JSON text.
func HoldsLongInteger(text []byte) bool {
	// Any run of enough digits covers one of these offsets.
	for i := longDigits - 1; i < len(text); i += longDigits {
		if !isDigit(text[i]) {
			continue
		}
		start := i
		for start > 0 && isDigit(text[start-1]) {
			start--
		}
		for i < len(text) && isDigit(text[i]) {
			i++
		}
		if i-start >= longDigits && (start == 0 || text[start-1] != '.') {
			return holdsToken(text, isLongInteger)
		}
	}
	return false
}

func isLongInteger(token []byte) bool {
	return len(token) >= longDigits && isNumber(token) && !bytes.ContainsAny(token, ".eE")
}

func isDisguisedInteger(token []byte) bool {
	return isNumber(token) && bytes.ContainsAny(token, ".eE") && isInteger(json.Number(token))
}

func holdsToken(text []byte, wanted func([]byte) bool) bool {
	s := scanner{text: text}
	for token := s.next(); token != nil; token = s.next() {
		if wanted(token) {
			return true
		}
	}
	return false
}
