package typescript

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/paddock/paddock/client/internal/schema"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// Text from a schema reaches the output only through comment, key and literal.

var commentEscapes = strings.NewReplacer("*/", `*\/`, "@ts-", `\@ts-`, "\r\n", "\n", "\r", "\n", "\t", "  ")

// comment is a doc comment and its line break, or nothing if there is no text.
func comment(paragraphs ...string) string {
	var lines []string
	for _, paragraph := range paragraphs {
		for line := range strings.Lines(commentEscapes.Replace(strings.TrimSpace(paragraph))) {
			lines = append(lines, visible(strings.TrimRight(line, " \n")))
		}
	}
	switch len(lines) {
	case 0:
		return ""
	case 1:
		return "/** " + lines[0] + " */\n"
	}
	var text strings.Builder
	text.WriteString("/**\n")
	for _, line := range lines {
		text.WriteString(strings.TrimRight(" * "+line, " ") + "\n")
	}
	return text.String() + " */\n"
}

// visible escapes what would end a line, drive a terminal or reorder text.
func visible(text string) string {
	return format.Escape(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// key is a member's name. Unquoted, "new" would declare a constructor.
func key(name string) string {
	if protocol.Alias(name) == name && name != "new" {
		return name
	}
	return literal(name)
}

// literal is the type that holds only the given JSON value.
func literal(value any) string {
	var parts []string
	switch v := value.(type) {
	case json.Number:
		if beyondNumber(v) {
			return string(v) + "n"
		}
	case []any:
		for _, item := range v {
			parts = append(parts, literal(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for name, field := range v {
			parts = append(parts, key(name)+": "+literal(field)+";")
		}
		if slices.Sort(parts); parts == nil {
			return emptyObject
		}
		return "{ " + strings.Join(parts, " ") + " }"
	}
	return visible(schema.Literal(value))
}

// beyondNumber reports whether a program holds this literal as a BigInt.
func beyondNumber(number json.Number) bool {
	if number == "" || strings.ContainsAny(string(number), ".eE") {
		return false
	}
	magnitude, err := strconv.ParseUint(strings.TrimPrefix(string(number), "-"), 10, 64)
	return err != nil || magnitude > 1<<53
}

// block is an object type, on one line if it is short.
func block(members []string) string {
	if len(members) == 0 {
		return "{}"
	}
	if line := strings.Join(members, " "); !isLong(line) {
		return "{ " + strings.TrimSuffix(line, ";") + " }"
	}
	return "{\n  " + strings.ReplaceAll(strings.Join(members, "\n"), "\n", "\n  ") + "\n}"
}

// notes is what a schema says that its type cannot, with what its unnamed parts say.
func notes(n *schema.Node) string {
	lines := []string{strings.TrimSpace(n.Description), constraints(n)}
	for _, part := range slices.Concat(n.AnyOf, n.OneOf, n.AllOf) {
		lines = append(lines, notes(part))
	}
	for i, item := range n.PrefixItems {
		lines = append(lines, labelled(fmt.Sprintf("Item %d: ", i), item))
	}
	lines = append(lines, labelled("Each item: ", n.Items), labelled("Each value: ", n.Additional))
	if n.Unresolved != "" {
		lines = append(lines, "Not checked: the schema refers to "+literal(format.Clip(n.Unresolved, 200))+", which it does not hold.")
	}
	if n.Deprecated {
		lines = append(lines, "@deprecated")
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(lines, func(line string) bool { return line == "" })), "\n")
}

func labelled(label string, n *schema.Node) string {
	if n != nil {
		if text := notes(n); text != "" {
			return label + text
		}
	}
	return ""
}

func constraints(n *schema.Node) string {
	count := func(bound *int) string {
		if bound == nil {
			return ""
		}
		return strconv.Itoa(*bound)
	}
	name := n.Format
	if n.Wide() {
		name = ""
	}
	var facts []string
	for _, fact := range [...][2]string{
		{"", name}, {"", n.Encoding}, {"default ", format.Clip(string(n.Default), 200)},
		{">= ", string(n.Minimum)}, {"> ", string(n.ExclusiveMinimum)},
		{"<= ", string(n.Maximum)}, {"< ", string(n.ExclusiveMaximum)}, {"multiple of ", string(n.MultipleOf)},
		{"length >= ", count(n.MinLength)}, {"length <= ", count(n.MaxLength)}, {"matches ", n.Pattern.Text},
		{"items >= ", count(n.MinItems)}, {"items <= ", count(n.MaxItems)},
	} {
		if fact[1] != "" {
			facts = append(facts, fact[0]+fact[1])
		}
	}
	if n.UniqueItems {
		facts = append(facts, "unique items")
	}
	if facts == nil {
		return ""
	}
	return "(" + strings.Join(facts, ", ") + ")"
}
