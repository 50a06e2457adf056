// Package lines reads and writes the lines of JSON-RPC streams: MCP's, and an SDK's pipe.
package lines

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
)

// Max bounds one message of MCP. It is far above what a program is given by default,
// so that an oversized result fails its call and not the session.
const Max = 256 << 20

// ErrTooLong is the error for a message beyond [Max].
var ErrTooLong = fmt.Errorf("it sent a message of over %d MiB", Max>>20)

// Read returns the next line of up to [Max] bytes, without its ending or a byte order mark.
func Read(r *bufio.Reader) ([]byte, error) {
	line, err := ReadRaw(r, Max, ErrTooLong)
	return bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\uFEFF")), err
}

// ReadRaw returns the next line as it came, in a slice of its own, or tooLong once that passes bound.
// Unlike a bufio.Scanner, it does not search a long line again after every read.
func ReadRaw(r *bufio.Reader, bound int, tooLong error) ([]byte, error) {
	var line []byte
	for {
		part, err := r.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case len(line) > bound:
			return nil, tooLong
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil, errors.Is(err, io.EOF) && len(line) > 0:
			return line, nil
		default:
			return nil, err
		}
	}
}

// Writer writes whole lines, for any number of goroutines.
type Writer struct {
	out io.Writer
	// turn is held while one line is written.
	turn chan struct{}
}

// NewWriter returns a Writer to out.
func NewWriter(out io.Writer) *Writer { return &Writer{out, make(chan struct{}, 1)} }

// Write writes a line. A peer that is not reading must not hold up a cancelled call, and a line
// once begun must be finished, so the line may still be written after ctx has ended.
func (w *Writer) Write(ctx context.Context, line []byte) error {
	select {
	case w.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	written := make(chan error, 1)
	go func() {
		_, err := w.out.Write(append(line, '\n'))
		<-w.turn
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
