package guest

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
)

// Rehearse runs a small program of our own, which leaves nothing behind. The
// real one then finds the common paths compiled, and their pages mapped.
func (r *Runtime) Rehearse() error {
	code, err := files.ReadFile("js/rehearsal.js")
	if err != nil {
		return err
	}
	const limit = 1 << 10
	stage := new(standIn)
	stage.pass(&pipe.Frame{Job: &pipe.Job{
		Program: &protocol.Program{Code: string(code), Providers: []protocol.Provider{{Name: "__rehearsal", Tools: []string{"echo"}}}},
		Bounds:  pipe.Bounds{Message: limit, Response: limit, Calls: limit},
	}})
	first, err := stage.Read(time.Time{})
	if err != nil {
		return err
	}
	if err := r.Do(first.Job, stage); err != nil {
		return err
	}
	if fault := r.job.result.Fault; fault != nil {
		return fmt.Errorf("the runtime cannot run a simple program: %w", fault)
	}
	return nil
}

// standIn plays the node, and echoes every call.
type standIn struct{ toGuest bytes.Buffer }

func (s *standIn) pass(frame *pipe.Frame) { s.toGuest.Write(pipe.Append(nil, frame)) }

func (s *standIn) Write(frame *pipe.Frame) error {
	var answers []message.Message
	for _, m := range frame.Messages {
		if call, ok := m.(message.Call); ok {
			answers = append(answers, message.Answer{ID: call.ID, Value: call.Value})
		}
	}
	if len(answers) > 0 {
		s.pass(&pipe.Frame{Messages: answers})
	}
	pipe.Append(nil, frame) // encoding is among the paths to warm
	return nil
}

func (s *standIn) Read(time.Time) (*pipe.Frame, error) {
	if s.toGuest.Len() == 0 {
		return nil, errors.New("the rehearsal waits for nothing")
	}
	return pipe.Read(&s.toGuest, s.toGuest.Len())
}
