package rpc

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/paddock/paddock/internal/format"
)

// The error codes of JSON-RPC. Failed is the first that it leaves to applications.
const (
	ParseError     = -32700
	InvalidRequest = -32600
	UnknownMethod  = -32601
	InvalidParams  = -32602
	Failed         = -32000
)

// Error is an error that answers a request, in either direction.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// message is any line. Peers rely on the order of the first fields, to find the id of a line that they cannot parse.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`

	// tooDeep says that only the id and the method could be read.
	tooDeep bool
}

// ErrTooDeep is a request or an answer that came, and that encoding/json cannot read.
var ErrTooDeep = errors.New("it is nested over 10,000 deep")

func decode(line []byte) (m message, err error) {
	err = json.Unmarshal(line, &m)
	// A program chooses the depth of what a tool may send back, so that must cost only its own call.
	if err != nil && strings.Contains(err.Error(), "exceeded max depth") {
		if head := regexp.MustCompile(`^(.{0,200}?),\s*"(params|result|error)"\s*:`).FindSubmatch(line); head != nil {
			m.tooDeep = true
			err = json.Unmarshal(fmt.Appendf(nil, `%s,"result":null}`, head[1]), &m)
		}
	}
	switch {
	case err != nil:
		return m, err
	case m.Version != "2.0":
		return m, errors.New(`it lacks "jsonrpc": "2.0"`)
	case m.Method == "" && (m.ID == nil || (m.Result == nil) == (m.Error == nil)):
		return m, errors.New("it has neither a method, nor an id with one of result and error")
	}
	return m, nil
}

// encode returns a line. body is the member that holds value: params, result or error.
// The encoder checks raw values and takes their line breaks out, so a program's text cannot become a message.
func encode(id json.RawMessage, method, body string, value any, bound int) ([]byte, error) {
	text, err := format.JSON(value)
	if err != nil {
		return nil, fmt.Errorf("it cannot be encoded as JSON: %w", err)
	}
	head, _ := format.JSON(message{Version: "2.0", ID: id, Method: method}) // The id has been read as JSON.
	line := fmt.Appendf(head[:len(head)-1], ",%q:%s}\n", body, text)
	if len(line) > bound {
		return nil, fmt.Errorf("it takes %s, and a line may take %s", format.Size(int64(len(line))), format.Size(int64(bound)))
	}
	return line, nil
}
