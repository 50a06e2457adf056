// Package report writes measurements as tables, JSON and SVG, always with the hardware and the command.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Header says where figures came from.
type Header struct {
	Hardware string `json:"hardware"`
	Command  string `json:"command"`
	Date     string `json:"date"`
	// Subjects names what was measured, with versions.
	Subjects []string `json:"subjects"`
}

// NewHeader describes this machine and a command line, without its secrets.
func NewHeader(args []string) Header {
	words := []string{"paddock-load"}
	for _, arg := range args {
		arg = regexp.MustCompile(`^(--[\w-]+=)?(\w+://)?.*@`).ReplaceAllString(arg, "${1}${2}REDACTED@")
		if words[len(words)-1] == "--credential" {
			arg = "REDACTED"
		} else if strings.HasPrefix(arg, "--credential=") {
			arg = "--credential=REDACTED"
		}
		if !regexp.MustCompile(`^[\w.,:/=@%+-]+$`).MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return Header{Hardware: hardware(), Command: strings.Join(words, " "), Date: time.Now().UTC().Format(time.RFC3339)}
}

func hardware() string {
	find := func(path, pattern string) string {
		text, _ := os.ReadFile(path) // absent outside Linux
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return ""
	}
	text := fmt.Sprintf("%d x %s", runtime.NumCPU(), cmp.Or(find("/proc/cpuinfo", `model name\s*: (.*)`), "CPU"))
	if usable := runtime.GOMAXPROCS(0); usable != runtime.NumCPU() {
		text += fmt.Sprintf(" (%d usable)", usable)
	}
	if kib, err := strconv.ParseFloat(find("/proc/meminfo", `MemTotal:\s*(\d+)`), 64); err == nil {
		text += fmt.Sprintf(", %.1f GiB", kib/(1<<20))
	}
	text += strings.TrimRight(fmt.Sprintf(", %s/%s %s", runtime.GOOS, runtime.GOARCH, find("/proc/sys/kernel/osrelease", `(.*)`)), " ")
	if load := find("/proc/loadavg", `(\S+)`); load != "" {
		text += ", load average " + load + " at the start"
	}
	return text
}

// Table is a part of a report. Its first row names the columns.
type Table struct {
	Title string
	Rows  [][]string
	Notes []string
}

// Add appends a row. A float64 is shown as [Number] does.
func (t *Table) Add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if number, ok := cell.(float64); ok {
			cell = Number(number)
		}
		row[i] = fmt.Sprint(cell)
	}
	t.Rows = append(t.Rows, row)
}

// Number shows about three significant digits, and every digit before the point.
func Number(v float64) string {
	decimals := 0
	if v != 0 {
		decimals = min(max(2-int(math.Floor(math.Log10(math.Abs(v)))), 0), 3)
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// Counts formats a tally, such as that of faults by code.
func Counts(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(name, " ", counts[name]))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// Plain replaces the characters that could drive a terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && !unicode.IsGraphic(r) {
			return utf8.RuneError
		}
		return r
	}, text)
}

// Text writes a report whose tables are aligned, and are Markdown too.
func Text(w io.Writer, h Header, tables []Table) error {
	var b strings.Builder
	fmt.Fprintf(&b, "Hardware: %s\nCommand:  %s\nDate:     %s\n", h.Hardware, h.Command, h.Date)
	for _, subject := range h.Subjects {
		fmt.Fprintf(&b, "Measured: %s\n", subject)
	}
	for _, t := range tables {
		fmt.Fprintf(&b, "\n%s\n\n", t.Title)
		widths := map[int]int{}
		for _, row := range t.Rows {
			for i, cell := range row {
				widths[i] = max(widths[i], utf8.RuneCountInString(cell))
			}
		}
		for n, row := range t.Rows {
			rule := ""
			for i, cell := range row {
				fmt.Fprintf(&b, "| %-*s ", widths[i], cell)
				rule += "|" + strings.Repeat("-", widths[i]+2)
			}
			b.WriteString("|\n")
			if n == 0 {
				b.WriteString(rule + "|\n")
			}
		}
		if len(t.Notes) > 0 {
			fmt.Fprintf(&b, "\n%s\n", strings.Join(t.Notes, "\n"))
		}
	}
	_, err := io.WriteString(w, Plain(b.String()))
	return err
}

// JSON writes a report as one object.
func JSON(w io.Writer, h Header, results any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Header
		Results any `json:"results"`
	}{h, results})
}
