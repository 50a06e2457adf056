package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"slices"

	"github.com/anthropics/anthropic-sdk-go"

	"github.com/paddock/paddock/client/codetool"
)

// maxImage bounds an image's base64, since the API refuses a request with a large one.
const maxImage = 5 << 20

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

type agent struct {
	api      anthropic.Client
	model    string
	maxTurns int
	tools    []codetool.Tool
}

// answer asks the model, and makes its calls, until it stops calling. It prints what the model says.
func (a agent) answer(ctx context.Context, question string, out io.Writer) error {
	request := anthropic.MessageNewParams{
		Model:     a.model,
		MaxTokens: 8192,
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(question))},
	}
	for _, tool := range a.tools {
		declared := anthropic.ToolParam{Name: tool.Name, Description: anthropic.String(tool.Description)}
		if err := json.Unmarshal(tool.InputSchema, &declared.InputSchema); err != nil {
			return err
		}
		request.Tools = append(request.Tools, anthropic.ToolUnionParam{OfTool: &declared})
	}
	for range a.maxTurns {
		reply, err := a.api.Messages.New(ctx, request)
		if err != nil {
			return err
		}
		// A reply that was cut short may hold half a program, so nothing in it runs.
		if reply.StopReason != anthropic.StopReasonToolUse && reply.StopReason != anthropic.StopReasonEndTurn {
			return fmt.Errorf("the model stopped early: %s", reply.StopReason)
		}
		var results []anthropic.ContentBlockParamUnion
		for _, block := range reply.Content {
			switch block := block.AsAny().(type) {
			case anthropic.TextBlock:
				fmt.Fprintln(out, block.Text)
			case anthropic.ToolUseBlock:
				results = append(results, toolResult(block.ID, a.call(ctx, block)))
			}
		}
		if len(results) == 0 {
			return nil
		}
		request.Messages = append(request.Messages, reply.ToParam(), anthropic.NewUserMessage(results...))
	}
	return fmt.Errorf("the model had no answer after %d turns", a.maxTurns)
}

func (a agent) call(ctx context.Context, use anthropic.ToolUseBlock) codetool.Outcome {
	i := slices.IndexFunc(a.tools, func(tool codetool.Tool) bool { return tool.Name == use.Name })
	if i < 0 {
		err := fmt.Errorf("there is no tool %q; a provider's tools are called from a program", use.Name)
		return codetool.Outcome{Text: err.Error(), Err: err}
	}
	outcome := a.tools[i].Call(ctx, use.Input)
	if outcome.Operator != "" {
		log.Printf("a program failed, and an operator could help: %s", outcome.Operator)
	}
	return outcome
}

// toolResult gives the model an outcome's text and its images.
func toolResult(id string, outcome codetool.Outcome) anthropic.ContentBlockParamUnion {
	result := anthropic.ToolResultBlockParam{ToolUseID: id, IsError: anthropic.Bool(outcome.Err != nil)}
	say := func(text string) {
		result.Content = append(result.Content, anthropic.ToolResultBlockParamContentUnion{OfText: &anthropic.TextBlockParam{Text: text}})
	}
	say(outcome.Text)
	for i, file := range outcome.Attachments() {
		switch {
		case file.Data == nil || file.Text: // The outcome's text has it already.
		case slices.Contains(imageTypes, file.MIMEType) && base64.StdEncoding.EncodedLen(len(file.Data)) <= maxImage:
			say(fmt.Sprintf("Attachment %d:", i+1))
			image := anthropic.NewImageBlockBase64(file.MIMEType, base64.StdEncoding.EncodeToString(file.Data))
			result.Content = append(result.Content, anthropic.ToolResultBlockParamContentUnion{OfImage: image.OfImage})
		default:
			say(fmt.Sprintf("Attachment %d cannot be shown to you.", i+1))
		}
	}
	return anthropic.ContentBlockParamUnion{OfToolResult: &result}
}
