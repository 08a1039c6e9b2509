package sdk

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/ollama/ollama/api"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

func ollamaChat(t *testing.T, address string, httpClient *http.Client) conversation {
	base, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	client := api.NewClient(base, httpClient)
	request := &api.ChatRequest{
		Model:    "fake",
		Messages: []api.Message{{Role: "user", Content: prompt}},
		Tools:    api.Tools{{Type: "function", Function: api.ToolFunction{Name: toolName}}},
		Options:  map[string]any{"num_ctx": 16 << 10},
	}
	return func() (r reply) {
		whole := api.Message{Role: "assistant"}
		err := client.Chat(t.Context(), request, func(chunk api.ChatResponse) error {
			whole.Content += chunk.Message.Content
			whole.Thinking += chunk.Message.Thinking
			whole.ToolCalls = append(whole.ToolCalls, chunk.Message.ToolCalls...)
			r.PromptTokens += int64(chunk.PromptEvalCount)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		r.Text, request.Messages = whole.Content, append(request.Messages, whole)
		for _, call := range whole.ToolCalls {
			f := call.Function // the fake knows Ollama's calls by their tool
			r.Calls = append(r.Calls, fakemodel.ToolCall{ID: f.Name, Name: f.Name, Arguments: f.Arguments.String()})
			request.Messages = append(request.Messages, api.Message{Role: "tool", ToolName: f.Name, Content: result})
		}
		return r
	}
}
