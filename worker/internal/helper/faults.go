package helper

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/worker/internal/guest/native"
	"github.com/paddock/paddock/worker/internal/source"
)

// position(limit, line, column, frames) gives the values of a "position" record. line and column are in the script.
func (p *program) position(args native.Args) []any {
	at, _ := p.locate(args.Int(1), args.Int(2))
	return []any{format.Clip(at.Module, args.Int(0)), at.Line, at.Column, format.Clip(stackOf(args.String(3)), args.Int(0))}
}

// fault(limit, name, message, line, column, frames, unawaited) describes what a program
// threw. It gives the name, the message, the module, the line, the column and the stack.
func (p *program) fault(args native.Args) []any {
	name, message, stack := args.String(1), source.Reword(args.String(2)), stackOf(args.String(5))
	line, column := args.Int(3), args.Int(4)
	at, located := p.locate(line, column)
	if variable := variableIn(message); located && name == "ReferenceError" && variable != "" {
		if exact, ok := p.source.LocateName(line, column, variable); ok {
			at, stack = exact, strings.Replace(stack, placeOf(at), placeOf(exact), 1)
		}
	}
	m := mishap{name: name, message: message, unawaited: args.Bool(6)}
	if p != nil && p.source != nil {
		m.providers, m.line = p.request.Providers, p.source.Line(line)
		if line == 0 && name == "" {
			at, _ = p.source.LocateThrow(message)
		}
	}
	if hint := m.hint(); hint != "" {
		message += "; " + hint
	}
	return append(faultTexts(args.Int(0), name, message, at.Module), at.Line, at.Column, format.Clip(stack, args.Int(0)))
}

// faultTexts gives a fault's name, message and module, each within a limit.
func faultTexts(limit int, name, message, module string) []any {
	if hint := hintForPattern(message); name == "SyntaxError" && hint != "" {
		message += "; " + hint
	}
	if len(message) > limit {
		note := fmt.Sprintf(" (truncated from %d bytes)", len(message))
		message = format.Clip(message, limit-len(note)) + note
	}
	return []any{format.Clip(name, 128), message, format.Clip(module, limit)}
}

// stackOf turns the frames that js/errors.js joined into a fault's stack. Recursion repeats a frame.
func stackOf(frames string) string {
	return strings.TrimPrefix(strings.Join(slices.Compact(strings.Split(frames, "\n    ")), "\n"), "\n")
}

// variableIn returns the name that a ReferenceError of V8's is about, or "".
func variableIn(message string) string {
	if name, _, found := strings.Cut(message, " is not defined"); found {
		return name
	}
	if rest, found := strings.CutPrefix(message, "Cannot access '"); found {
		return strings.TrimSuffix(rest, "' before initialization")
	}
	return ""
}
