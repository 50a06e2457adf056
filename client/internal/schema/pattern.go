package schema

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/dlclark/regexp2/v2"

	"github.com/paddock/paddock/internal/format"
)

// The bounds of patterns that need backtracking.
const (
	maxPattern   = 16 << 10
	maxBacktrack = 1 << 22
	matchTimeout = 200 * time.Millisecond
)

// Pattern is a regular expression of ECMAScript's, with the u flag.
type Pattern struct {
	Text string
	// Go's engine takes linear time, so it has every pattern that it can express.
	// Both engines are nil until the schema is prepared, and for a faulty pattern.
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

func (p *Pattern) compiled() bool { return p.linear != nil || p.backtracking != nil }

const escapeSyntax = `\\(?:u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|u[[:xdigit:]]{4}|u\{[[:xdigit:]]+\}|Q.*?(?:\\E|$)|.)`

// bracketFirst is a class such as [^]] or [][a], which makes sense only as Go and Python read it.
const bracketFirst = `\[\^\]\[\]|\[(?:\^\]|\]\[?)(?:\\.|[^\[\]\\])*\]`

var (
	escape = regexp.MustCompile(`(?s)` + escapeSyntax)
	// element is an escape, a class or a dot.
	element = regexp.MustCompile(`(?s)` + escapeSyntax + `|` + bracketFirst + `|\[(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]|\.`)
	dotAll  = regexp.MustCompile(`\(\?[imU]*s`)
	// misread is what ECMAScript without the u flag would take for plain characters.
	misread = regexp.MustCompile(`\\[aehpzAGPQRXZ]|\\[ux]\{|\[:|\[\^?\]`)
)

// The members of ECMAScript's \s and \S.
const (
	spaces    = `\s\v\x{2028}\x{2029}\x{feff}\p{Zs}`
	nonSpaces = `\w\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
		`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
)

// compilePattern also takes Go's own syntax, such as (?i) and \z, since servers are written in Go too.
func compilePattern(text string) Pattern {
	p := Pattern{Text: text}
	t := translator{dotAll: dotAll.MatchString(text)}
	translated := element.ReplaceAllStringFunc(text, t.element)
	if t.halves {
		return p
	}
	if !t.backreference {
		p.linear, _ = regexp.Compile(translated)
	}
	if p.linear != nil || len(text) > maxPattern {
		return p
	}
	stack := regexp2.OptionMaxBacktrackingStackSize(maxBacktrack)
	compiled, err := regexp2.Compile(text, regexp2.ECMAScript|regexp2.Unicode, stack)
	if err != nil && !misread.MatchString(text) {
		compiled, err = regexp2.Compile(text, regexp2.ECMAScript, stack) // allows \_ and the like
	}
	if err == nil {
		compiled.MatchTimeout = matchTimeout
		p.backtracking = compiled
	}
	return p
}

// translator rewrites what Go's engine would read differently.
type translator struct {
	dotAll, backreference bool
	// halves says that the pattern names half of a character, which no Go string holds.
	halves bool
}

func (t *translator) element(text string) string {
	switch {
	case text == "." && !t.dotAll:
		return `[^\n\r\x{2028}\x{2029}]`
	case text == "[]":
		return `[^\x00-\x{10ffff}]`
	case text == "[^]":
		return `(?s:.)`
	case text == `\s`, text == `\S`:
		return "[" + t.escape(text) + "]"
	}
	return escape.ReplaceAllStringFunc(text, t.escape)
}

func (t *translator) escape(text string) string {
	switch letter := text[1]; {
	case letter == 's':
		return spaces
	case letter == 'S':
		return nonSpaces
	case '1' <= letter && letter <= '9':
		t.backreference = true
	case letter == 'u' && len(text) > 2:
		first, second, paired := strings.Cut(strings.Trim(text[2:], "{}"), `\u`)
		r := hexRune(first)
		if paired {
			r = utf16.DecodeRune(r, hexRune(second))
		}
		t.halves = t.halves || utf16.IsSurrogate(r)
		return fmt.Sprintf(`\x{%x}`, r)
	}
	return text
}

func hexRune(digits string) rune {
	value, _ := strconv.ParseInt(digits, 16, 32) // too large a value stays too large
	return rune(min(value, unicode.MaxRune+1))
}

// matches is false for a faulty pattern.
func (in *inspector) matches(p *Pattern, text string) bool {
	const short = 1 << 10
	switch {
	case !p.compiled() || !in.spend(1+len(text)/64):
		return false
	case p.linear != nil && len(text) <= short:
		return p.linear.MatchString(text)
	case p.linear != nil:
		return p.linear.MatchReader(&stoppable{strings.NewReader(text), in})
	}
	began := time.Now()
	matched, err := p.backtracking.MatchString(text)
	// On a busy machine, a quick match can spend its time waiting for a core.
	if errors.Is(err, regexp2.ErrMatchTimeout) && in.spend(0) {
		matched, err = p.backtracking.MatchString(text)
	}
	in.matchTime -= time.Since(began)
	if (err != nil || in.matchTime < 0) && in.spend(0) {
		in.stopped = fmt.Errorf("%w: matching its strings against /%s/ takes too long; send shorter ones, or fewer", ErrUndecided, format.Clip(p.Text, maxList))
	}
	return matched
}

// stoppable is a text that ends early if the check does.
type stoppable struct {
	text *strings.Reader
	in   *inspector
}

func (s *stoppable) ReadRune() (rune, int, error) {
	if !s.in.spend(0) {
		return 0, 0, io.EOF
	}
	return s.text.ReadRune()
}
