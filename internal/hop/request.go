package hop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/paddock/paddock/internal/message"
)

// transportHeaders frame or route a request. As on the web, a program's own are
// dropped: a Host of its choosing would get past a policy on names.
var transportHeaders = []string{
	"connection", "content-length", "expect", "host", "http2-settings", "keep-alive",
	"proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
}

func newRequest(ctx context.Context, fetch message.Call) (*http.Request, error) {
	head := fetch.HTTP
	if head == nil {
		return nil, errors.New("the request has no method or URL")
	}
	if !isToken(head.Method) || slices.Contains([]string{"CONNECT", "TRACE", "TRACK"}, strings.ToUpper(head.Method)) {
		return nil, fmt.Errorf("%.40q is not a method that fetch can send", head.Method)
	}
	request, err := http.NewRequestWithContext(ctx, head.Method, normalizeURL(head.URL), bytes.NewReader(fetch.Value))
	if err != nil {
		// The parser's reason can quote part of a password.
		return nil, errors.New("the URL is not valid")
	}
	if err := checkURL(request.URL); err != nil {
		return nil, err
	}
	if request.Header, err = newHeader(head.Headers); err != nil {
		return nil, err
	}
	return request, nil
}

func checkURL(target *url.URL) error {
	switch {
	case target.Scheme != "http" && target.Scheme != "https":
		return errors.New("the URL must start with http:// or https://")
	case target.Hostname() == "":
		return errors.New("the URL has no host")
	case target.User != nil:
		return errors.New("the URL holds credentials; send an Authorization header instead")
	}
	return nil
}

// strayInPath matches a valid escape, or else one character that the URL standard
// leaves in a path and net/url does not.
var strayInPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("%[0-9a-fA-F]{2}|[%\"<>\\\\^`{|} ]")
})

// normalizeURL drops the fragment and escapes stray characters. Left to itself,
// net/url refuses a lone "%", and on meeting a "|" turns every "%2F" into "/".
func normalizeURL(raw string) string {
	raw, _, _ = strings.Cut(raw, "#")
	location, query, hasQuery := strings.Cut(raw, "?")
	location = strayInPath().ReplaceAllStringFunc(location, func(match string) string {
		if len(match) > 1 {
			return match
		}
		return fmt.Sprintf("%%%02X", match[0])
	})
	if !hasQuery {
		return location
	}
	return location + "?" + strings.ReplaceAll(query, " ", "%20")
}

func newHeader(pairs []string) (http.Header, error) {
	if len(pairs)%2 != 0 {
		return nil, errors.New("a header has no value")
	}
	header := http.Header{}
	for pair := range slices.Chunk(pairs, 2) {
		name := pair[0]
		if !isToken(name) {
			return nil, fmt.Errorf("%.40q is not a valid header name", name)
		}
		value, ok := headerBytes(pair[1])
		if !ok {
			return nil, fmt.Errorf("the value of header %.40q holds a control character or one beyond U+00FF; percent-encode it", name)
		}
		if !slices.Contains(transportHeaders, strings.ToLower(name)) {
			header.Add(name, value)
		}
	}
	if _, set := header["Accept"]; !set {
		header.Set("Accept", "*/*")
	}
	// Naming codings also stops net/http from decompressing, so that happens in one place.
	header.Set("Accept-Encoding", acceptEncoding(header))
	return header, nil
}

// acceptEncoding offers only what readBody can undo, whatever the program asked for.
func acceptEncoding(header http.Header) string {
	asked, set := header["Accept-Encoding"]
	if !set && header.Get("Range") == "" {
		// zstd costs more memory, so it is offered only on request.
		return "gzip, deflate"
	}
	offered := slices.DeleteFunc(listItems(asked), func(item string) bool {
		coding, _, _ := strings.Cut(item, ";")
		return decoderFor(strings.TrimSpace(coding)) == nil
	})
	if len(offered) == 0 {
		return "identity"
	}
	return strings.Join(offered, ", ")
}

// headerBytes undoes bytesToText, and reports whether the value may be sent.
func headerBytes(text string) (string, bool) {
	raw := make([]byte, 0, len(text))
	for _, r := range text {
		if r > 0xFF || r == 0x7F || r < ' ' && r != '\t' {
			return "", false
		}
		raw = append(raw, byte(r))
	}
	return string(raw), true
}

func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r >= 0x7F || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// IsSafe reports whether HTTP defines a method as one that changes nothing.
func IsSafe(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}
