package source

import (
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// An eraser deletes the types from TypeScript and leaves the rest as written, so that it means what
// it would without them. Where a text is valid in both languages, the eraser reads it as JavaScript.
//
// It follows the grammar only as far as finding types takes. It judges nothing: where it is lost
// it fails, and what it overlooks is left for a real parser to refuse.
type eraser struct {
	*scan
	i      int // the next token
	failed bool
	found  []finding
	block  int // where the statements around token i start
	clear  int // a token that no statement or member before it can run into
	// notArrow holds where an arrow function was tried in vain, to keep retries from multiplying.
	notArrow map[int]bool
}

// A finding is an edit, or something that [eraser.finish] needs in order to decide on one.
type finding struct {
	span
	kind  findingKind
	edit  edit
	block int
}

type findingKind int

const (
	insertion     findingKind = iota
	typeSyntax                // to delete
	typeName                  // a name that is declared as a type
	variableNames             // a name or a pattern that declares variables
	angles                    // type arguments, unless they are comparisons
	generated                 // an enum or a namespace, from any "export" on
	importClause              // an import statement
	exportClause              // an export of names that are declared elsewhere
)

// eraseTypes returns nil for a text that it cannot follow.
func eraseTypes(s *scan) *scan {
	if s.broken {
		return nil
	}
	e := &eraser{scan: s.splitAngles(), notArrow: map[int]bool{}}
	if e.statements(len(e.tokens)); e.failed {
		return nil
	}
	return e.finish()
}

// splitAngles makes a token of each character of ">>" and ">=", since any ">" may close type arguments.
func (s *scan) splitAngles() *scan {
	split := *s
	split.tokens = make([]token, 0, len(s.tokens))
	var open []int
	for _, t := range s.tokens {
		for s.code[t.start] == '>' && t.end-t.start > 1 {
			split.tokens = append(split.tokens, token{kind: js.GtToken, newline: t.newline, start: t.start, end: t.start + 1})
			t = token{kind: js.GtToken, start: t.start + 1, end: t.end}
			if s.code[t.start] == '=' {
				t.kind = js.EqToken
			}
		}
		if _, closes := openerOf(t.kind); closes {
			split.tokens[open[len(open)-1]].match, open = int32(len(split.tokens)), open[:len(open)-1]
		} else if opens(t.kind) {
			open = append(open, len(split.tokens))
		}
		split.tokens = append(split.tokens, t)
	}
	return &split
}

// fail moves past the end, which stops every loop.
func (e *eraser) fail() { e.failed, e.i = true, len(e.tokens) }

// try undoes a reading that fails.
func (e *eraser) try(read func()) bool {
	if e.failed {
		return false
	}
	i, found := e.i, len(e.found)
	if read(); !e.failed {
		return true
	}
	e.i, e.found, e.failed = i, e.found[:found], false
	return false
}

func (e *eraser) sees(kinds ...js.TokenType) bool { return e.is(e.i, kinds...) }
func (e *eraser) seesWord(words ...string) bool   { return slices.Contains(words, e.word(e.i)) }

// inline reports whether token i is on the line of the one before.
func (e *eraser) inline(i int) bool { return !e.at(i).newline }

func (e *eraser) take(kinds ...js.TokenType) bool {
	if !e.sees(kinds...) {
		return false
	}
	e.i++
	return true
}

func (e *eraser) require(condition bool) {
	if !condition {
		e.fail()
	}
}

func (e *eraser) expect(kinds ...js.TokenType) { e.require(e.take(kinds...)) }

// inside reads what is between two brackets. read is given the closing one.
func (e *eraser) inside(opener js.TokenType, read func(end int)) {
	end := e.skip(e.i) - 1
	if e.expect(opener); !e.failed {
		read(end)
		e.require(e.i == end)
		e.i++
	}
}

// list reads the items between two brackets.
func (e *eraser) list(opener js.TokenType, item func()) {
	e.inside(opener, func(end int) {
		for e.i < end {
			if !e.take(js.CommaToken) {
				item()
				e.require(e.i == end || e.sees(js.CommaToken))
			}
		}
	})
}

// note records what was read since token first.
func (e *eraser) note(kind findingKind, first int) {
	e.found = append(e.found, finding{span: span{first, e.i}, kind: kind, block: e.block})
}

func (e *eraser) insertAfter(i int, code string) {
	e.found = append(e.found, finding{span: span{i, i}, edit: edit{e.end(i), e.end(i), code}})
}

// erase deletes what was read since token first, whatever was found in it.
func (e *eraser) erase(first int, how func(span) edit) {
	if first == e.i || e.failed {
		return
	}
	for len(e.found) > 0 && e.found[len(e.found)-1].first >= first {
		e.found = e.found[:len(e.found)-1]
	}
	e.found = append(e.found, finding{span: span{first, e.i}, kind: typeSyntax, edit: how(span{first, e.i})})
}

// suffix deletes p with the space before it, where a line break may not be allowed once p is gone.
func (e *eraser) suffix(p span) edit { return e.deletion(e.end(p.first-1), e.end(p.end-1)) }

// prefix deletes p with the space after it.
func (e *eraser) prefix(p span) edit { return e.deletion(e.start(p.first), e.start(p.end)) }

// deletion keeps the tokens on its two sides from joining.
func (e *eraser) deletion(from, to int) edit {
	if from == 0 || to == len(e.code) {
		return edit{from, to, ""}
	}
	before, after := e.code[from-1], e.code[to]
	if strings.ContainsAny(string([]byte{before, after}), " \t\r\n()[]{},;:") || after == '.' && !isDigit(before) {
		return edit{from, to, ""}
	}
	return edit{from, to, " "}
}

// whole deletes a statement or a member. A semicolon keeps its neighbours apart only
// where they need it, since an empty statement would put a later "use strict" out of force.
func (e *eraser) whole(p span) edit {
	code := ";"
	if e.isClear(p.first) {
		code = ""
	}
	e.clear = p.end
	return e.replace(p, code)
}

func (e *eraser) isClear(i int) bool {
	return i == e.clear || e.is(i-1, endToken, js.SemicolonToken, js.OpenBraceToken)
}

// semicolon ends a statement or a field. Where a type did that, the next line must not carry it on.
func (e *eraser) semicolon() {
	if e.take(js.SemicolonToken) || e.sees(js.CloseBraceToken, endToken) {
		return
	}
	e.require(!e.inline(e.i))
	if n := len(e.found); n > 0 && e.found[n-1].kind == typeSyntax && e.found[n-1].end == e.i {
		e.insertAfter(e.i-1, ";")
	}
}
