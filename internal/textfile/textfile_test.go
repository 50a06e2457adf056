package textfile

import (
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	for data, want := range map[string]string{
		"":                           "",
		"\uFEFFa\r\né":               "a\r\né",
		"\uFEFF\uFFFD":               "\uFFFD",
		"\xff\xfe":                   "",
		"return 'a\x00b'":            "return 'a\x00b'",
		"\xff\xfea\x00=\xd8\x00\xde": "a😀",
		"\xfe\xff\x00a\x00\xe9":      "aé",
	} {
		if got, err := Read(strings.NewReader(data), "f"); got != want || err != nil {
			t.Errorf("%q = %q, %v; want %q", data, got, err, want)
		}
	}
	for data, says := range map[string]string{
		"a\ncaf\xe9":                    "line 2",
		"\uFEFFa\ncaf\xe9":              "line 2 is not UTF-8 (byte 0xE9)",
		"\uFFFD\n\xf0\x9f":              "line 2 is not UTF-8 (byte 0xF0)",
		"\x00\x00\xfe\xff\x00\x00\x00a": "not UTF-8",
		"\xfe\xff\x00\n\xde\x00":        "line 2 has damaged",
		"\xff\xfea\x00b":                "damaged",
		"\xff\xfe=\xd8a\x00":            "damaged",
	} {
		if _, err := Read(strings.NewReader(data), "f"); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: error = %v, want %q", data, err, says)
		}
	}
}

// The library works through a buffer of a few KiB, whose end may fall inside a character.
func TestDecodeLongText(t *testing.T) {
	for shift := range 4 {
		want := strings.Repeat("a", shift) + strings.Repeat("😀", 5000)
		wide := "\xff\xfe" + strings.Repeat("a\x00", shift) + strings.Repeat("=\xd8\x00\xde", 5000)
		for _, data := range []string{want, "\uFEFF" + want, wide} {
			if got, err := Decode([]byte(data)); got != want || err != nil {
				t.Errorf("%.8q: got %d bytes, %v; want %d", data, len(got), err, len(want))
			}
			if got, err := Decode([]byte(data + "\xe9")); got != want || err == nil {
				t.Errorf("%.8q with a stray byte: got %d bytes, %v; want %d and an error", data, len(got), err, len(want))
			}
		}
	}
}
