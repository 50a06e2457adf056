package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock/paddock/internal/textfile"
)

// readInput returns the JSON that --input gives, or names with @FILE.
func readInput(flag string) (json.RawMessage, error) {
	name, hint := "--input", `text needs quotes of its own, as in '"hello"', and a file is @FILE`
	text, err := textfile.Read(strings.NewReader(flag), name)
	if path, isFile := strings.CutPrefix(flag, "@"); isFile {
		name, hint = "the input in "+path, "it must hold one JSON value, without comments"
		text, err = textfile.Load(path)
	}
	if err != nil {
		return nil, fmt.Errorf("--input: %w", err)
	}
	var value json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), &value)); ok {
		line := 1 + strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		return nil, fmt.Errorf("%s is not JSON (line %d: %w); %s", name, line, syntax, hint)
	}
	return value, nil
}
