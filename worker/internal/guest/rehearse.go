package guest

import (
	"bufio"
	"bytes"
	"fmt"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/pipe"
)

const (
	rehearsalFile = "rehearsal.js"
	// rehearsals are enough for V8 to give the common functions their feedback.
	rehearsals = 12
)

// rehearse runs a small program of our own, which leaves nothing behind. Real ones then find
// the common paths compiled. Its result also proves the engine's hand-written declarations.
func rehearse(g *engine.Guest, script string) error {
	const limit = 1 << 10
	fromNode := pipe.AppendJob(nil, &pipe.Job{Program: new(protocol.Program), Bounds: pipe.Bounds{Message: limit, Response: limit, Console: limit, Calls: limit}})
	for i, value := range []string{`{"id":1,"tags":["é"]}`, `{"id":2,"tags":[]}`, "39"} {
		fromNode = pipe.AppendAnswer(fromNode, message.Answer{ID: i + 1, Value: []byte(value)})
	}
	// This stands for a helper's reply to "prepare".
	g.SetRehearsal(bytes.Join(fromNode, nil), pipe.Append(nil, nil, script, "", false, "disabled", "__rehearsal", `["echo","echo"]`))
	for range rehearsals {
		frame, err := pipe.Read(bufio.NewReader(bytes.NewReader(g.Rehearse())), limit)
		if err != nil {
			return fmt.Errorf("the runtime cannot run a simple program: %w", err)
		}
		var result message.Result
		for _, m := range frame.Messages {
			result, _ = m.(message.Result)
		}
		if !frame.Done || string(result.Value) != `{"total":42,"tag":"é"}` {
			return fmt.Errorf("the runtime cannot run a simple program: it gave %s, %w", result.Value, result.Fault)
		}
	}
	g.CollectGarbage()
	return nil
}
