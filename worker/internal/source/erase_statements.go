package source

import (
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

func (e *eraser) statements(end int) {
	outer := e.block
	for e.block = e.i; e.i < end; {
		e.statement()
	}
	e.block = outer
}

func (e *eraser) body() { e.inside(js.OpenBraceToken, e.statements) }

func (e *eraser) statement() {
	switch first := e.i; {
	case e.take(js.SemicolonToken, js.ElseToken, js.DoToken, js.TryToken, js.FinallyToken):
		// What follows one of these, a label or a head can be read as the next statement.
	case e.is(first+1, js.ColonToken) && js.IsIdentifierName(e.kind(first)):
		e.i += 2
	case e.take(js.CaseToken):
		e.expression(true)
		e.expect(js.ColonToken)
	case e.take(js.IfToken, js.WhileToken, js.WithToken, js.SwitchToken, js.ForToken):
		e.take(js.AwaitToken)
		e.inside(js.OpenParenToken, e.head)
	case e.take(js.CatchToken):
		if e.sees(js.OpenParenToken) {
			e.parameters()
		}
	case e.sees(js.OpenBraceToken):
		if e.block > 0 || !e.isObjectLiteral(statement{span: span{first, e.skip(first)}}) || !e.try(e.object) {
			e.body()
		}
	case e.take(js.ReturnToken, js.ThrowToken, js.BreakToken, js.ContinueToken, js.DebuggerToken):
		if e.inline(e.i) && !e.sees(js.SemicolonToken, js.CloseBraceToken) {
			e.expression(false)
		}
		e.semicolon()
	case e.sees(js.ImportToken) && !e.is(first+1, js.OpenParenToken, js.DotToken):
		e.clause(importClause)
	case e.sees(js.ExportToken):
		e.export()
	case !e.declaration(first):
		e.expression(false)
		e.semicolon()
	}
}

// head reads what is in the parentheses of a loop or a condition.
func (e *eraser) head(end int) {
	if !e.variables() && !e.sees(js.SemicolonToken) {
		e.expression(false)
	}
	for e.take(js.SemicolonToken, js.OfToken, js.InToken) {
		if e.i < end && !e.sees(js.SemicolonToken) {
			e.expression(false)
		}
	}
}

// declaration reads one, if there is one. Its statement starts at token first.
func (e *eraser) declaration(first int) bool {
	e.decorators()
	named := e.isName(e.i+1) && e.inline(e.i+1)
	switch {
	case e.functionKeyword(e.i) >= 0:
		if !e.function() {
			e.semicolon()
			e.erase(first, e.whole)
		}
	case e.seesClass():
		e.class()
	case e.seesWord("type") && named && e.is(e.i+2, js.EqToken, js.LtToken):
		name := e.i + 1
		e.i = e.skipAngles(name + 1)
		e.expect(js.EqToken)
		e.skipType()
		e.semicolon()
		e.eraseDeclaration(first, name)
	case e.seesWord("interface") && named && e.is(e.i+2, js.OpenBraceToken, js.LtToken, js.ExtendsToken):
		name := e.i + 1
		e.i = e.skipAngles(name + 1)
		for e.take(js.ExtendsToken, js.CommaToken) {
			e.skipType()
		}
		e.skipGroup(js.OpenBraceToken)
		e.eraseDeclaration(first, name)
	case e.is(e.accept(e.i, js.ConstToken), js.EnumToken), e.seesWord("namespace", "module") && named && e.is(e.i+2, js.OpenBraceToken, js.DotToken):
		for e.i = e.accept(e.i, js.ConstToken) + 2; e.take(js.DotToken); {
			e.i++
		}
		e.skipGroup(js.OpenBraceToken)
		e.note(generated, first)
	case e.seesWord("declare") && e.inline(e.i+1) && (named || e.is(e.i+1, js.VarToken, js.ConstToken, js.FunctionToken, js.ClassToken, js.EnumToken)):
		e.i++
		name := e.i + 1
		if e.seesWord("global") || e.seesWord("module") && e.is(name, js.StringToken) {
			e.i = e.accept(name, js.StringToken)
			e.skipGroup(js.OpenBraceToken)
		} else {
			e.require(!e.seesWord("declare") && e.declaration(e.i))
		}
		e.eraseDeclaration(first, name)
	case e.variables():
		e.semicolon()
	default:
		return false
	}
	return true
}

func (e *eraser) eraseDeclaration(first, name int) {
	e.erase(first, e.whole)
	e.found = append(e.found, finding{span: span{name, name + 1}, kind: typeName})
}

// variables reads a declaration of them, if there is one.
func (e *eraser) variables() bool {
	first := e.firstBinding(e.i)
	if first < 0 && e.sees(js.LetToken) && e.is(e.i+1, js.YieldToken, js.AwaitToken) {
		first = e.i + 1
	}
	if first < 0 {
		return false
	}
	e.i = first
	for e.binding(); e.take(js.CommaToken); {
		e.binding()
	}
	return true
}

// binding reads a variable or a parameter.
func (e *eraser) binding() {
	first := e.i
	e.primary()
	e.note(variableNames, first)
	e.mark()
	e.annotation()
	e.initializer()
}

// mark erases the "?" or "!" after a name that is being declared.
func (e *eraser) mark() {
	if first := e.i; e.sees(js.QuestionToken) || e.sees(js.NotToken) && e.inline(first) {
		e.i++
		e.erase(first, e.suffix)
	}
}

func (e *eraser) initializer() {
	if e.take(js.EqToken) {
		e.assignment(false)
	}
}

func (e *eraser) export() {
	first := e.i
	if list := e.i + 1; e.is(list, js.OpenBraceToken, js.MulToken) || e.word(list) == "type" && e.is(list+1, js.OpenBraceToken, js.MulToken) {
		e.clause(exportClause)
		return
	}
	e.i++
	isDefault := e.take(js.DefaultToken)
	if value := e.i; !e.declaration(first) {
		e.require(isDefault)
		e.assignment(false)
		if e.i == value+1 && e.isName(value) {
			e.note(exportClause, first)
		}
		e.semicolon()
	}
}

// clause reads an import statement or an export list.
func (e *eraser) clause(kind findingKind) {
	first, end := e.i, e.clauseEnd(e.i)
	onlyTypes := e.word(first+1) == "type" && !e.is(first+2, js.CommaToken) && (!e.is(first+2, js.FromToken) || e.is(first+3, js.FromToken))
	if onlyTypes && e.is(first+2, js.OpenBraceToken) && !e.is(e.skip(first+2), js.FromToken) {
		end = e.skip(first + 2)
	}
	e.i = end
	e.require(!e.is(first+2, js.EqToken) && !e.is(first+3, js.EqToken)) // as in "import a = b.c"
	if !onlyTypes {
		e.note(kind, first)
		e.semicolon()
		return
	}
	e.semicolon()
	e.erase(first, e.whole)
	if kind == importClause {
		e.found = append(e.found, finding{span: span{first + 2, end}, kind: typeName})
	}
}

// function reads one from its first keyword on, and reports whether it has a body.
func (e *eraser) function() bool {
	e.i = e.accept(e.functionKeyword(e.i)+1, js.MulToken)
	if js.IsIdentifierName(e.kind(e.i)) {
		e.i++
	}
	e.signature()
	if !e.sees(js.OpenBraceToken) {
		return false
	}
	e.body()
	return true
}

// signature returns the names of the parameters that are properties too.
func (e *eraser) signature() []string {
	e.typeParameters(e.suffix)
	properties := e.parameters()
	e.annotation()
	return properties
}

func (e *eraser) parameters() (properties []string) {
	e.list(js.OpenParenToken, func() {
		first := e.i
		if e.take(js.ThisToken) {
			e.annotation()
			e.take(js.CommaToken)
			e.erase(first, e.prefix)
			if first = e.i; e.sees(js.CloseParenToken) {
				return
			}
		}
		for e.seesModifier() && e.isName(e.i+1) {
			e.i++
		}
		if e.erase(first, e.prefix); e.i > first {
			properties = append(properties, e.word(e.i))
		}
		e.take(js.EllipsisToken)
		e.binding()
	})
	return properties
}

func (e *eraser) decorators() {
	for e.take(decoratorToken) {
		e.primary()
		for e.sees(js.DotToken, js.OpenParenToken, js.LtToken, js.NotToken) {
			if !e.postfix() {
				break
			}
		}
	}
}

func (e *eraser) seesClass() bool {
	return e.sees(js.ClassToken) || e.seesWord("abstract") && e.is(e.i+1, js.ClassToken) && e.inline(e.i+1)
}

func (e *eraser) class() {
	if first := e.i; e.seesWord("abstract") {
		e.i++
		e.erase(first, e.prefix)
	}
	e.expect(js.ClassToken)
	if !e.sees(js.ExtendsToken, js.OpenBraceToken, js.LtToken) && (!e.sees(js.ImplementsToken) || !e.isName(e.i+1)) {
		e.i++
	}
	e.typeParameters(e.suffix)
	if e.take(js.ExtendsToken) {
		for e.take(js.NewToken) {
		}
		e.primary()
		for e.postfix() {
		}
		e.typeParameters(e.suffix)
	}
	first := e.i
	for e.take(js.ImplementsToken) || e.i > first && e.take(js.CommaToken) {
		e.skipType()
	}
	e.erase(first, e.suffix)
	brace := e.i
	e.inside(js.OpenBraceToken, func(end int) {
		for e.i < end {
			if !e.take(js.SemicolonToken) {
				e.member(brace)
			}
		}
	})
}

func (e *eraser) seesModifier() bool {
	return e.seesWord("public", "private", "protected", "readonly", "override", "declare", "abstract") && e.inline(e.i+1)
}

// member reads one of the class whose body starts at token brace.
func (e *eraser) member(brace int) {
	first, onlyType := e.i, false
	if e.sees(js.StaticToken) && e.is(first+1, js.OpenBraceToken) {
		e.i++
		e.body()
		return
	}
	e.decorators()
	for e.startsKey(e.i+1) && (e.seesModifier() || e.seesWord("static", "accessor", "async", "get", "set")) {
		if !e.seesModifier() {
			e.i++
			continue
		}
		if e.i == first && !e.isClear(first) {
			e.insertAfter(first-1, ";")
		}
		onlyType = onlyType || e.seesWord("declare", "abstract")
		e.i++
		e.erase(e.i-1, e.prefix)
	}
	if e.sees(js.OpenBracketToken) && e.is(e.i+2, js.ColonToken) { // an index signature
		e.i, onlyType = e.skip(e.i), true
	} else {
		e.key()
	}
	e.mark()
	if e.sees(js.OpenParenToken, js.LtToken) {
		properties := e.signature()
		if body := e.i; e.sees(js.OpenBraceToken) {
			e.body()
			e.assignProperties(properties, brace, body)
			e.clear = e.i
			return
		}
		onlyType = true
	} else {
		e.annotation()
		e.initializer()
	}
	if e.semicolon(); onlyType {
		e.erase(first, e.whole)
	}
}

// assignProperties makes fields of a constructor's parameters, and sets them as soon as there is a "this".
func (e *eraser) assignProperties(names []string, brace, body int) {
	if len(names) == 0 {
		return
	}
	after := body
	for i := body + 1; i < e.skip(body) && after == body; i++ {
		if e.is(i, js.SuperToken) && e.is(i+1, js.OpenParenToken) {
			after = e.skip(i+1) - 1
			e.require(e.startsStatementOf(body, i) && (e.is(after+1, js.SemicolonToken, js.CloseBraceToken) || e.startsStatement(after+1)))
		}
	}
	e.insertAfter(brace, strings.Join(names, ";")+";")
	for _, name := range names {
		e.insertAfter(after, ";this."+name+" = "+name+";")
	}
}

// startsStatementOf reports whether token i starts a statement directly in the block at token brace.
func (e *eraser) startsStatementOf(brace, i int) bool {
	j := brace + 1
	for j < i {
		j = e.skip(j)
	}
	return j == i && (i == brace+1 || e.startsStatement(i))
}
