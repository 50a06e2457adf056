package schema

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

// nest is a schema of the given depth in which each level names the next twice.
func nest(depth int, level, last string) string {
	return `{"$ref":"#/$defs/0","$defs":{` + series(depth, func(i int) string {
		return fmt.Sprintf(`"%d":`+level, i, fmt.Sprintf(`{"$ref":"#/$defs/%d"}`, i+1))
	}) + fmt.Sprintf(`,"%d":%s}}`, depth, last)
}

func TestExponentialSchemasAreGivenUp(t *testing.T) {
	for _, text := range []string{
		nest(60, `{"anyOf":[%[2]s,%[2]s]}`, `{"type":"string"}`),
		nest(60, `{"allOf":[%[2]s,%[2]s]}`, `{}`),
		nest(60, `{"anyOf":[%[2]s],"unevaluatedProperties":false}`, `{}`),
	} {
		if _, err := mustCompile(t, text).Check([]byte(`{}`)); !errors.Is(err, errIntricate) {
			t.Errorf("%.80s: got %v", text, err)
		}
	}
}

func TestNestedUnionsKeepFewProblems(t *testing.T) {
	for _, last := range []string{`{"type":"string"}`, `{"required":["a"]}`} {
		in := inspector{budget: newBudget(t.Context(), 0, 0)}
		p := in.check(parse([]byte(nest(10, `{"anyOf":[%[2]s,%[2]s]}`, last))), map[string]any{})
		if in.stopped != nil || len(p.wanted) > 1 || p.merged > 2*maxMerged {
			t.Errorf("%s: kept %d schemas and %d problems, %v", last, len(p.wanted), p.merged, in.stopped)
		}
	}
}

func TestDepthIsBounded(t *testing.T) {
	// Each array costs a chain of 100 references, and the spaces pay for the steps.
	s := mustCompile(t, nest(100, `%[2]s`, `{"items":{"$ref":"#"}}`))
	input := strings.Repeat("[", 1100) + strings.Repeat("]", 1100) + strings.Repeat(" ", 100_000)
	if _, err := s.Check([]byte(input)); !errors.Is(err, errIntricate) {
		t.Errorf("got %v", err)
	}
}

func TestOrdinaryLargeInputsAreWithinBudget(t *testing.T) {
	for text, input := range map[string]string{
		`{"items":{"enum":` + numbers(4000) + `}}`: numbers(4000),
		`{"uniqueItems":true}`:                     numbers(20_000),
		filter:                                     nestedFilter(1000),
	} {
		if _, err := mustCompile(t, text).Check([]byte(input)); err != nil {
			t.Errorf("%.40s: %v", text, err)
		}
	}
}

func TestScopesAreBounded(t *testing.T) {
	// Each level may bind an anchor or not, which makes 2^40 scopes.
	levels := series(40, func(i int) string {
		return fmt.Sprintf(`"a%[1]d":{"$id":"a%[1]d","anyOf":[{"$ref":"b%[1]d"},{"$ref":"a%[2]d"}]},`+
			`"b%[1]d":{"$id":"b%[1]d","$dynamicAnchor":"n%[1]d","$ref":"a%[2]d"}`, i, i+1)
	})
	s := mustCompile(t, `{"type":"string","$ref":"a0","$defs":{`+levels+`,"end":{"$id":"a40"}}}`)
	if _, err := s.Check([]byte(`1`)); err == nil || !strings.Contains(err.Error(), "expected a string") {
		t.Errorf("got %v", err)
	}
}

func TestBacktrackingIsBounded(t *testing.T) {
	// Under "not", a match that was given up must not count as no match.
	s := mustCompile(t, `{"not":{"pattern":"^(?!x)(a|aa)+$"}}`)
	if _, err := s.Check([]byte(`"` + strings.Repeat("a", 100) + `!"`)); !errors.Is(err, ErrUndecided) {
		t.Errorf("got %v", err)
	}
	in := inspector{budget: newBudget(t.Context(), 0, 0)}
	in.matchTime = time.Nanosecond
	if in.check(s.prepared().root, "a"); !errors.Is(in.stopped, ErrUndecided) {
		t.Errorf("with no time left for patterns, got %v", in.stopped)
	}
}

func TestACheckEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	text := stoppable{strings.NewReader("ab"), &inspector{budget: newBudget(ctx, 0, 0)}}
	if r, _, err := text.ReadRune(); r != 'a' {
		t.Fatal(r, err)
	}
	cancel()
	if _, _, err := text.ReadRune(); err == nil {
		t.Error("a match read on")
	}
	if _, err := mustCompile(t, filter).CheckContext(ctx, []byte(nestedFilter(3))); !errors.Is(err, ErrUndecided) {
		t.Errorf("got %v", err)
	}
}

// A check can be stopped at any step, and never panics or overspends.
func TestStoppingAnywhereIsSafe(t *testing.T) {
	g := newGenerator()
	for range 300 {
		root, value := mustCompile(t, Literal(g.schema(3))).prepared().root, g.value(2)
		for steps := 0; ; steps++ {
			in := inspector{budget: budget{steps: steps}}
			if in.check(root, value); in.stopped == nil {
				if in.steps < 0 {
					t.Fatalf("the check overspent by %d", -in.steps)
				}
				break
			}
		}
	}
}
