package openapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/client/openapi/internal/spec"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// whole is a response as raw gives it, and as an error's data.
type whole struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    any               `json:"body"`
}

// maxErrorBody bounds the body of a response that is no success.
const maxErrorBody = 64 << 10

var nextLink = regexp.MustCompile(`(?i)rel="?next`)

// answer turns a success into what a program gets.
func (op *operation) answer(call *host.Call, response *http.Response, c credentials) (any, error) {
	data, err := io.ReadAll(io.LimitReader(response.Body, op.api.maxResponse+1))
	if int64(len(data)) > op.api.maxResponse {
		err = fmt.Errorf("it is over %s; ask for less", format.Size(op.api.maxResponse))
	}
	if err != nil {
		return nil, message.DeliveryError{Err: fmt.Errorf("%s %s succeeded with %s, but its body is lost: %s", op.Method, op.Path, statusOf(response), c.hideInError(err.Error()))}
	}
	path := op.api.name + "." + protocol.Alias(op.name)
	hide := func(text []byte) []byte {
		hidden := c.hideInResult(text)
		if !bytes.Equal(hidden, text) {
			call.Warn("the answer of " + path + " held a credential, which is replaced by [credential]")
		}
		return hidden
	}
	var body any
	if op.Result.Bytes { // It is so declared, and a file may be of any type.
		body = hide(data)
	} else {
		body = op.decode(response, data, hide)
	}
	if call.WantsRaw(op.name) {
		return whole{response.StatusCode, headersOf(response, hide), body}, nil
	}
	if slices.ContainsFunc(response.Header["Link"], nextLink.MatchString) {
		call.Warn(fmt.Sprintf("%s has a further page, named in its link header; `await %[1]s.raw(input)` gives {status, headers, body}", path))
	}
	return body, nil
}

// failure is the error for a status that is no success. inDoubt says that an earlier attempt got no answer.
func (op *operation) failure(response *http.Response, c credentials, inDoubt bool) error {
	// It reads past the bound, so that no credential is cut in two.
	data, _ := io.ReadAll(io.LimitReader(response.Body, 2*maxErrorBody)) // The status says enough without it.
	hide := func(text []byte) []byte { return []byte(format.Clip(c.hideInError(string(text)), maxErrorBody)) }
	body := op.decode(response, hide(data), hide)
	failure := &client.ToolError{
		Message: fmt.Sprintf("%s %s answered %s", op.Method, op.Path, statusOf(response)),
		Code:    fmt.Sprint("HTTP_", response.StatusCode), Data: whole{response.StatusCode, headersOf(response, hide), body},
	}
	if _, isBytes := body.([]byte); !isBytes && len(data) > 0 {
		failure.Message += ": " + format.Clip(strings.Join(strings.Fields(fmt.Sprintf("%s", body)), " "), 500)
	}
	if response.StatusCode/100 == 3 && response.Header.Get("Location") != "" {
		failure.Message += " (this redirect is not followed; its location is in data.headers)"
	}
	// A proxy that gave up does not know what the server did. A redirect may follow a write that was done, or a lapsed login.
	inDoubt = inDoubt || slices.Contains([]int{http.StatusFound, http.StatusSeeOther, http.StatusBadGateway, http.StatusGatewayTimeout}, response.StatusCode)
	if !op.readOnly() && (inDoubt || response.Request.Method != op.Method) {
		return fmt.Errorf("%w; %w", failure, client.ErrOutcomeUnknown)
	}
	return failure
}

// decode returns JSON text, a string, bytes or nil. hide is given the content.
func (op *operation) decode(response *http.Response, data []byte, hide func([]byte) []byte) any {
	mediaType, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	kind := spec.KindOf(mediaType)
	switch {
	case response.StatusCode == http.StatusNoContent, op.Method == http.MethodHead, len(data) == 0 && (kind == spec.JSON || mediaType == ""):
		return nil
	case mediaType != "" && (kind == spec.Bytes || kind == spec.Multipart):
		return hide(data)
	}
	text := data
	if charset, err := htmlindex.Get(parameters["charset"]); err == nil {
		text, _ = charset.NewDecoder().Bytes(data) // It replaces what it cannot read.
	}
	if !utf8.Valid(text) && (kind != spec.JSON || !json.Valid(text)) {
		return hide(data)
	}
	text = hide(bytes.TrimPrefix(bytes.ToValidUTF8(text, []byte("\uFFFD")), []byte("\uFEFF")))
	// Many servers send JSON as plain text, or with no type.
	composite := bytes.IndexAny(bytes.TrimSpace(text), "{[") == 0
	if (kind == spec.JSON || composite && (op.Result.JSON || mediaType == "")) && json.Valid(text) {
		return json.RawMessage(text)
	}
	return string(text)
}

// headersOf leaves out cookies, which are credentials.
func headersOf(response *http.Response, hide func([]byte) []byte) map[string]string {
	headers := map[string]string{}
	for name, values := range response.Header {
		if name != "Set-Cookie" {
			headers[strings.ToLower(name)] = string(hide([]byte(strings.Join(values, ", "))))
		}
	}
	return headers
}
