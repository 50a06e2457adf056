package source

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode/utf16"
)

// A text is code that knows where each of its bytes came from. Every step of
// preparation makes a text from texts, so an offset in the final script leads
// back, step by step, to what the caller sent.
type text struct {
	code   string
	locate func(offset int) (Position, bool)
}

// sentText is the start of that chain.
func sentText(module, code string) text {
	index := lazyLines(code, editorBreaks)
	return text{code, func(offset int) (Position, bool) {
		line, column := index().position(offset)
		return Position{Module: module, Line: line + 1, Column: column + 1}, true
	}}
}

func (t text) slice(from, to int) text {
	return text{t.code[from:to], func(offset int) (Position, bool) { return t.locate(from + offset) }}
}

func (t text) syntaxError(offset int, message string) *Error {
	position, _ := t.locate(offset)
	return &Error{Name: "SyntaxError", Message: message, Position: position}
}

// An edit replaces code[from:to]. The new code is attributed to from.
type edit struct {
	from, to int
	code     string
}

// apply makes the edits. At one offset, insertions come first, in their order. An edit that
// starts inside an earlier one, as only invalid code brings about, is dropped.
func (t text) apply(edits []edit) text {
	if len(edits) == 0 {
		return t
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	var b builder
	done := 0
	for _, e := range edits {
		if e.from < done {
			continue
		}
		b.copy(t, done, e.from)
		b.writeFor(t, e.from, e.code)
		done = e.to
	}
	b.copy(t, done, len(t.code))
	return b.text()
}

// A builder joins generated code and parts of texts.
type builder struct {
	code   strings.Builder
	pieces []piece
}

type piece struct {
	start  int                        // offset in the builder's code
	locate func(int) (Position, bool) // nil for generated code
	origin int
	copied bool // byte for byte, rather than all attributed to origin
}

// write adds code that has no place in the caller's text.
func (b *builder) write(code ...string) {
	b.pieces = append(b.pieces, piece{start: b.code.Len()})
	for _, part := range code {
		b.code.WriteString(part)
	}
}

// writeFor adds code that stands for what t has at offset.
func (b *builder) writeFor(t text, offset int, code string) {
	b.pieces = append(b.pieces, piece{start: b.code.Len(), locate: t.locate, origin: offset})
	b.code.WriteString(code)
}

func (b *builder) copy(t text, from, to int) {
	b.pieces = append(b.pieces, piece{start: b.code.Len(), locate: t.locate, origin: from, copied: true})
	b.code.WriteString(t.code[from:to])
}

func (b *builder) add(t text) { b.copy(t, 0, len(t.code)) }

func (b *builder) text() text {
	pieces := b.pieces
	return text{b.code.String(), func(offset int) (Position, bool) {
		i := sort.Search(len(pieces), func(i int) bool { return pieces[i].start > offset }) - 1
		if i < 0 || pieces[i].locate == nil {
			return Position{}, false
		}
		p := pieces[i]
		if p.copied {
			return p.locate(p.origin + offset - p.start)
		}
		return p.locate(p.origin)
	}}
}

// enclose puts generated code around t.
func enclose(before string, t text, after string) text {
	var b builder
	b.code.Grow(len(before) + len(t.code) + len(after))
	b.write(before)
	b.add(t)
	b.write(after)
	return b.text()
}

// V8 and esbuild start a line at U+2028 and U+2029; an editor does not.
const (
	editorBreaks = "\n\r"
	scriptBreaks = "\n\r\u2028\u2029"
)

// lines converts between byte offsets and 0-based lines and UTF-16 columns.
type lines struct {
	code   string
	starts []int
}

func lazyLines(code, breaks string) func() lines {
	return sync.OnceValue(func() lines { return indexLines(code, breaks) })
}

func indexLines(code, breaks string) lines {
	starts := []int{0}
	for i, r := range code {
		if (r < ' ' || r > '~') && strings.ContainsRune(breaks, r) && !strings.HasPrefix(code[i:], "\r\n") {
			starts = append(starts, i+len(string(r)))
		}
	}
	return lines{code, starts}
}

func (l lines) position(offset int) (line, column int) {
	offset = min(offset, len(l.code))
	line = sort.SearchInts(l.starts, offset+1) - 1
	for _, r := range l.code[l.starts[line]:offset] {
		column += utf16.RuneLen(r)
	}
	return line, column
}

// offset gives the end of the line for a column beyond it.
func (l lines) offset(line, column int) (int, bool) {
	if line < 0 || line >= len(l.starts) {
		return 0, false
	}
	start, end := l.starts[line], len(l.code)
	if line+1 < len(l.starts) {
		end = l.starts[line+1] - 1
	}
	for i, r := range l.code[start:end] {
		if column <= 0 {
			return start + i, true
		}
		column -= utf16.RuneLen(r)
	}
	return end, true
}
