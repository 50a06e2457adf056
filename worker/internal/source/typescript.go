package source

import (
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/tdewolff/parse/v2/js"
)

// returnName marks a return statement that is disguised as a throw. esbuild
// allows imports, exports and namespaces only at the top level of a module,
// and allows no return there.
const returnName = "__paddock_return"

const functionHead = "async function __paddock_body(){"

// stripTypes makes JavaScript of TypeScript. It is also the judge of whatever V8 or the scan refused.
func stripTypes(s *scan) (*scan, *Error) {
	if err := s.checkDepth(); err != nil {
		return nil, err
	}
	erased := eraseTypes(s)
	if erased == nil || erased.broken || erased.guessed {
		return compileTypes(s)
	}
	objection := erased.checkAsBody()
	if objection == nil {
		return erased, nil
	}
	compiled, err := compileTypes(s)
	if err != nil && !strings.HasPrefix(objection.Message, "Expected") && !strings.HasPrefix(objection.Message, "Unexpected") {
		// It is JavaScript, and esbuild refuses a little that V8 takes. If V8 objects too, lowering reports it.
		return erased, nil
	}
	return compiled, err
}

// checkAsBody has esbuild read JavaScript as V8 will, to catch any type that was left in it.
func (s *scan) checkAsBody() *Error {
	_, edits, _ := s.readLinkage(s.outline()) // reading it again reports any error
	_, err := transform(enclose(functionHead, s.apply(append(edits, s.lastValueEdits()...)), "\n}"), api.TransformOptions{})
	return err
}

// compileTypes has esbuild write the whole text anew, which keeps less of it than erasing
// does but needs no guess. Its errors know nothing of wrappers.
func compileTypes(s *scan) (*scan, *Error) {
	options := api.TransformOptions{Loader: api.LoaderTS}
	edits := s.lastValueEdits()
	// A function's body comes first, because esbuild holds a module to the rules of strict mode.
	output, err := transform(enclose(functionHead, s.apply(edits), "\n}"), options)
	if err == nil && !s.broken && strings.HasPrefix(output.code, "async function") { // rather than a helper
		output = output.slice(strings.IndexByte(output.code, '{')+1, strings.LastIndexByte(output.code, '}'))
	} else {
		output, err = transform(s.apply(append(s.disguiseReturns(), edits...)), options)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	stripped := scanText(scanText(restoreNames(s, output)).restoreReturns())
	if stripped.broken {
		return nil, stripped.syntaxError(stripped.stop, "cannot tell a division from a regular expression here; add parentheses")
	}
	return stripped, nil
}

func (s *scan) disguiseReturns() []edit {
	var edits []edit
	for i, t := range s.tokens {
		if t.kind != js.ReturnToken || !s.isReturnStatement(i) {
			continue
		}
		code := "throw " + returnName + ","
		if s.at(i+1).newline || s.is(i+1, js.SemicolonToken, js.CloseBraceToken) {
			code = "throw " + returnName
			if !s.is(i+1, js.SemicolonToken) {
				code += ";"
			}
		}
		edits = append(edits, s.replace(span{i, i + 1}, code))
	}
	return edits
}

// isReturnStatement tells the statement from a member named "return".
func (s *scan) isReturnStatement(i int) bool {
	return !s.is(i+1, js.ColonToken, js.QuestionToken, js.EqToken, js.CommaToken, js.AsToken) &&
		!s.is(i-1, js.CommaToken, js.AsToken, js.MulToken) && !s.isMethod(i) &&
		(!s.is(i+1, js.OpenParenToken) || !s.is(s.skip(i+1), js.ColonToken))
}

func (s *scan) restoreReturns() text {
	var edits []edit
	for i, t := range s.tokens {
		if t.kind == js.ThrowToken && s.word(i+1) == returnName {
			// Comments go too: a line break in one would end the statement.
			edits = append(edits, edit{s.start(i), s.start(s.accept(i+2, js.CommaToken)), "return "})
		}
	}
	return s.apply(edits)
}

// lastValueEdits puts parentheses around a last statement that is an object or
// a function without a name, neither of which may start a statement.
func (s *scan) lastValueEdits() []edit {
	statements := s.outline()
	for len(statements) > 1 && statements[len(statements)-1].kind == functionDeclaration {
		statements = statements[:len(statements)-1]
	}
	if s.broken || len(statements) == 0 {
		return nil
	}
	last := statements[len(statements)-1]
	anonymous := last.kind == expressionStatement && s.functionKeyword(last.first) >= 0
	if last.exported() || !anonymous && (!s.isObjectLiteral(last) || s.followsTypeHead(last.first)) {
		return nil
	}
	return s.surround(last.span, ";(", ")")
}

// followsTypeHead reports whether the brace at i belongs to a declaration on the line above.
func (s *scan) followsTypeHead(i int) bool {
	for i--; i >= 0 && !s.is(i, js.SemicolonToken, js.CloseBraceToken); i-- {
		if slices.Contains([]string{"interface", "enum", "namespace", "declare"}, s.word(i)) {
			return true
		}
		if s.at(i).newline {
			break
		}
	}
	return false
}

// hasTypeArguments reports whether the text holds something like f<T>(x),
// which V8 would accept as two comparisons.
func (s *scan) hasTypeArguments() bool {
	var open []int // each "<" with nothing after it that a type cannot hold
	var assigned map[string]bool
	for i, t := range s.tokens {
		switch closed := closedAngles(t.kind); {
		case t.kind == js.LtToken:
			open = append(open, i)
		case len(open) == 0:
		case closed > len(open) || closed == 0 && !fitsInType(t.kind):
			open = open[:0]
		case closed > 0:
			first := open[len(open)-closed]
			open = open[:len(open)-closed]
			isCall := s.is(i+1, js.OpenParenToken, js.TemplateToken, js.TemplateStartToken) || s.is(first-2, js.NewToken) && s.at(i+1).newline
			if !isCall || !s.at(first-1).operand {
				continue
			}
			if assigned == nil {
				assigned = s.assignedNames()
			}
			if !s.comparesValues(first, assigned) {
				return true
			}
		}
	}
	return false
}

// comparesValues reports whether the "<" at i is spaced like an operator or is
// followed by a value, as in f(i < n, j > (k + 1)). A text that is valid
// JavaScript declares no types, so a lower-case name there is a built-in type or a value.
func (s *scan) comparesValues(i int, assigned map[string]bool) bool {
	name := s.word(i + 1)
	builtIn := []string{"any", "unknown", "never", "string", "number", "boolean", "bigint", "symbol", "object", "undefined", "keyof", "readonly"}
	if slices.Contains(builtIn, name) && !assigned[name] {
		return false
	}
	return s.isSpaced(i) || js.IsNumeric(s.kind(i+1)) || s.isName(i+1) && (assigned[name] || 'a' <= name[0] && name[0] <= 'z')
}

func (s *scan) isSpaced(i int) bool { return s.end(i-1) < s.start(i) && s.end(i) < s.start(i+1) }

func (s *scan) assignedNames() map[string]bool {
	names := map[string]bool{}
	for i := range s.tokens {
		if s.isName(i) && s.is(i+1, js.EqToken) {
			names[s.word(i)] = true
		}
	}
	return names
}

func closedAngles(kind js.TokenType) int {
	return slices.Index([]js.TokenType{js.GtToken, js.GtGtToken, js.GtGtGtToken}, kind) + 1
}

func fitsInType(kind js.TokenType) bool {
	switch kind {
	case js.SemicolonToken:
		return false
	case js.BitOrToken, js.BitAndToken, js.SubToken:
		return true
	default:
		return !js.IsOperator(kind)
	}
}
