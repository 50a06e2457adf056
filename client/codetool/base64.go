package codetool

import (
	"bytes"
	"encoding/base64"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"
)

// The shorter a run of base64 is, the more it takes to call it a file, because a model needs to read ids, keys and cursors.
const (
	// From minWhole characters, it needs the start and the end of a known format: the start alone is a program's preview.
	minWhole = 16
	// From minSigned, the start of a known format is enough.
	minSigned = 1 << 10
	// From minOpaque, any bytes are a file.
	minOpaque = 4 << 10

	maxMIMEType = 127
	unknownType = "application/octet-stream"
)

// endings has what marks the end of each format that is often small.
var endings = map[string]string{"image/png": "IEND", "image/jpeg": "\xff\xd9", "image/gif": "\x00;", "application/pdf": "%%EOF"}

var fromURLAlphabet = strings.NewReplacer("-", "+", "_", "/")

// replaceFiles replaces each file in text, be it a data: URL or bare base64, with what mention makes of it.
func replaceFiles(text string, mention func(Attachment) string) string {
	// Paths and ids have - and _ too, so the alphabet for URLs counts only where it makes up the whole text.
	if len(text) >= minSigned && !strings.ContainsAny(text, " +/") {
		if file := recognize(fromURLAlphabet.Replace(text)); len(file.Data) > 0 {
			return mention(file)
		}
	}
	var replaced strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		start, end := i, endOfBase64(text, i)
		if start == end {
			continue
		}
		i = end - 1
		var file Attachment
		if header, mimeType := dataURLHeader(text[copied:start]); header > 0 {
			file, start = Attachment{MIMEType: mimeType, Data: decodeBase64(text[start:end])}, start-header
		} else {
			file = recognize(text[start:end])
		}
		if len(file.Data) > 0 {
			replaced.WriteString(text[copied:start])
			replaced.WriteString(mention(file))
			copied = end
		}
	}
	if copied == 0 {
		return text
	}
	return replaced.String() + text[copied:]
}

// endOfBase64 returns the end of the run of base64 that starts at text[i]. It may be wrapped as in mail or PEM.
func endOfBase64(text string, i int) int {
	start := i
	for line := i; i < len(text); i++ {
		switch c, width := text[i], i-line; {
		case isBase64(c):
		case c == '=' && i > start:
			return len(text) - len(strings.TrimLeft(text[i:], "="))
		case (c == '\r' || c == '\n') && (width == 60 || width == 64 || width == 76):
			if strings.HasPrefix(text[i:], "\r\n") {
				i++
			}
			line = i + 1
		default:
			return i
		}
	}
	return i
}

func isBase64(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '+' || c == '/'
}

// dataURLHeader finds "data:TYPE;base64," at the end of text, and returns its length, or zero.
func dataURLHeader(text string) (length int, mimeType string) {
	rest, found := strings.CutSuffix(text, ";base64,")
	if !found {
		return 0, ""
	}
	rest = rest[max(0, len(rest)-2*maxMIMEType):]
	start := strings.LastIndex(rest, "data:")
	if start < 0 {
		return 0, ""
	}
	declared := rest[start+len("data:"):]
	if mimeType = plainType(declared); declared == "" {
		mimeType = unknownType
	} else if mimeType == "" {
		return 0, ""
	}
	return len("data:" + declared + ";base64,"), mimeType
}

// plainType returns a MIME type without its parameters, or "" if it is none.
func plainType(declared string) string {
	declared, _, _ = strings.Cut(declared, ";")
	mimeType, _, err := mime.ParseMediaType(declared)
	if err != nil || len(mimeType) > maxMIMEType || !strings.Contains(mimeType, "/") {
		return ""
	}
	return mimeType
}

// decodeBase64 returns nil for text that is not base64. Padding is optional.
func decodeBase64(text string) []byte {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil {
		return nil
	}
	return data
}

// recognize returns the file that a run of base64 holds. It has no data if the run is better shown as it is.
func recognize(run string) Attachment {
	if len(run) < minWhole {
		return Attachment{}
	}
	data := decodeBase64(run)
	if data == nil && len(run) >= minSigned {
		data = decodeBase64(run[:len(run)-1]) // the console cuts text anywhere
	}
	mimeType, _, _ := strings.Cut(http.DetectContentType(data), ";")
	isText := strings.HasPrefix(mimeType, "text/")
	var isFile bool
	switch {
	case isText && utf8.Valid(data):
		isFile = len(run) >= minOpaque
	case isText || mimeType == unknownType:
		// Hex, digits and one repeated letter are valid base64 too.
		mimeType, isFile = unknownType, len(run) >= minOpaque && strings.ContainsAny(run, "+/") && run != strings.ToLower(run) && run != strings.ToUpper(run)
	default:
		isFile = len(run) >= minSigned || endings[mimeType] != "" && bytes.Contains(data, []byte(endings[mimeType]))
	}
	if !isFile {
		return Attachment{}
	}
	return Attachment{MIMEType: mimeType, Data: data}
}
