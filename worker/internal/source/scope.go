package source

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// declaredBy has a parser say what some tokens declare in the scope that they stand in.
// Each group or token that is a key of stand is read as that text instead.
func (s *scan) declaredBy(before string, p span, after string, stand map[int]string) (js.VarArray, *Error) {
	var code strings.Builder
	code.WriteString(before)
	for i := p.first; i < p.end; i++ {
		word, separator := s.word(i), " "
		if s.at(i).newline {
			separator = "\n"
		}
		// The library lacks some syntax that has no bearing on declarations.
		switch text, replaced := stand[i]; {
		case replaced:
			word, i = text, s.skip(i)-1
		case js.IsNumeric(s.kind(i)):
			word = "0"
		case word == "using" && s.firstBinding(i) >= 0:
			word = "const"
		case word == "await" && s.firstBinding(i) >= 0:
			word = ""
		}
		code.WriteString(separator + word)
	}
	tree, err := js.Parse(parse.NewInputString(code.String()+after), js.Options{Inline: true})
	if err != nil {
		return nil, s.syntaxError(s.start(p.first), "cannot tell what this statement declares; put it in a function, or use let and const in place of var")
	}
	return tree.Declared, nil
}

// boundNames lists the variables that the declarators declare.
func (s *scan) boundNames(list []declarator) ([]string, *Error) {
	var names []string
	for _, d := range list {
		if s.isName(d.binding) {
			names = append(names, s.word(d.binding))
			continue
		}
		declared, err := s.declaredBy("var", span{d.binding, s.skip(d.binding)}, "=0", nil)
		if err != nil {
			return nil, err
		}
		for _, v := range declared {
			names = append(names, string(v.Data))
		}
	}
	return names, nil
}

// hoistedFrom finds what a block, a loop or the like declares for the scope around it:
// the keyword of each such var, and the name of each function.
func (s *scan) hoistedFrom(st statement) (vars []int, functions []string, _ *Error) {
	// The parser's tree has no positions, so each declaration is given a name that holds its own.
	const mark = "__paddock_at"
	marks, hasFunction := map[int]string{}, false
	for i := st.first; i < st.end; i++ {
		if s.is(i, js.VarToken) && (s.isName(i+1) || s.is(i+1, js.OpenBraceToken, js.OpenBracketToken)) {
			marks[i+1] = mark + strconv.Itoa(i)
		}
		hasFunction = hasFunction || s.functionName(i) >= 0
	}
	if len(marks) == 0 && !hasFunction {
		return nil, nil, nil
	}
	declared, err := s.declaredBy("", st.span, "", marks)
	for _, v := range declared {
		if number, isMark := strings.CutPrefix(string(v.Data), mark); isMark {
			keyword, _ := strconv.Atoi(number)
			vars = append(vars, keyword)
		} else if v.Decl == js.FunctionDecl {
			functions = append(functions, string(v.Data))
		}
	}
	return vars, functions, err
}

// assignedVariables errs on the side of too many: it takes no notice of which variable of a name is meant.
func (s *scan) assignedVariables() map[string]bool {
	names := map[string]bool{}
	for i := range s.tokens {
		end := s.skip(i)
		target := s.isName(i) || s.is(i, js.OpenBraceToken, js.OpenBracketToken) && (!s.at(i-1).operand || s.at(i).newline || s.is(i-1, js.CloseBraceToken))
		if !target || s.firstBinding(i-1) == i || !isAssignment(s.kind(end)) && !s.is(i-1, js.IncrToken, js.DecrToken) &&
			(!s.is(end, js.OfToken, js.InToken) || !s.is(i-1, js.OpenParenToken)) {
			continue
		}
		for j := i; j < end; j++ {
			if s.refers(j) {
				names[s.word(j)] = true
			}
		}
	}
	return names
}

func isAssignment(kind js.TokenType) bool {
	return slices.Contains([]js.TokenType{
		js.EqToken, js.AddEqToken, js.SubEqToken, js.MulEqToken, js.DivEqToken, js.ModEqToken, js.ExpEqToken, js.LtLtEqToken, js.GtGtEqToken, js.GtGtGtEqToken,
		js.BitAndEqToken, js.BitOrEqToken, js.BitXorEqToken, js.AndEqToken, js.OrEqToken, js.NullishEqToken, js.IncrToken, js.DecrToken,
	}, kind)
}
