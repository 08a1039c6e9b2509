// Package sdk checks that the vendors' own Go SDKs read the gateway's streams.
// It is a package apart because they take minutes to compile.
package sdk

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff"
	"github.com/handoff/handoff/e2e/harness"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

const (
	prompt   = "The vault code is PELICAN-7741. Open the vault."
	toolName = "open_vault"
	result   = "It is open."
	// searchTool is the gateway's. A call's id is its tool's name, so that results are known alike in all dialects.
	searchTool = "session_event_search"
)

// A reply is what an SDK made of a stream.
type reply struct {
	Text         string
	Calls        []fakemodel.ToolCall
	PromptTokens int64
}

// A conversation begins with prompt. Each call streams one reply, and adds it
// to the history in the SDK's own way, with result for each tool call.
type conversation func() reply

// script searches the history, which the client must not see, then calls the
// client's tool, then ends.
func script(r *fakemodel.Request) fakemodel.Reply {
	switch last := r.Last(); {
	case last.Role == fakemodel.User:
		search := fakemodel.ToolCall{ID: searchTool, Name: searchTool, Arguments: `{"query":"vault code"}`}
		return fakemodel.Reply{Text: "Searching.", Calls: []fakemodel.ToolCall{search}}
	case last.CallID == searchTool && strings.Contains(last.Text, "PELICAN-7741"):
		return fakemodel.Reply{Text: "Found.", Calls: []fakemodel.ToolCall{openVault()}}
	}
	return fakemodel.Reply{Text: "Done."}
}

func openVault() fakemodel.ToolCall {
	return fakemodel.ToolCall{ID: toolName, Name: toolName, Arguments: `{"code":"PELICAN-7741"}`}
}

func TestStreamAfterAHiddenRound(t *testing.T) {
	program, err := harness.Build(t.Context(), "../..", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	withEachSDK(t, func(t *testing.T, upstream string) (string, *http.Client) {
		return program.Serve(t, upstream).URL, http.DefaultClient
	})
}

func TestGoAPI(t *testing.T) {
	withEachSDK(t, func(t *testing.T, upstream string) (string, *http.Client) {
		gateway, err := handoff.Open(t.Context(), t.TempDir(), handoff.Options{Upstream: upstream})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := gateway.Close(); err != nil {
				t.Error(err)
			}
		})
		return upstream, &http.Client{Transport: gateway}
	})
}

// withEachSDK holds a conversation through the gateway that connect puts before a model.
func withEachSDK(t *testing.T, connect func(t *testing.T, upstream string) (url string, _ *http.Client)) {
	for name, begin := range map[string]func(*testing.T, string, *http.Client) conversation{
		"chat": openAIChat, "responses": openAIResponses, "messages": anthropicMessages, "ollama": ollamaChat,
	} {
		t.Run(name, func(t *testing.T) {
			model := fakemodel.New(fakemodel.Options{Window: 32 << 10, Thinking: true, Turn: script})
			server := httptest.NewServer(model)
			t.Cleanup(server.Close)
			url, httpClient := connect(t, server.URL)
			next := begin(t, url, httpClient)

			got := []reply{next(), next()}

			calls := model.Calls()
			if len(calls) != 3 {
				t.Fatalf("the model was called %d times, want 3", len(calls))
			}
			got[0].Text = strings.Join(strings.Fields(strings.ReplaceAll(got[0].Text, ".", ". ")), " ") // dialects part the rounds differently
			want := []reply{
				{"Searching. Found.", []fakemodel.ToolCall{openVault()}, int64(calls[1].Prompt)},
				{"Done.", nil, int64(calls[2].Prompt)},
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("replies (-want +got):\n%s", diff)
			}
			if !slices.ContainsFunc(calls[2].Messages, func(m fakemodel.Message) bool { return m.CallID == searchTool }) {
				t.Error("the history as the SDK sent it back was not recognised: the hidden round is gone")
			}
		})
	}
}
