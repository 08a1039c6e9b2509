package sdk

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// openAIOptions are for a lone service, which unlike a Client reads no variables.
func openAIOptions(url string, httpClient *http.Client) []option.RequestOption {
	return []option.RequestOption{option.WithHTTPClient(httpClient), option.WithBaseURL(url + "/v1"), option.WithAPIKey("dummy"), option.WithMaxRetries(0)}
}

func openAIChat(t *testing.T, url string, httpClient *http.Client) conversation {
	service := openai.NewChatCompletionService(openAIOptions(url, httpClient)...)
	request := openai.ChatCompletionNewParams{
		Model:         "fake",
		Messages:      []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
		Tools:         []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: toolName})},
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}
	return func() reply {
		stream := service.NewStreaming(t.Context(), request)
		defer stream.Close()
		var whole openai.ChatCompletionAccumulator
		for stream.Next() {
			if !whole.AddChunk(stream.Current()) {
				t.Fatalf("the SDK refused %s", stream.Current().RawJSON())
			}
		}
		if err := stream.Err(); err != nil || len(whole.Choices) != 1 {
			t.Fatalf("%d choices, error %v", len(whole.Choices), err)
		}
		message := whole.Choices[0].Message
		r := reply{Text: message.Content, PromptTokens: whole.Usage.PromptTokens}
		request.Messages = append(request.Messages, message.ToParam())
		for _, call := range message.ToolCalls {
			r.Calls = append(r.Calls, fakemodel.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
			request.Messages = append(request.Messages, openai.ToolMessage(result, call.ID))
		}
		return r
	}
}

func openAIResponses(t *testing.T, url string, httpClient *http.Client) conversation {
	service := responses.NewResponseService(openAIOptions(url, httpClient)...)
	request := responses.ResponseNewParams{
		Model: "fake",
		Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction(toolName, map[string]any{"type": "object"}, false)},
	}
	input := []any{map[string]string{"role": "user", "content": prompt}}
	return func() reply {
		stream := service.NewStreaming(t.Context(), request, option.WithJSONSet("input", input))
		defer stream.Close()
		var whole responses.Response
		var streamed strings.Builder
		for stream.Next() {
			switch event := stream.Current().AsAny().(type) {
			case responses.ResponseTextDeltaEvent:
				streamed.WriteString(event.Delta)
			case responses.ResponseCompletedEvent:
				whole = event.Response
			}
		}
		deltas := streamed.String()
		if err := stream.Err(); err != nil || deltas != whole.OutputText() {
			t.Fatalf("streamed %q, completed with %q, error %v", deltas, whole.OutputText(), err)
		}
		r := reply{Text: deltas, PromptTokens: whole.Usage.InputTokens}
		for _, item := range whole.Output {
			input = append(input, json.RawMessage(item.RawJSON()))
			if call, ok := item.AsAny().(responses.ResponseFunctionToolCall); ok {
				r.Calls = append(r.Calls, fakemodel.ToolCall{ID: call.CallID, Name: call.Name, Arguments: call.Arguments})
				input = append(input, map[string]string{"type": "function_call_output", "call_id": call.CallID, "output": result})
			}
		}
		return r
	}
}
