package source

import "github.com/tdewolff/parse/v2/js"

// expression is told whether a colon has to follow it, as in a conditional or a case.
func (e *eraser) expression(beforeColon bool) {
	for e.assignment(beforeColon); e.take(js.CommaToken); {
		e.assignment(beforeColon)
	}
}

// assignment reads operands and operators in turn, since precedence does not move a type.
func (e *eraser) assignment(beforeColon bool) {
	for afterOperator := false; !e.failed && !e.arrow(beforeColon); {
		if e.sees(js.YieldToken) && e.takePrefix() { // its operand may be an arrow function
			continue
		}
		e.operand()
		for first := e.i; e.seesWord("as", "satisfies") && e.inline(first); first = e.i {
			e.i++
			e.skipType()
			e.erase(first, e.suffix)
			// In "a + b as T * c" the cast groups the sum, which takes a compiler to keep.
			e.require(!afterOperator || !e.sees(js.AddToken, js.SubToken, js.MulToken, js.DivToken, js.ModToken, js.ExpToken, js.LtLtToken))
		}
		switch {
		case e.take(js.QuestionToken):
			e.assignment(true)
			e.expect(js.ColonToken)
			afterOperator = false
		case e.sees(js.InToken, js.InstanceofToken) || js.IsOperator(e.kind(e.i)) && !e.sees(js.NotToken, js.BitNotToken, js.IncrToken, js.DecrToken):
			afterOperator = !e.sees(js.EqToken)
			e.i++
			for e.take(js.GtToken, js.EqToken) { // the rest of a token that was split
			}
		default:
			return
		}
	}
}

// arrow reads an arrow function, if there is one.
func (e *eraser) arrow(beforeColon bool) bool {
	first, i := e.i, e.i
	if e.sees(js.AsyncToken) && e.inline(i+1) && !e.is(i+1, js.ArrowToken) {
		i++
	}
	parameters := e.skipAngles(i)
	after, listed := e.skip(parameters), e.is(parameters, js.OpenParenToken)
	read := func() {
		if e.i = i; listed {
			e.typeParameters(e.prefix)
			e.parameters()
			e.annotation()
		} else {
			e.binding()
		}
		if e.expect(js.ArrowToken); e.sees(js.OpenBraceToken) {
			e.body()
		} else {
			e.assignment(beforeColon)
		}
	}
	switch {
	case e.is(after, js.ArrowToken) && (listed || parameters == i && js.IsIdentifierName(e.kind(i))):
		read()
		return true
	case !listed || !e.is(after, js.ColonToken) || e.notArrow[first]:
		return false
	}
	// In "a ? (b) : c => d", c is a return type only if another colon follows.
	e.notArrow[first] = !e.try(func() {
		read()
		e.require(!beforeColon || e.sees(js.ColonToken))
	})
	return !e.notArrow[first]
}

func (e *eraser) operand() {
	for e.takePrefix() {
	}
	switch first := e.i; {
	case !e.sees(js.LtToken):
		e.primary()
		for e.postfix() {
		}
		if e.inline(e.i) {
			e.take(js.IncrToken, js.DecrToken)
		}
	case e.is(e.skipAngles(first), js.OpenBraceToken, js.FunctionToken, js.ClassToken, js.AsyncToken):
		// Without the cast before it, this could be taken for a block or a declaration.
		e.typeParameters(func(p span) edit { return e.replace(p, "(") })
		e.operand()
		e.insertAfter(e.i-1, ")")
	default:
		e.typeParameters(e.prefix)
		e.operand()
	}
}

func (e *eraser) takePrefix() bool {
	next := e.i + 1
	switch e.kind(e.i) {
	case js.NotToken, js.BitNotToken, js.AddToken, js.SubToken, js.IncrToken, js.DecrToken, js.TypeofToken, js.VoidToken, js.DeleteToken:
	case js.NewToken:
		if e.is(next, js.DotToken) {
			return false
		}
	case js.AwaitToken, js.YieldToken: // either may be a name
		if !e.startsOperand(next) || e.sees(js.YieldToken) && !e.inline(next) {
			return false
		}
	default:
		return false
	}
	e.i++
	return true
}

