package source

import "github.com/tdewolff/parse/v2/js"

func (e *eraser) annotation() {
	if first := e.i; e.take(js.ColonToken) {
		e.skipType()
		e.erase(first, e.suffix)
	}
}

// typeParameters erases angle brackets at a place where they can be nothing else.
func (e *eraser) typeParameters(how func(span) edit) {
	if first := e.i; e.sees(js.LtToken) {
		e.i = e.skipAngles(first)
		e.require(e.i > first)
		e.erase(first, how)
	}
}

// skipAngles steps over the angle brackets that open at token i, if any do and are closed.
func (e *eraser) skipAngles(i int) int {
	for j, depth := i, 0; e.is(i, js.LtToken); j = e.skip(j) {
		switch _, closes := openerOf(e.kind(j)); {
		case closes || e.is(j, js.SemicolonToken, js.LtLtToken, endToken):
			return i
		case e.is(j, js.LtToken):
			depth++
		case e.is(j, js.GtToken):
			if depth--; depth == 0 {
				return j + 1
			}
		}
	}
	return i
}

func (e *eraser) skipGroup(opener js.TokenType) { e.inside(opener, func(end int) { e.i = end }) }

func (e *eraser) skipTypeArguments() {
	e.expect(js.LtToken)
	for e.skipType(); e.take(js.CommaToken); {
		e.skipType()
	}
	e.expect(js.GtToken)
}

// skipType does not look inside brackets. The operators of types need no
// nesting either, apart from a conditional type, which takes its own colon.
func (e *eraser) skipType() {
	for !e.failed {
		e.take(js.BitOrToken, js.BitAndToken)
		for e.seesTypePrefix() {
			e.i++
		}
		if e.i = e.skipAngles(e.i); e.seesFunctionType() {
			e.i = e.skip(e.i) + 1
			continue
		}
		e.skipSimpleType()
		switch {
		case e.sees(js.BitOrToken, js.BitAndToken):
		case e.seesWord("is") && e.inline(e.i):
			e.i++
		case e.inline(e.i) && e.take(js.ExtendsToken):
			if e.skipType(); !e.take(js.QuestionToken) {
				return
			}
			e.skipType()
			e.expect(js.ColonToken)
		default:
			return
		}
	}
}

func (e *eraser) seesTypePrefix() bool {
	next := e.i + 1
	return e.sees(js.TypeofToken, js.NewToken) || e.seesWord("keyof", "readonly") && e.startsOperand(next) ||
		e.seesWord("unique", "infer", "asserts", "abstract") && e.inline(next) && js.IsIdentifierName(e.kind(next))
}

// seesFunctionType tells "(a: A) => B" from the return type in "(): (A | B) => body".
func (e *eraser) seesFunctionType() bool {
	first := e.i + 1
	return e.sees(js.OpenParenToken) && e.is(e.skip(e.i), js.ArrowToken) && (e.is(first, js.CloseParenToken, js.EllipsisToken) ||
		(e.isName(first) || e.is(first, js.ThisToken, js.OpenBraceToken, js.OpenBracketToken)) &&
			e.is(e.skip(first), js.ColonToken, js.CommaToken, js.QuestionToken, js.CloseParenToken))
}

func (e *eraser) skipSimpleType() {
	e.take(js.SubToken, js.ImportToken)
	if kind := e.kind(e.i); opens(kind) || js.IsIdentifier(kind) || js.IsNumeric(kind) {
		e.i = e.skip(e.i)
	} else {
		e.expect(js.StringToken, js.TemplateToken, js.VoidToken, js.NullToken, js.ThisToken, js.TrueToken, js.FalseToken, js.ConstToken)
	}
	for {
		switch {
		case e.take(js.DotToken):
			e.expect(propertyToken, js.PrivateIdentifierToken)
		case e.inline(e.i) && e.sees(js.OpenBracketToken):
			e.i = e.skip(e.i)
		case !e.inline(e.i) || !e.sees(js.LtToken) || !e.try(e.skipTypeArguments):
			return
		}
	}
}
