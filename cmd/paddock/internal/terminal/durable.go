package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/format"
)

const (
	// clipped bounds a text of a call that does not wait. --json has it whole.
	clipped = 200
	// maxIndented keeps a deeply nested input from growing by its indentation.
	maxIndented = 2 << 10
)

// Time formats a moment for a person, in the local zone.
func Time(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

// Run writes all that a person needs in order to decide a run's calls, and then the commands in next. Only its
// own headings start a line, so a program's text cannot pass for one.
func (p Printer) Run(run *durable.Detail, next []string) {
	p.line(EscapeLine(fmt.Sprintf("Run %s: %s", run.ID, run.State)))
	p.indented(fmt.Sprintf("started %s, last changed %s", Time(run.Created), Time(run.Updated)))
	if len(run.Ask) > 0 {
		p.indented("asks about " + strings.Join(run.Ask, ", "))
	}
	p.source("Program", run.Code)
	for _, name := range slices.Sorted(maps.Keys(run.Modules)) {
		p.source("Module "+name, run.Modules[name])
	}
	waits := func(c durable.Call) bool { return c.Reason != "" }
	if past := slices.DeleteFunc(slices.Clone(run.History), waits); len(past) > 0 {
		p.heading("Calls")
		for _, call := range past {
			p.pastCall(call)
		}
	}
	if len(run.Logs) > 0 {
		p.heading("Console")
		for _, log := range run.Logs {
			p.indented(log.Level + ": " + log.Text)
		}
	}
	if run.Value != nil {
		p.heading("Result")
		p.value(run.Value)
	}
	if run.Fault != nil {
		p.heading("Fault")
		p.indented(run.Fault.Error())
	}
	for _, call := range run.History {
		switch call.Reason {
		case durable.Approval:
			p.heading(fmt.Sprintf("Call %d waits for approval: %s.%s", call.Number, call.Provider, call.Tool))
			p.value(call.Input)
		case durable.Unknown:
			p.heading(fmt.Sprintf("Call %d may or may not have taken effect (unknown): %s.%s", call.Number, call.Provider, call.Tool))
			p.value(call.Input)
		}
	}
	if len(next) > 0 {
		p.heading("Next")
		for _, line := range next {
			p.indented(line)
		}
	}
}

// Decided writes calls that have just been decided.
func (p Printer) Decided(calls []durable.Call) {
	for _, call := range calls {
		p.line(reveal(fmt.Sprintf("call %d, %s: %s", call.Number, invocation(call), decision(call.Decisions[len(call.Decisions)-1]))))
	}
}

// Question asks whether a call may run, and leaves the cursor after it. It is one write, so that no event lands inside it.
func (p Printer) Question(call client.ToolCall) {
	var text bytes.Buffer
	draft, name := Printer{out: &text, colour: p.colour}, call.Provider+"."+call.Tool.Name
	draft.heading("The program wants to call " + name)
	draft.value(call.Input)
	_, _ = io.WriteString(p.out, text.String()+"Allow "+reveal(name)+"? [y/N] ")
}

func (p Printer) heading(text string) { p.line("\n" + p.paint(bold, reveal(text))) }

func (p Printer) indented(text string) { p.line("  " + reveal(text)) }

func (p Printer) source(title, text string) {
	p.heading(title)
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
	for i, line := range lines {
		p.line(p.paint(dim, fmt.Sprintf("  %*d | ", len(fmt.Sprint(len(lines))), i+1)) + reveal(strings.ReplaceAll(line, "\t", "    ")))
	}
}

// value writes JSON whole.
func (p Printer) value(text json.RawMessage) {
	var spread bytes.Buffer
	switch {
	case len(text) == 0:
		text = []byte("(no input)")
	case len(text) <= maxIndented && json.Indent(&spread, text, "", "  ") == nil:
		text = spread.Bytes()
	}
	for line := range strings.SplitSeq(string(text), "\n") {
		p.indented(line)
	}
}

func (p Printer) pastCall(call durable.Call) {
	outcome := string(call.Status)
	switch {
	case call.Error != "":
		outcome += ": " + format.Clip(call.Error, clipped)
	case call.Value != nil:
		outcome += ": " + format.Clip(string(call.Value), clipped)
	}
	p.indented(fmt.Sprintf("%d. %s → %s", call.Number, invocation(call), outcome))
	for _, d := range call.Decisions {
		p.indented("   " + decision(d))
	}
}

func invocation(call durable.Call) string {
	return fmt.Sprintf("%s.%s(%s)", call.Provider, format.Clip(call.Tool, clipped), format.Clip(string(call.Input), clipped))
}

func decision(d durable.Decision) string {
	past := map[durable.Verdict]string{
		durable.Approve: "approved", durable.Deny: "denied", durable.Succeed: "given its value", durable.Fail: "failed", durable.Again: "ordered again",
	}
	text := fmt.Sprintf("%s by %s at %s", past[d.Verdict], d.By, Time(d.Time))
	if d.Reason != "" {
		text += ": " + d.Reason
	}
	return text
}
