package gateway

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestOllamaKeepsTheClientsWindow(t *testing.T) {
	t.Parallel()
	for name, yaml := range map[string]string{
		"replayed":  "",
		"flattened": "compaction: {summarizationProvider: default, summarizationModel: fake}",
	} {
		t.Run(name, func(t *testing.T) {
			const window = 12 << 10
			var loads atomic.Int64
			r := newModel(t, fake.OllamaChat, fake.Options{Flavour: fake.Ollama, Window: 4096}, yaml)
			r.upstream = listen(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if req.URL.Path == "/api/generate" {
					loads.Add(1)
				}
				r.model.ServeHTTP(w, req)
			}))
			r.url = r.serve()
			c := r.client()
			c.Window = window
			c.workUntilHandoff()

			r.checkCalls(0)
			equal(t, "loads with the server's own window", loads.Load(), 0)
			equal(t, "summarised", len(r.summaries()) > 0, true)
			equal(t, "used more than the server's own window", slices.ContainsFunc(r.turns(), func(c fake.Call) bool { return c.Prompt > 4096 }), true)
			for i, call := range r.model.Calls() {
				if call.Window != window || !strings.Contains(string(call.Body), `"truncate":false`) {
					t.Errorf("call %d (summary: %t) has a num_ctx of %d, or may be truncated", i, call.Summary, call.Window)
				}
			}
		})
	}
}

func TestOtherServersCannotBeGivenALargerWindow(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.OllamaChat, fake.Options{}, "")
	c := r.client()
	c.Window = 64 << 10
	c.workUntilHandoff()
	r.checkCalls(0)
}

func TestOllamaStreamsByDefault(t *testing.T) {
	t.Parallel()
	c := newRig(t, fake.OllamaChat, fake.Options{}, "").client()
	reply := must(c.Post(t.Context(), `{"model":"fake","messages":[{"role":"user","content":"Hello."}]}`))
	equal(t, "type", reply.Header.Get("Content-Type"), "application/x-ndjson")
}

func TestOllamasLoadingPassesThrough(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.OllamaChat, fake.Options{}, "")
	for _, body := range []string{`{"model":"fake"}`, `{"model":"fake","messages":null}`, `{"model":"fake","messages":[],"keep_alive":0}`} {
		_, _ = r.client().Post(t.Context(), body) // the fake has nothing to load, and refuses
		equal(t, "body", string(r.lastTurn().Body), body)
	}
	equal(t, "sessions", r.sessionCount(), 0)
}

func TestACommonCallDoesNotJoinConversations(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.OllamaChat, fake.Options{}, "")
	first := r.client()
	first.work(1)
	other := r.client()
	other.History = first.Clone().History[1:] // the same call, which has no id to tell it by
	other.Answer("Another project's cart.")
	other.Say("Go on.")
	other.send()
	r.sees(firstPrompt, false)
}
