// Package hop performs one HTTP request for a program's fetch. The client uses
// it in caller mode and the node in native mode, so both behave alike.
//
// The message comes from the guest and the response from any server: neither is
// trusted. Redirects are not followed, so that each one meets the transport anew.
package hop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// maxErrorText bounds the text of a failure, in bytes.
const maxErrorText = 1024

// Outcome is what came of a fetch.
type Outcome struct {
	// Answer is for the program: the response with its body decompressed, or an error.
	Answer message.Answer
	// Status is ok once a response has begun, even if the answer is an error, since the server has acted.
	Status     protocol.CallStatus
	HTTPStatus int
	// Panic is set if the transport panicked.
	Panic *message.Panic
}

// Do sends a fetch through transport. An answer whose size would pass bound is an error marked TooLarge.
// reserve, if set, is asked for each further stretch of memory, once a response needs more than 64 KiB.
func Do(ctx context.Context, transport http.RoundTripper, fetch message.Call, bound int, reserve func(bytes int) error) Outcome {
	var left atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { left.Store(true) }})
	head, body, err := roundTrip(ctx, transport, fetch, bound, reserve)

	outcome := Outcome{Answer: message.Answer{ID: fetch.ID, HTTP: head, Value: body}, Status: protocol.CallFailed}
	switch {
	case head != nil:
		outcome.Status, outcome.HTTPStatus = protocol.CallOK, head.Status
	case left.Load() || ctx.Err() != nil || errors.Is(err, message.ErrOutcomeUnknown):
		outcome.Status = protocol.CallUnknown
	}
	if err != nil {
		outcome.Answer = message.Answer{ID: fetch.ID, Error: describe(err, bound)}
		outcome.Panic, _ = errors.AsType[*message.Panic](err)
	}
	if outcome.Status == protocol.CallUnknown {
		outcome.Answer.Error.Code = message.CodeOutcomeUnknown
	}
	return outcome
}

// roundTrip returns the head of any response that began, even with an error.
func roundTrip(ctx context.Context, transport http.RoundTripper, fetch message.Call, bound int, reserve func(bytes int) error) (head *protocol.HTTP, body []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the HTTP transport %w", message.Recovered(cause))
		}
	}()
	request, err := newRequest(ctx, fetch)
	if err != nil {
		return nil, nil, err
	}
	response, err := transport.RoundTrip(request) //nolint:bodyclose // Closed below, as content.
	if err != nil {
		return nil, nil, err
	}
	if response == nil {
		return nil, nil, errors.New("the HTTP transport returned neither a response nor an error")
	}
	content := response.Body
	if content == nil {
		content = http.NoBody
	}
	defer content.Close()
	if response.StatusCode < 200 || response.StatusCode > 999 {
		return nil, nil, fmt.Errorf("the response has status %d, which is not a final status", response.StatusCode)
	}

	head = responseHead(response)
	headSize := message.Answer{HTTP: head}.Size()
	if headSize > bound {
		return head, nil, tooLarge("the head of the fetch response", headSize, bound)
	}
	if request.Method == http.MethodHead || response.StatusCode == http.StatusNoContent || response.StatusCode == http.StatusNotModified {
		return head, nil, nil
	}
	// A caller's own transport may return a body that does not watch the context.
	defer context.AfterFunc(ctx, func() { _ = content.Close() })()

	var codings []string
	if !response.Uncompressed {
		codings = listItems(response.Header.Values("Content-Encoding"))
	}
	limit := bound - headSize
	if len(codings) == 0 && response.ContentLength > int64(limit) {
		return head, nil, tooLarge("the fetch response", headSize+int(min(response.ContentLength, 1<<62)), bound)
	}
	body, err = readBody(content, codings, limit, reserve)
	switch {
	case errors.Is(err, errOverflow):
		return head, nil, tooLarge("the fetch response, as far as it was read and decompressed,", bound+1, bound)
	case err != nil:
		return head, nil, fmt.Errorf("reading the response body: %w", err)
	}
	return head, body, nil
}

func responseHead(response *http.Response) *protocol.HTTP {
	reason := strings.TrimSpace(strings.TrimPrefix(response.Status, strconv.Itoa(response.StatusCode)))
	head := &protocol.HTTP{Status: response.StatusCode, StatusText: bytesToText(reason)}
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		for _, value := range response.Header[name] {
			head.Headers = append(head.Headers, bytesToText(strings.ToLower(name)), bytesToText(value))
		}
	}
	return head
}

// bytesToText gives one character for each byte, which is how fetch shows a header.
func bytesToText(raw string) string {
	var text strings.Builder
	for i := range len(raw) {
		text.WriteRune(rune(raw[i]))
	}
	return text.String()
}

// listItems splits comma-separated header values into lower-case items.
func listItems(values []string) []string {
	var items []string
	for _, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, strings.ToLower(item))
			}
		}
	}
	return items
}

// sizeError is distinct from a fault that a caller's transport might return.
type sizeError struct{ message string }

func (e *sizeError) Error() string { return e.message }

func tooLarge(what string, size, bound int) error {
	return &sizeError{protocol.TooLarge(what, size, bound).Message}
}

func describe(err error, bound int) *protocol.CallError {
	if size, ok := errors.AsType[*sizeError](err); ok {
		return &protocol.CallError{Message: format.Clip(size.message, bound), TooLarge: true}
	}
	// A url.Error quotes its URL, to which the caller's transport may have added a secret.
	for {
		var located *url.Error
		if !errors.As(err, &located) || located.Err == nil {
			break
		}
		err = located.Err
	}
	text := "fetch failed: " + strings.ToValidUTF8(err.Error(), "\uFFFD")
	return &protocol.CallError{Message: format.Clip(text, min(bound/2, maxErrorText))}
}
