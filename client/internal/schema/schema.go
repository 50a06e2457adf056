// Package schema reads JSON Schemas as tools declare them, and checks a call's input.
//
// The checks are our own because a program chooses the input, and santhosh-tekuri/jsonschema
// can be neither bounded nor stopped: see BenchmarkAgainstLibrary. A property test holds them
// to that library's verdicts.
package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct{ prepared func() *prepared }

type prepared struct {
	root *Node
	// width is how many schemas one value may meet. It is 0 if recursion leaves that open.
	width int
	// omitted stands in for input that the program left out.
	omitted string
	// integers and floats say whether the schema declares such a number anywhere.
	integers, floats bool
	unchecked        string
}

// Compile fails where [Parse] does. It fetches nothing. A constraint that cannot be checked, such
// as a remote reference, is dropped. The work waits for the first use, since most tools are never called.
func Compile(raw []byte) (*Schema, error) {
	if err := Vet(raw); err != nil {
		return nil, err
	}
	raw = bytes.Clone(raw)
	return &Schema{sync.OnceValue(func() *prepared { return prepare(parse(raw)) })}, nil
}

func prepare(root *Node) *prepared {
	s := &prepared{root: root, omitted: root.omitted()}
	nodes := reach((*Node).children, root)
	compilePatterns(nodes)
	s.unchecked = unchecked(nodes)
	s.integers, s.floats = slices.ContainsFunc(nodes, declaresInteger), slices.ContainsFunc(nodes, declaresFloat)
	if slices.ContainsFunc(nodes, func(n *Node) bool { return n.partial }) {
		loosen(nodes)
	}
	// Without recursion, a value costs only as much as the schema is wide, and a wide union is no abuse.
	s.width = len(nodes)
	backEdges((*Node).children, nodes, func([]*Node, *Node) { s.width = 0 })
	return s
}

func compilePatterns(nodes []*Node) {
	byText := map[string]Pattern{}
	compile := func(owner *Node, p *Pattern) {
		if _, ok := byText[p.Text]; !ok {
			byText[p.Text] = compilePattern(p.Text)
		}
		*p = byText[p.Text]
		owner.partial = owner.partial || !p.compiled()
	}
	for _, n := range nodes {
		if n.Pattern.Text != "" {
			compile(n, &n.Pattern)
		}
		for i := range n.PatternProperties {
			compile(n, &n.PatternProperties[i].Pattern)
		}
	}
}

// Unchecked names the references and patterns that constrain nothing, though their author meant them to. It is empty if there are none.
func (s *Schema) Unchecked() string { return s.prepared().unchecked }

// Check is [Schema.CheckContext] for a check that nothing cancels.
func (s *Schema) Check(input []byte) ([]byte, error) {
	return s.CheckContext(context.Background(), input)
}

// CheckContext returns the input to hand to the tool, which is the given text unless
// that is empty, or an error that names the wrong field and what it expects.
func (s *Schema) CheckContext(ctx context.Context, input []byte) ([]byte, error) {
	p := s.prepared()
	omitted := len(input) == 0
	if omitted {
		input = []byte(p.omitted)
	}
	if err := inspect(ctx, p.root, input, p.width); err != nil {
		if omitted {
			return nil, fmt.Errorf("%w (the call passed no input)", err)
		}
		return nil, err
	}
	return input, nil
}

// Optional reports whether a call may leave its input out.
func (n *Node) Optional() bool { return n.takes(n.omitted()) }

func (n *Node) takes(input string) bool {
	return inspect(context.Background(), n, []byte(input), 0) == nil
}

func (n *Node) omitted() string {
	alternatives := func(n *Node) []*Node {
		if n.Types != nil {
			return nil
		}
		return slices.Concat(n.AllOf, n.AnyOf, n.OneOf, []*Node{n.Ref})
	}
	wantsObject := slices.ContainsFunc(reach(alternatives, n), func(n *Node) bool {
		return slices.Contains(n.Types, "object") || n.Types == nil && (n.Properties != nil || n.Required != nil || n.Additional != nil)
	})
	// A schema that takes null or an object with required fields is better served by null.
	if wantsObject && (n.takes("{}") || !n.takes("null") || n.Required != nil && n.Types == nil) {
		return "{}"
	}
	return "null"
}

func inspect(ctx context.Context, root *Node, input []byte, width int) error {
	value, err := decode(input)
	if err != nil {
		return err
	}
	in := inspector{budget: newBudget(ctx, len(input), width)}
	if p := in.check(root, value); p != nil && in.stopped == nil {
		return errors.New(p.message())
	}
	return in.stopped
}

func decode(input []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("input is not JSON: %w", err)
	}
	if len(bytes.TrimLeft(input[decoder.InputOffset():], " \t\r\n")) > 0 {
		return nil, errors.New("input is not JSON: text follows the value")
	}
	return value, nil
}