func (e *eraser) startsOperand(i int) bool {
	if kind := e.kind(i); js.IsOperator(kind) || js.IsPunctuator(kind) {
		return opens(kind) || e.is(i, js.NotToken, js.BitNotToken, js.AddToken, js.SubToken, js.IncrToken, js.DecrToken, js.LtToken)
	}
	return !e.is(i, js.InToken, js.InstanceofToken, js.TemplateMiddleToken, js.TemplateEndToken, endToken)
}

func (e *eraser) primary() {
	e.decorators()
	switch {
	case e.sees(js.OpenParenToken, js.OpenBracketToken):
		e.list(e.kind(e.i), func() {
			e.take(js.EllipsisToken)
			e.assignment(false)
		})
	case e.sees(js.OpenBraceToken):
		e.object()
	case e.take(js.TemplateStartToken):
		for e.expression(false); e.take(js.TemplateMiddleToken); {
			e.expression(false)
		}
		e.expect(js.TemplateEndToken)
	case e.functionKeyword(e.i) >= 0:
		e.require(e.function())
	case e.seesClass():
		e.class()
	case js.IsIdentifierName(e.kind(e.i)) || js.IsNumeric(e.kind(e.i)):
		e.i++
	default:
		e.expect(js.StringToken, js.TemplateToken, js.RegExpToken, js.PrivateIdentifierToken)
	}
}

// postfix reads a property, a call or the like, if there is one.
func (e *eraser) postfix() bool {
	switch first := e.i; {
	case e.take(js.DotToken, js.OptChainToken):
		e.take(propertyToken, js.PrivateIdentifierToken)
	case e.sees(js.OpenParenToken, js.OpenBracketToken, js.TemplateToken, js.TemplateStartToken):
		e.primary()
	case e.sees(js.NotToken) && e.inline(first):
		e.i++
		e.erase(first, e.suffix)
	default:
		return e.sees(js.LtToken) && e.try(e.typeArguments)
	}
	return true
}

// typeArguments fails where the brackets can only be comparisons.
func (e *eraser) typeArguments() {
	first := e.i
	e.skipTypeArguments()
	switch {
	case e.sees(js.OpenParenToken) && e.is(e.i+1, js.CloseParenToken), e.seesWord("as", "satisfies") && e.isName(e.i+1),
		!e.startsOperand(e.i) && !e.sees(js.GtToken, js.EqToken):
		e.erase(first, e.suffix)
	case e.sees(js.OpenParenToken, js.TemplateToken, js.TemplateStartToken):
		e.note(angles, first)
	default: // as in "new Set<T>" at the end of a line
		e.require(!e.inline(e.i) && !e.isSpaced(first))
		e.note(angles, first)
	}
}

func (e *eraser) object() {
	e.list(js.OpenBraceToken, func() {
		if e.take(js.EllipsisToken) {
			e.assignment(false)
			return
		}
		if e.startsKey(e.i + 1) {
			e.take(js.AsyncToken, js.GetToken, js.SetToken)
		}
		if e.key(); e.take(js.ColonToken, js.EqToken) {
			e.assignment(false)
		} else if e.sees(js.OpenParenToken, js.LtToken) {
			e.signature()
			e.body()
		}
	})
}

func (e *eraser) startsKey(i int) bool {
	return js.IsIdentifierName(e.kind(i)) || js.IsNumeric(e.kind(i)) ||
		e.is(i, js.StringToken, js.PrivateIdentifierToken, js.OpenBracketToken, js.MulToken)
}

func (e *eraser) key() {
	if e.take(js.MulToken); e.sees(js.OpenBracketToken) {
		e.primary()
		return
	}
	e.require(e.startsKey(e.i))
	e.i++
}
