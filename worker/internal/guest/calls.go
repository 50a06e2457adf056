package guest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/guest/native"
	"github.com/paddock/paddock/worker/internal/pipe"
)

func (j *job) callTool(provider, tool, input string) (any, error) {
	return j.request(message.Call{Provider: provider, Tool: tool, Value: unmarkNumbers(input, j.mark)})
}

func (j *job) fetch(head string, body []byte) (any, error) {
	m := message.Call{HTTP: new(protocol.HTTP), Value: body}
	if err := json.Unmarshal([]byte(head), m.HTTP); err != nil || j.outbound == protocol.OutboundDisabled {
		return nil, &native.Error{Name: "TypeError", Message: "the request cannot be sent"}
	}
	return j.request(m)
}

// request queues a call or fetch. It returns the id, or a string saying why it is too large.
func (j *job) request(m message.Call) (any, error) {
	if j.callsMade++; j.callsMade > j.bounds.Calls {
		fault := protocol.CallLimit.Faultf("the program made more than %d tool calls and fetches; "+
			"ask for more in each call, or raise --max-calls", j.bounds.Calls)
		// The program may catch this and loop, so the node hears at once, and will stop it.
		j.fail(fault)
		j.announceResult()
		return nil, &native.Error{Name: "RangeError", Message: fault.Message}
	}
	if size := m.Size(); size > j.bounds.Message {
		what := "the request"
		if m.HTTP == nil {
			what = fmt.Sprintf("the input of %s.%s", m.Provider, format.Clip(m.Tool, 80))
		}
		j.post(m.Record(protocol.CallRefused))
		return protocol.TooLarge(what, size, j.bounds.Message).Message, nil
	}
	if m.HTTP != nil {
		m.Value = bytes.Clone(m.Value) // it is the guest's memory
	}
	j.lastCall++
	m.ID = j.lastCall
	j.queueCall(m)
	return m.ID, nil
}

func (j *job) abort(id int) {
	if _, open := j.open[id]; !open {
		return
	}
	if i := slices.IndexFunc(j.held, func(m message.Call) bool { return m.ID == id }); i >= 0 {
		j.post(j.held[i].Record(protocol.CallNotStarted))
		j.held = slices.Delete(j.held, i, i+1)
		delete(j.open, id)
		return
	}
	j.post(message.Abort{ID: id})
}

// deliver settles a call's promise and runs the code that awaits it.
func (j *job) deliver(answer message.Answer) error {
	call, ok := j.closeCall(answer.ID)
	if !ok {
		return nil // from an earlier invocation
	}
	j.lastCallAtWake = j.lastCall
	if e := answer.Error; e != nil {
		data, _ := markBigIntegers(e.Data, j.mark)
		return j.js.rejectCall.Call(answer.ID, call.isTool, e.Message, e.Code, data, e.TooLarge)
	}
	j.body = answer.Value
	defer func() { j.body = nil }()
	switch {
	case !call.isTool:
		h := cmp.Or(answer.HTTP, &protocol.HTTP{})
		head, err := json.Marshal(map[string]any{"status": h.Status, "statusText": h.StatusText, "headers": append([]string{}, h.Headers...)})
		if err != nil {
			return err
		}
		return j.js.resolveCall.Call(answer.ID, "response", string(head))
	case answer.Binary:
		return j.js.resolveCall.Call(answer.ID, "bytes")
	}
	text, marked := markBigIntegers(answer.Value, j.mark)
	if marked {
		return j.js.resolveCall.Call(answer.ID, "marked", text)
	}
	return j.js.resolveCall.Call(answer.ID, "json", cmp.Or(text, "null"))
}

// log sends a console line at once, so that a run that is killed keeps it. It
// reports whether any budget remains.
func (j *job) log(level, text string) bool {
	remaining := j.bounds.Console - j.logged
	if remaining < 0 {
		return false
	}
	line := func(level, text string) { j.post(message.Log{Level: level, Text: text}) }
	if limit := j.bounds.Message - len(level); len(text) > limit {
		const note = " (truncated)"
		text = format.Clip(text, limit-len(note)) + note
	}
	if j.logged += pipe.LogCost(text); j.logged <= j.bounds.Console {
		line(level, text)
	} else {
		if cut := format.Clip(text, remaining); cut != "" && pipe.LogCost(cut) <= remaining {
			line(level, cut)
		}
		line("warn", fmt.Sprintf("[console output truncated at %s; log less, or raise --max-console]", format.Size(int64(j.bounds.Console))))
	}
	j.writePosted(pipe.Frame{})
	return j.logged <= j.bounds.Console
}
