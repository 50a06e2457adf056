// Package textfile turns the bytes of users' files and programs into text. It
// takes UTF-8, or UTF-16 with a byte order mark. Its errors never quote the text.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize is the most that any NATS server carries in one message.
const maxSize = 64 << 20

// Load reads the file at path. See [Read].
func Load(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return Read(file, path)
}

// Read reads and decodes all of r. See [Decode]. name is for errors.
func Read(r io.Reader, name string) (string, error) {
	return read(r, name, encoding.UTF8Validator)
}

// ReadUnvalidated is [Read], except that bytes which are not UTF-8 stay as they
// are. It is for a caller that skips comments and validates the rest itself.
func ReadUnvalidated(r io.Reader, name string) (string, error) {
	return read(r, name, transform.Nop)
}

func read(r io.Reader, name string, validator transform.Transformer) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxSize {
		return "", fmt.Errorf("%s is over the limit of %d MiB", name, maxSize>>20)
	}
	text, err := decode(data, validator)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

// Decode returns data as UTF-8 without a byte order mark. Line ends stay as they
// are. With an error, it returns the text that comes before the fault.
func Decode(data []byte) (string, error) {
	return decode(data, encoding.UTF8Validator)
}

func decode(data []byte, validator transform.Transformer) (string, error) {
	// The validator comes after the override, which would skip it for marked UTF-8.
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), validator), data)
	if err != nil {
		invalid := bytes.TrimPrefix(data, []byte("\uFEFF"))[len(text)]
		return string(text), fmt.Errorf("line %d is not UTF-8 (byte 0x%02X); save the text as UTF-8", lastLine(text), invalid)
	}
	// The library reports no error for damaged UTF-16, but writes U+FFFD in its
	// place. So that character is trusted only in text that was copied unchanged.
	if before, _, found := bytes.Cut(text, []byte("\uFFFD")); found && !bytes.HasSuffix(data, text) {
		return string(before), fmt.Errorf("line %d has damaged UTF-16 or the character U+FFFD; save the text as UTF-8", lastLine(before))
	}
	return string(text), nil
}

func lastLine(text []byte) int { return 1 + bytes.Count(text, []byte("\n")) }
