package source

import "github.com/tdewolff/parse/v2/js"

type statementKind int

const (
	otherStatement statementKind = iota
	expressionStatement
	functionDeclaration
	classDeclaration
	variableDeclaration
	importStatement
	exportList // with braces or a star
)

// A statement is one at the top level, without its semicolon.
type statement struct {
	span // after any "export" or "export default"
	kind statementKind
	// keywords covers the "export" or "export default" before it.
	keywords span
}

func (st statement) exported() bool  { return st.keywords.end > st.keywords.first }
func (st statement) isDefault() bool { return st.keywords.end-st.keywords.first == 2 }

// outline splits the top level into statements, leaving out empty ones. It
// steps over groups whole, so nesting costs it neither time nor stack.
func (s *scan) outline() []statement {
	var statements []statement
	for i := 0; i < len(s.tokens); {
		if s.is(i, js.SemicolonToken) {
			i++
			continue
		}
		st := s.topStatement(i)
		statements = append(statements, st)
		i = max(st.end, i+1)
	}
	return statements
}

func (s *scan) topStatement(i int) statement {
	first := i
	switch {
	case s.is(i, js.ImportToken) && !s.is(i+1, js.OpenParenToken, js.DotToken):
		return statement{span: span{i, s.clauseEnd(i)}, kind: importStatement}
	case s.is(i, js.ExportToken) && s.is(i+1, js.OpenBraceToken, js.MulToken):
		return statement{span: span{i, s.clauseEnd(i)}, kind: exportList}
	case s.is(i, js.ExportToken):
		first = s.accept(i+1, js.DefaultToken)
	}
	st := statement{span: span{first: first}, keywords: span{i, first}}
	switch {
	case st.isDefault() && s.functionKeyword(first) >= 0:
		st.kind, st.end = functionDeclaration, s.bodyEnd(first)
	case st.isDefault() && !s.is(first, js.ClassToken, decoratorToken):
		st.kind, st.end = expressionStatement, s.expressionEnd(first, false)
	case s.bodyOfCompound(first) != first:
		st.end = s.compoundEnd(first)
	default:
		st.kind, st.end = s.simpleStatement(first)
	}
	return st
}

// clauseEnd finds the end of an import statement or an export list.
func (s *scan) clauseEnd(i int) int {
	if s.is(i, js.ExportToken) && s.is(i+1, js.OpenBraceToken) && !s.is(s.skip(i+1), js.FromToken) {
		return s.skip(i + 1)
	}
	for !s.is(i, js.StringToken) || s.is(i-1, js.AsToken) {
		if s.is(i, js.SemicolonToken, endToken) {
			return i
		}
		i = s.skip(i)
	}
	if (s.is(i+1, js.WithToken) || s.word(i+1) == "assert") && s.is(i+2, js.OpenBraceToken) {
		return s.skip(i + 2)
	}
	return i + 1
}

// bodyOfCompound steps over a label or the head of a loop or an if, where there is one.
func (s *scan) bodyOfCompound(i int) int {
	switch {
	case isHeader(s.kind(i)):
		return s.skip(s.accept(i+1, js.AwaitToken))
	case s.is(i, js.DoToken):
		return i + 1
	case s.isName(i) && s.is(i+1, js.ColonToken):
		return i + 2
	default:
		return i
	}
}

func (s *scan) compoundEnd(i int) int {
	var heads []js.TokenType
	for {
		for body := s.bodyOfCompound(i); body != i; body = s.bodyOfCompound(i) {
			heads = append(heads, s.kind(i))
			i = body
		}
		_, i = s.simpleStatement(i)
		i = s.accept(i, js.SemicolonToken)
		for head := endToken; head != js.IfToken || !s.is(i, js.ElseToken); {
			if len(heads) == 0 {
				return i
			}
			head, heads = heads[len(heads)-1], heads[:len(heads)-1]
			if head == js.DoToken {
				i = s.accept(s.skip(i+1), js.SemicolonToken)
			}
		}
		i++
	}
}

