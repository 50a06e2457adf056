package guest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/guest/native"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/source"
)

// frame formats one line of a stack trace, or returns "" if the position is in none of the caller's text.
func (r *Runtime) frame(line, column int, function string) string {
	at, ok := r.program.Locate(line, column)
	if !ok {
		return ""
	}
	place := placeOf(at)
	if function == "" || strings.HasPrefix(function, "__") {
		return "at " + place
	}
	return "at " + format.Clip(function, 80) + " (" + place + ")"
}

// thrown builds the fault for report in js/errors.js.
func (r *Runtime) thrown(args native.Args) *protocol.Fault {
	code, name, message := protocol.Code(args.String(0)), args.String(1), source.Reword(args.String(2))
	var variable string
	if name == "ReferenceError" {
		variable = variableIn(message)
	}
	stack := stackOf(args.String(5))
	var at source.Position
	if line, column := args.Int(3), args.Int(4); line > 0 {
		at, _ = r.program.Locate(line, column)
		if variable != "" {
			if exact, ok := r.program.LocateName(line, column, variable); ok {
				at, stack = exact, strings.Replace(stack, placeOf(at), placeOf(exact), 1)
			}
		}
	} else if name == "" {
		at, _ = r.program.LocateThrow(message)
	}
	if hint := r.hintFor(name, message); hint != "" {
		message += "; " + hint
	}
	fault := programError(name, message, at)
	fault.Code, fault.Stack = cmp.Or(code, fault.Code), stack
	return fault
}

// stackOf turns the frames that js/errors.js joined into a fault's stack. Recursion repeats a frame.
func stackOf(frames string) string {
	return strings.TrimPrefix(strings.Join(slices.Compact(strings.Split(frames, "\n    ")), "\n"), "\n")
}

// onInterrupt reports where a program is running. If only the runtime is, the node's question is read next, and answered then.
func (r *Runtime) onInterrupt(stack []engine.Frame) {
	var innermost engine.Frame
	var frames string
	for _, f := range stack {
		if f.Script != programOrigin {
			continue
		}
		if text := r.frame(f.Line, f.Column, f.Function); text != "" {
			innermost = cmp.Or(innermost, f)
			frames += "\n    " + text
		}
	}
	if frames != "" {
		r.job.reportPosition(innermost.Line, innermost.Column, frames)
	}
}

// reportPosition answers the node's question of where the program is. line and column are in the script.
func (j *job) reportPosition(line, column int, frames string) {
	var at source.Position
	if line > 0 {
		at, _ = j.program.Locate(line, column)
	}
	limit := j.bounds.FaultText()
	j.write(&pipe.Frame{Position: &pipe.Position{
		Module: format.Clip(at.Module, limit), Line: at.Line, Column: at.Column, Stack: format.Clip(stackOf(frames), limit),
	}})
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

func placeOf(at source.Position) string {
	return fmt.Sprintf("%s:%d:%d", cmp.Or(at.Module, "program"), at.Line, at.Column)
}

func programError(name, message string, at source.Position) *protocol.Fault {
	if hint := hintForPattern(message); name == "SyntaxError" && hint != "" {
		message += "; " + hint
	}
	return &protocol.Fault{Code: protocol.ProgramError, Name: name, Message: message, Module: at.Module, Line: at.Line, Column: at.Column}
}
