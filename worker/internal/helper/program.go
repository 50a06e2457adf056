package helper

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/source"
)

// program is a request's program, prepared.
type program struct {
	request protocol.Program
	// source is nil if the text cannot run.
	source *source.Program
	// script is the last that V8 accepted.
	script string
}

// refusals are V8's syntax errors for the scripts that preparing tried, by their place in the
// order of trying. With them, any helper can prepare the program again without V8.
type refusals map[int]*source.Error

// build prepares an encoded [protocol.Program]. compile is given each script with its place.
func (l *lease) build(encoded []byte, compile func(int, string) *source.Error) error {
	p := new(program)
	if err := protocol.Decode(encoded, &p.request); err != nil {
		return err
	}
	l.program = p
	tried := 0
	var err error
	p.source, err = source.Prepare(source.Input{Code: p.request.Code, Modules: p.request.Modules, Retain: p.request.Retain, Session: p.request.Session}, func(script string) *source.Error {
		tried++
		p.script = script
		return compile(tried, script)
	})
	return err
}

// prepare is behind js/program.js. Without ask, it assumes that V8 accepts every script, as
// it does for plain JavaScript, and the child checks only the last.
//
// It gives the script, or else nil and a fault. Then come the refusals, whether to retain
// handles, the outbound mode, and the name and the tools of each provider.
func (l *lease) prepare(encoded []byte, ask bool) (any, error) {
	refused := refusals{}
	err := l.build(encoded, func(place int, script string) *source.Error {
		if !ask {
			return nil
		}
		refusal := l.askToCompile(script)
		if refusal != nil {
			refused[place] = refusal
		}
		return refusal
	})
	if e, ok := errors.AsType[*source.Error](err); ok {
		return []any{nil, e.Name, e.Message, e.Module, e.Line, e.Column}, nil
	} else if err != nil {
		return nil, err
	}
	var record []byte
	if len(refused) > 0 {
		record, _ = json.Marshal(refused) // strings and numbers always encode
	}
	request := l.program.request
	reply := []any{l.program.script, pipe.Text(record), request.Retain, string(cmp.Or(request.Outbound, protocol.OutboundDisabled))}
	for _, provider := range request.Providers {
		reply = append(reply, provider.Name, listTools(provider))
	}
	return reply, nil
}

// askToCompile interrupts the child's request with one of its own.
func (l *lease) askToCompile(script string) *source.Error {
	err := l.write(nil, "compile", script)
	var answer pipe.Record
	if err == nil {
		answer, err = pipe.ReadRecord(l.child, math.MaxInt32)
	}
	switch {
	case err != nil:
		return &source.Error{Name: "Error", Message: err.Error()} // the reply then fails too, which ends the lease
	case answer.String(0) == "":
		return nil
	}
	return &source.Error{Name: answer.String(0), Message: answer.String(1), Position: source.Position{Line: answer.Int(2), Column: answer.Int(3)}}
}

// recall prepares a program again, for a child that had it prepared in an earlier lease. With none, it forgets the one that it has.
func (l *lease) recall(encoded []byte, record string) error {
	if l.program = nil; len(encoded) == 0 {
		return nil
	}
	var refused refusals
	if record != "" {
		if err := json.Unmarshal([]byte(record), &refused); err != nil {
			return err
		}
	}
	return l.build(encoded, func(place int, _ string) *source.Error { return refused[place] })
}

// locate maps a position in the script to the caller's text. It may be called on nil.
func (p *program) locate(line, column int) (source.Position, bool) {
	if p == nil || p.source == nil || line == 0 {
		return source.Position{}, false
	}
	return p.source.Locate(line, column)
}

// frame formats one line of a stack trace, or returns "" if the position is in none of the caller's text.
// earlier is the program's number in its session, unless it is the one that runs.
func (p *program) frame(line, column int, function string, earlier int) string {
	at, ok := p.locate(line, column)
	if earlier > 0 {
		at.Module = cmp.Or(at.Module, fmt.Sprintf("program #%d", earlier))
	}
	place := placeOf(at)
	switch {
	case earlier > 0 && p == nil:
		place = at.Module // the child no longer has its text
	case !ok:
		return ""
	}
	if function == "" || strings.HasPrefix(function, "__") {
		return "at " + place
	}
	return "at " + format.Clip(function, 80) + " (" + place + ")"
}

func placeOf(at source.Position) string {
	return fmt.Sprintf("%s:%d:%d", cmp.Or(at.Module, "program"), at.Line, at.Column)
}