func (s *scan) simpleStatement(i int) (kind statementKind, end int) {
	switch s.kind(i) {
	case js.OpenBraceToken, js.DebuggerToken:
		return otherStatement, s.skip(i)
	case js.SwitchToken:
		return otherStatement, s.skip(s.skip(i + 1))
	case js.TryToken:
		return otherStatement, s.tryEnd(i)
	case js.ClassToken, decoratorToken:
		return classDeclaration, s.bodyEnd(i)
	case js.ReturnToken, js.ThrowToken, js.BreakToken, js.ContinueToken:
		if s.at(i + 1).newline {
			return otherStatement, i + 1
		}
		return otherStatement, s.expressionEnd(i+1, false)
	default:
	}
	if first := s.firstBinding(i); first >= 0 {
		_, end = s.declarators(first)
		return variableDeclaration, end
	}
	if s.functionName(i) >= 0 {
		return functionDeclaration, s.bodyEnd(i)
	}
	return expressionStatement, s.expressionEnd(i, false)
}

func (s *scan) tryEnd(i int) int {
	i = s.skip(i + 1)
	if s.is(i, js.CatchToken) {
		if i++; s.is(i, js.OpenParenToken) {
			i = s.skip(i)
		}
		i = s.skip(i)
	}
	if s.is(i, js.FinallyToken) {
		i = s.skip(i + 1)
	}
	return i
}

// firstBinding returns where the declarators of a variable declaration at i start, or -1.
func (s *scan) firstBinding(i int) int {
	if s.is(i, js.VarToken, js.ConstToken) ||
		s.is(i, js.LetToken) && (s.isName(i+1) || s.is(i+1, js.OpenBracketToken, js.OpenBraceToken)) {
		return i + 1
	}
	i = s.accept(i, js.AwaitToken)
	if s.word(i) == "using" && s.isName(i+1) && !s.at(i+1).newline {
		return i + 1
	}
	return -1
}

type declarator struct {
	binding int // a name, or the bracket of a pattern
	value   span
}

func (s *scan) declarators(i int) (list []declarator, end int) {
	for {
		d := declarator{binding: i}
		if i = s.skip(i); s.is(i, js.EqToken) {
			d.value = span{i + 1, s.expressionEnd(i+1, true)}
			i = d.value.end
		}
		list = append(list, d)
		if !s.is(i, js.CommaToken) {
			return list, i
		}
		i++
	}
}

// functionKeyword returns the "function" of a function that starts at i, or -1.
func (s *scan) functionKeyword(i int) int {
	if s.is(i, js.AsyncToken) && !s.at(i+1).newline {
		i++
	}
	if !s.is(i, js.FunctionToken) {
		return -1
	}
	return i
}

// functionName returns the name of a function that starts at i, or -1.
func (s *scan) functionName(i int) int {
	if keyword := s.functionKeyword(i); keyword >= 0 {
		if name := s.accept(keyword+1, js.MulToken); js.IsIdentifierName(s.kind(name)) {
			return name
		}
	}
	return -1
}

// bodyEnd finds the end of the function or class that starts at i.
func (s *scan) bodyEnd(i int) int {
	for bodies := 0; i < len(s.tokens); i = s.skip(i) {
		if s.is(i, js.FunctionToken, js.ClassToken) {
			bodies++
		} else if s.is(i, js.OpenBraceToken) && !s.is(i-1, js.ExtendsToken) {
			if bodies--; bodies == 0 {
				return s.skip(i)
			}
		}
	}
	return i
}

// expressionEnd finds the semicolon, written or implied, that ends an expression.
func (s *scan) expressionEnd(i int, stopAtComma bool) int {
	for last := -1; i < len(s.tokens); {
		if _, closes := openerOf(s.kind(i)); closes || s.is(i, js.SemicolonToken) || stopAtComma && s.is(i, js.CommaToken) ||
			last >= 0 && s.at(i).newline && s.at(i-1).operand && !s.continues(last, i) {
			return i
		}
		if last = i; s.is(i, js.FunctionToken, js.ClassToken) {
			i = s.bodyEnd(i)
		} else {
			i = s.skip(i)
		}
	}
	return i
}

// continues reports whether token i, first on its line, carries on an
// expression whose latest token or group starts at last.
func (s *scan) continues(last, i int) bool {
	if s.is(last, js.OpenBraceToken) && s.is(last-1, js.ArrowToken) {
		return s.is(i, js.CommaToken, js.ColonToken)
	}
	switch kind := s.kind(i); kind {
	case js.OpenParenToken, js.OpenBracketToken, js.TemplateToken, js.TemplateStartToken:
		return !s.is(last, js.IncrToken, js.DecrToken)
	case js.DotToken, js.CommaToken, js.QuestionToken, js.ColonToken, js.InToken, js.InstanceofToken:
		return true
	case js.NotToken, js.BitNotToken, js.IncrToken, js.DecrToken:
		return false
	default:
		return js.IsOperator(kind)
	}
}
