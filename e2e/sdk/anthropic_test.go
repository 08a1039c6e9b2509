package sdk

import (
	"net/http"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

func anthropicMessages(t *testing.T, url string, httpClient *http.Client) conversation {
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(url), option.WithHTTPClient(httpClient),
		option.WithAPIKey("dummy"), option.WithMaxRetries(0))
	request := anthropic.MessageNewParams{
		Model:     "fake",
		MaxTokens: 1024,
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))},
		Tools:     []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{Name: toolName, InputSchema: anthropic.ToolInputSchemaParam{Properties: map[string]any{}}}}},
	}
	return func() reply {
		stream := client.Messages.NewStreaming(t.Context(), request)
		defer stream.Close()
		var whole anthropic.Message
		for stream.Next() {
			if err := whole.Accumulate(stream.Current()); err != nil {
				t.Fatal(err)
			}
		}
		if err := stream.Err(); err != nil {
			t.Fatal(err)
		}
		r := reply{PromptTokens: whole.Usage.InputTokens + whole.Usage.CacheReadInputTokens + whole.Usage.CacheCreationInputTokens}
		request.Messages = append(request.Messages, whole.ToParam())
		for _, block := range whole.Content {
			switch block := block.AsAny().(type) {
			case anthropic.TextBlock:
				r.Text += block.Text
			case anthropic.ToolUseBlock:
				r.Calls = append(r.Calls, fakemodel.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
				request.Messages = append(request.Messages, anthropic.NewUserMessage(anthropic.NewToolResultBlock(block.ID, result, false)))
			}
		}
		return r
	}
}
