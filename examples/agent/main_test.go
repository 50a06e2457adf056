package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
)

// request is what the test reads of a request to the Messages API.
type request struct {
	Tools []struct {
		Name, Description string
		InputSchema       struct{ Required []string } `json:"input_schema"`
	}
	Messages []struct {
		Role    string
		Content []block
	}
}

type block struct {
	Type, Text string
	ToolUseID  string `json:"tool_use_id"`
	IsError    bool   `json:"is_error"`
	Content    []block
	Source     struct {
		MediaType string `json:"media_type"`
		Data      []byte
	}
}

// converse runs the agent against a Messages API on loopback, which gives these replies in turn.
func converse(t *testing.T, maxTurns int, replies ...string) (requests []request, printed string, err error) {
	received := make(chan request, len(replies))
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body request
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || r.URL.Path != "/v1/messages" || len(received) == len(replies) {
			http.Error(w, fmt.Sprint("an unexpected request: ", err), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, replies[len(received)])
		received <- body
	}))
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(api.URL), option.WithAPIKey("dummy"), option.WithHTTPClient(api.Client()))
	var out strings.Builder
	err = run(t.Context(), agent{api: client, model: "mock", maxTurns: maxTurns}, "Which month sold the most?", &out)
	api.Close()
	close(received)
	for body := range received {
		requests = append(requests, body)
	}
	return requests, out.String(), err
}

func reply(stopReason string, blocks ...string) string {
	return fmt.Sprintf(`{"type":"message","role":"assistant","stop_reason":%q,"content":[%s]}`, stopReason, strings.Join(blocks, ","))
}

func use(id, tool, code string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{"code":%q}}`, id, tool, code)
}

func TestAnswer(t *testing.T) {
	requests, printed, err := converse(t, 3,
		reply("tool_use", use("a", "execute", "return shop.chart([])"), use("b", "sales", "")),
		reply("tool_use", use("c", "execute", `const units = (await shop.sales()).map(sale => sale.units);
			return {most: Math.max(...units), chart: await shop.chart(units), sound: "data:audio/wav;base64,V0FW"}`)),
		reply("end_turn", `{"type":"text","text":"March."}`))
	if err != nil || printed != "March.\n" || len(requests) != 3 || len(requests[2].Messages) != 5 {
		t.Fatalf("got %q, %v, after %+v", printed, err, requests)
	}
	if tool := requests[0].Tools[0]; tool.Name != "execute" || !strings.Contains(tool.Description, "declare const shop") || fmt.Sprint(tool.InputSchema.Required) != "[code]" {
		t.Errorf("the tool is %+v", tool)
	}
	failures, success := requests[2].Messages[2].Content, requests[2].Messages[4].Content[0]
	for i, want := range []struct{ id, says string }{{"a", "give 1 to 100 numbers"}, {"b", `no tool "sales"`}} {
		if got := failures[i]; got.ToolUseID != want.id || !got.IsError || !strings.Contains(got.Content[0].Text, want.says) {
			t.Errorf("got %+v, want an error with %+v", got, want)
		}
	}
	if success.IsError || len(success.Content) != 4 || !strings.Contains(success.Content[0].Text, `{"most":210,"chart":"(attachment 1)"`) ||
		success.Content[3].Text != "Attachment 2 cannot be shown to you." {
		t.Fatalf("the result is %+v", success)
	}
	image := success.Content[2]
	if picture, err := png.Decode(bytes.NewReader(image.Source.Data)); err != nil || image.Source.MediaType != "image/png" || picture.Bounds().Dx() != 80 {
		t.Errorf("the image is %+v: %v", image, err)
	}
}

func TestStopping(t *testing.T) {
	again := reply("tool_use", use("a", "execute", "1"))
	for says, replies := range map[string][]string{
		"no answer after 2 turns":   {again, again, again},
		"stopped early: max_tokens": {again, reply("max_tokens", use("b", "execute", "2"))},
	} {
		if requests, _, err := converse(t, 2, replies...); len(requests) != 2 || !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("got %v after %d requests, want %q after 2", err, len(requests), says)
		}
	}
}
