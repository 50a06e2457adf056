package main

import (
	"bufio"
	"encoding/json"
	"io"
	"time"
)

// peekAtHost reads ahead to learn whether the host on stdio may offer elicitation, and returns all of its input.
// A server that is promised elicitation may insist on it, so it is promised only what the host has.
func peekAtHost(stdin io.Reader) (_ io.Reader, elicits bool) {
	all, feed := io.Pipe()
	first := make(chan []byte, 1)
	go func() {
		in := bufio.NewReaderSize(stdin, 64<<10)
		line, _ := in.ReadSlice('\n') // If it has failed, so does the copy.
		line = append([]byte(nil), line...)
		first <- line
		_, _ = feed.Write(line)
		_, err := io.Copy(feed, in)
		feed.CloseWithError(err)
	}()
	var hello struct {
		Method string
		Params struct {
			Capabilities struct{ Elicitation *struct{} }
		}
	}
	select {
	case line := <-first:
		_ = json.Unmarshal(line, &hello) // The gateway answers what is no message.
	case <-time.After(500 * time.Millisecond): // A host speaks as soon as it has started us.
	}
	return all, hello.Method != "initialize" || hello.Params.Capabilities.Elicitation != nil
}
