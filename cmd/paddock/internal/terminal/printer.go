package terminal

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Select Graphic Rendition codes.
const (
	plain  = ""
	bold   = "1"
	dim    = "2"
	red    = "1;31"
	yellow = "33"
)

// Is reports whether file is a terminal.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Printer writes commentary. A failed write is dropped, so that it cannot fail a job.
type Printer struct {
	out    io.Writer
	colour bool
}

// NewPrinter returns a printer that uses colour only on a terminal, and not under NO_COLOR.
func NewPrinter(file *os.File) Printer {
	return Printer{out: file, colour: Is(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (p Printer) paint(style, text string) string {
	if !p.colour || style == plain {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (p Printer) line(text string) { _, _ = io.WriteString(p.out, text+"\n") }

// Notef writes a remark.
func (p Printer) Notef(format string, args ...any) {
	p.line(p.paint(dim, Escape(fmt.Sprintf(format, args...))))
}

// Error writes a failure that has no place in a program.
func (p Printer) Error(message string) { p.line(p.paint(red, "paddock:") + " " + Escape(message)) }

// Event writes a log, or the start or end of a call.
func (p Printer) Event(event client.Event) {
	switch {
	case event.Log != nil:
		style, prefix := plain, ""
		switch event.Log.Level {
		case "warn":
			style, prefix = yellow, "warn: "
		case "error":
			style, prefix = red, "error: "
		case "debug":
			style = dim
		}
		p.line(p.paint(style, prefix+Escape(event.Log.Text)))
	case event.CallStarted != nil:
		call := event.CallStarted
		p.line(p.paint(dim, EscapeLine(fmt.Sprintf("→ %s(%s)", callName(call), format.Clip(call.Input, 120)))))
	case event.CallEnded != nil:
		call := event.CallEnded
		status := string(call.Status)
		if call.HTTPStatus != 0 {
			status = fmt.Sprint("HTTP ", call.HTTPStatus)
		}
		text, style := fmt.Sprintf("← %s %s, %v", callName(call), status, call.Duration.Round(100*time.Microsecond)), dim
		if call.Status != protocol.CallOK || call.Error != "" || call.HTTPStatus >= http.StatusBadRequest {
			style = yellow
		}
		if call.Error != "" {
			text += ": " + format.Clip(call.Error, 200)
		}
		p.line(p.paint(style, EscapeLine(text)))
	}
}

func callName(call *client.Call) string { return call.Provider + "." + call.Tool }

// Source is a text that a fault can point into.
type Source struct {
	// Name is the file, as the user gave it.
	Name string
	Text string
}

// Fault writes a failure with its source line and a caret. sources is keyed by
// module, with the program under "".
func (p Printer) Fault(fault *protocol.Fault, sources map[string]Source) {
	message := fault.Message
	if fault.Name != "" {
		message = fault.Name + ": " + message
	}
	p.line(p.paint(red, EscapeLine(string(fault.Code))+":") + " " + Escape(message))
	if fault.Line > 0 {
		source := sources[fault.Module]
		place := fmt.Sprintf("%s:%d", cmp.Or(source.Name, fault.Module, "program"), fault.Line)
		if fault.Column > 0 {
			place += fmt.Sprintf(":%d", fault.Column)
		}
		p.line(p.paint(dim, "  at "+EscapeLine(place)))
		if text, indent, ok := sourceLine(source.Text, fault.Line, fault.Column); ok {
			number := fmt.Sprintf("  %d ", fault.Line)
			p.line(p.paint(dim, number+"| ") + text)
			if fault.Column > 0 {
				p.line(p.paint(dim, strings.Repeat(" ", len(number))+"| ") + strings.Repeat(" ", indent) + p.paint(red, "^"))
			}
		}
	}
	// A lone frame would only repeat the place.
	if frames := strings.Split(strings.TrimSpace(fault.Stack), "\n"); len(frames) > 1 {
		for _, frame := range frames {
			p.line(p.paint(dim, "    "+EscapeLine(strings.TrimSpace(frame))))
		}
	}
	if fault.Operator != "" {
		p.line(p.paint(bold, "operator:") + " " + EscapeLine(fault.Operator))
	}
}
