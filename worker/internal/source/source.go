// Package source turns the text that a caller sent into one script for V8, and
// maps positions in that script back to the text. docs/programs.md has the rules.
//
// It runs in a confined helper, so it opens no file. Plain JavaScript
// seldom reaches esbuild, which costs as much as a whole run.
package source

import (
	"fmt"
	"strings"
)

// Input is a program as the caller sent it.
type Input struct {
	// Code is the program's text.
	Code string
	// Modules maps names to the texts that the program may import.
	Modules map[string]string
	// Retain makes an entry function that declares a parameter the result, uncalled.
	Retain bool
	// Session makes what the top level declares the variables of a session.
	Session bool
}

// Position is a place in the caller's text.
type Position struct {
	// Module is a key of Input.Modules, or "" for the program.
	Module string
	// Line and Column count from 1, columns in UTF-16 units. Zero means unknown.
	Line, Column int
}

// Error says why a text cannot run.
type Error struct {
	// Name is that of a JavaScript error class, such as "SyntaxError".
	Name, Message string
	Position
}

// Error returns the name, the message and, where known, the position.
func (e *Error) Error() string {
	switch {
	case e.Line == 0:
		return e.Name + ": " + e.Message
	case e.Module == "":
		return fmt.Sprintf("%s: %s (line %d, column %d)", e.Name, e.Message, e.Line, e.Column)
	default:
		return fmt.Sprintf("%s: %s (module %q, line %d, column %d)", e.Name, e.Message, e.Module, e.Line, e.Column)
	}
}

// Program is a prepared program.
type Program struct {
	script text
	lines  func() lines
}

func newProgram(script text) *Program {
	return &Program{script, lazyLines(script.code, scriptBreaks)}
}

// Locate maps a 1-based position in the script, as V8 reports it, to the
// caller's text. It reports false for code that the caller did not write.
func (p *Program) Locate(line, column int) (Position, bool) {
	offset, ok := p.lines().offset(line-1, column-1)
	if !ok {
		return Position{}, false
	}
	return p.script.locate(offset)
}

// Line returns a line of the script, counting from 1, or "" if there is none.
func (p *Program) Line(number int) string {
	start, ok := p.lines().offset(number-1, 0)
	if !ok {
		return ""
	}
	line, _, _ := strings.Cut(p.script.code[start:], "\n")
	return line
}

// Prepare builds the script for a program. Its error is always an *Error.
//
// compile asks V8 to compile a candidate without running it, and returns nil or
// the syntax error with its position in that script. After a success, the last
// script that compile accepted is the one to run. It holds no NUL, defines no
// globals, and evaluates to a function whose value, when called once, is a promise of the
// program's result. If that declares a parameter, it takes link of js/modules.js.
func Prepare(in Input, compile func(script string) *Error) (*Program, error) {
	script, err := prepare(in, compile)
	if err != nil {
		return nil, err
	}
	return newProgram(script), nil
}

// A compiler is the callback given to Prepare.
type compiler func(script string) *Error

// check compiles script and moves any error to the caller's text.
func (c compiler) check(script text) *Error {
	err := c(script.code)
	if err == nil {
		return nil
	}
	position, _ := newProgram(script).Locate(err.Line, err.Column)
	return &Error{Name: err.Name, Message: err.Message, Position: position}
}
