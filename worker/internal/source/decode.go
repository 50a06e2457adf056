package source

import (
	"fmt"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/paddock/paddock/internal/textfile"
)

// maxTextBytes keeps offsets within 32 bits, however much a text grows on its way.
const maxTextBytes = 64 << 20

// decode turns the bytes that the caller sent into text. See [textfile.Decode].
func decode(module, sent string) (text, *Error) {
	if len(sent) > maxTextBytes {
		message := fmt.Sprintf("the text is larger than %d MiB", maxTextBytes>>20)
		return text{}, &Error{Name: "SyntaxError", Message: message, Position: Position{Module: module}}
	}
	decoded, err := textfile.Decode([]byte(sent))
	t := sentText(module, decoded)
	if err != nil {
		return text{}, t.syntaxError(len(decoded), err.Error())
	}
	return t, nil
}

func dropShebang(t text) text {
	rest := strings.TrimLeft(t.code, " \t\r\n")
	if !strings.HasPrefix(rest, "#!") {
		return t
	}
	return t.slice(lineEnd(t.code, len(t.code)-len(rest)), len(t.code))
}

// lineEnd returns the offset of the next line break, or the end of code.
func lineEnd(code string, offset int) int {
	if n := strings.IndexAny(code[offset:], editorBreaks); n >= 0 {
		return offset + n
	}
	return len(code)
}

// escapeNUL spells each NUL as \x00, since V8's binding cuts a script at the
// first. It refuses one wherever the spelling could be told from the character.
func escapeNUL(t text) (text, *Error) {
	if !strings.Contains(t.code, "\x00") {
		return t, nil
	}
	var edits []edit
	var tagged []bool // for each open template
	for l, afterOperand := newLexer(t.code), false; ; {
		next := l.next()
		start, end := int(next.start), int(next.end)
		if isTemplate(next.kind) {
			tagged = append(tagged, afterOperand)
		}
		literal := isComment(next.kind) || next.kind == js.StringToken || next.kind == js.RegExpToken
		switch next.kind {
		case endToken:
			return t.apply(edits), nil
		case js.ErrorToken:
			end = len(t.code)
		case js.TemplateStartToken, js.TemplateMiddleToken:
			literal = !tagged[len(tagged)-1]
		case js.TemplateToken, js.TemplateEndToken:
			literal, tagged = !tagged[len(tagged)-1], tagged[:len(tagged)-1]
		default:
		}
		if at := strings.IndexByte(t.code[start:end], 0); at >= 0 && !literal {
			return text{}, t.syntaxError(start+at, `a NUL character is not allowed here; remove it or write \0, or, if the text is UTF-16 or UTF-32, save it as UTF-8`)
		}
		edits = appendNULEdits(edits, t.code, start, end)
		if next.kind == js.ErrorToken {
			return t.apply(edits), nil
		}
		afterOperand = l.previous.operand
	}
}

func appendNULEdits(edits []edit, code string, start, end int) []edit {
	for i := start; i < end; i++ {
		from := i
		if code[i] == '\\' && i+1 < end {
			i++
		}
		if code[i] == 0 {
			edits = append(edits, edit{from, i + 1, `\x00`})
		}
	}
	return edits
}
