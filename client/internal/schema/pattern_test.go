package schema

import (
	"strings"
	"testing"
	"unicode"
)

func TestPatterns(t *testing.T) {
	run := strings.Repeat("a", 100)
	for _, c := range []struct{ pattern, passes, fails string }{
		{`^\S+\s\S+$`, "山田\u3000太郎", "山田\u0085太郎"},
		{`^[\s-x]$`, "\ufeff", "a"},
		{`^[^\S\n]$`, "\u00a0", "\n"},
		{`^\d\w$`, "1a", "١é"},
		{`^a$`, "a", "a\n"},
		{`^.$`, "😀", "\u2028"},
		{`^[.]\.$`, "..", "a."},
		{`^[^]a[]?$`, "\na", "a"},
		{`^[^][a]$`, "]a", "b"},
		{`^\p{Lu}\p{Letter}$`, "Éé", "éé"},
		{`^\p{Script=Greek}$`, "α", "a"},
		{`^\u{1F600}[\uD83D\uDE00-\uD83D\uDE4F]\u0041$`, "😀🙏A", "😀aA"},
		{`^\cJ[\b]$`, "\n\b", "cJb"},
		{`^(a|b)\1$`, "bb", "ab"},
		{`^(?<x>a|b)\k<x>$`, "aa", "ba"},
		{`(?<!-)1`, "1", "-1"},
		{`^a{1001}$`, strings.Repeat("a", 1001), run},
		// Other dialects, as servers write them.
		{`(?i)^abc\z`, "ABC", "ABCz"},
		{`(?s)^.$`, "\n", "ab"},
		{`^[[:alpha:].]+$`, "a.b", "["},
		{`^[^]]+$`, "ab", "a]"},
		{`^[][a][^][]$`, "[b", "a["},
		{`^\Q.\s\E$`, `.\s`, "a "},
		{`^(?!x)[\w-.]\_$`, "-_", "x_"},
		{`^(?!x)a\Z`, "a", "aZ"},
		// Go's engine needs no backtracking for these.
		{`^(a+)+b$|^a+$`, run, run + "!"},
		{`^(?:[a-z]{4})*$`, strings.Repeat(run, 1000), strings.Repeat(run, 1000) + "a"},
	} {
		patterns := []string{c.pattern}
		// The other engine has to agree on what both can do.
		if len(c.passes) < len(run) && !misread.MatchString(c.pattern) && !strings.HasPrefix(c.pattern, "(?") {
			patterns = append(patterns, "(?=)"+c.pattern)
		}
		for _, pattern := range patterns {
			s := mustCompile(t, Literal(map[string]any{"pattern": pattern}))
			if _, err := s.Check([]byte(Literal(c.passes))); err != nil {
				t.Errorf("/%s/: %v", pattern, err)
			}
			if _, err := s.Check([]byte(Literal(c.fails))); err == nil || !strings.Contains(err.Error(), "expected a string that matches") {
				t.Errorf("/%s/ on %.20q: got %v", pattern, c.fails, err)
			}
		}
	}
}

func TestSpacesAreECMAScripts(t *testing.T) {
	space, other := compilePattern(`\s`).linear, compilePattern(`\S`).linear
	for r := range rune(0x10100) {
		want := unicode.Is(unicode.Zs, r) || strings.ContainsRune("\t\n\v\f\r\u2028\u2029\ufeff", r)
		if space.MatchString(string(r)) != want || other.MatchString(string(r)) == want {
			t.Errorf("%U is a space: want %v", r, want)
		}
	}
}

func TestPatternsThatWouldBeMisreadAreNotChecked(t *testing.T) {
	for _, pattern := range []string{`^[\uD800-\uDBFF][\uDC00-\uDFFF]$`, `^(?!x)\p{L}\_$`, `(?!x)` + strings.Repeat("a", maxPattern)} {
		if p := compilePattern(pattern); p.compiled() {
			t.Errorf("/%.40s/ was compiled", pattern)
		}
	}
}
