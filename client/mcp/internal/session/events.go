package session

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/lines"
)

// cursor is where a stream of server-sent events can be resumed, and how soon.
type cursor struct {
	lastID string
	retry  time.Duration
}

// readEvents gives each event that has data to take, until the stream ends. The name of a message is empty.
func (c *cursor) readEvents(stream io.Reader, take func(name string, data []byte)) error {
	var name string
	var data []byte
	id := c.lastID
	for in := bufio.NewReader(stream); len(data) <= lines.Max; {
		line, err := lines.Read(in)
		// Some servers end their last event with the stream, and not with a blank line.
		if err != nil && err != io.EOF { //nolint:errorlint // A reader returns io.EOF itself.
			return err
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			if name = string(value); name == "message" {
				name = ""
			}
		case "data":
			data = append(append(data, value...), '\n')
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				c.retry = min(time.Duration(ms)*time.Millisecond, maxDelay)
			}
		}
		if len(line) > 0 {
			continue
		}
		if data = bytes.TrimSpace(data); len(data) > 0 {
			take(name, data)
		}
		if name, data, c.lastID = "", nil, id; err != nil {
			return nil
		}
	}
	return lines.ErrTooLong
}
