package source

import (
	"regexp"
	"sort"
	"strings"
)

// explain rewords an error of esbuild's about this text, and says what the text probably is, where it is not JavaScript.
func (t text) explain(err *Error) *Error {
	if err.Line == 0 {
		return err
	}
	offset := t.offsetOf(err.Position)
	before, rest := t.code[:offset], t.code[offset:]
	if strings.HasPrefix(rest, "return") { // see returnName
		err.Message = strings.Replace(err.Message, `"throw"`, `"return"`, 1)
	}
	line := before[strings.LastIndexAny(before, editorBreaks)+1:] + rest[:lineEnd(rest, 0)]
	matches := func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	switch {
	case strings.HasSuffix(before, `\`) && matches(`^[nrt"]`, rest):
		err.Message = "Unexpected backslash; the text seems to be escaped twice: send real line breaks and quotes"
	case strings.HasSuffix(before, "#") && strings.HasPrefix(err.Message, "Syntax error"):
		err.Message = `Unexpected "#"; a comment starts with //`
	case rest == "" && err.Message == "Unterminated string literal" && strings.Count(before, "`")%2 == 1:
		err.Message = "Unterminated template literal; inside one, write each backtick as \\`"
	case matches(`^[“”‘’]`, rest):
		err.Message += "; use straight quotes"
	case matches(`^&(amp|lt|gt|quot);`, rest):
		err.Message += "; the text seems to be HTML-escaped: send &, < and > as they are"
	case matches(`^\s*(def \w+\(.*:\s*$|from [\w.]+ import |for \w+ in .*:\s*$)`, line):
		err.Message += "; this looks like Python, and a program is JavaScript or TypeScript"
	case matches(`^\s*[A-Z][a-z']* [a-z]+ [a-z]+\b[^;={]*$`, line):
		err.Message += "; if this line is prose, remove it or put the code in a Markdown fence"
	case strings.HasPrefix(err.Message, "Unterminated regular") && strings.Contains(line, "</"), matches(`^\s*<\w+>`, t.code):
		err.Message += "; JSX and XML tags are not supported"
	}
	return err
}

// offsetOf is the inverse of locate, for a text that is one stretch of what was sent.
func (t text) offsetOf(position Position) int {
	return sort.Search(len(t.code), func(offset int) bool {
		at, _ := t.locate(offset)
		return at.Line > position.Line || at.Line == position.Line && at.Column >= position.Column
	})
}
