package route

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/relay"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// A service is a fake model with pages of its own, which refuses a body that holds some text.
type service struct {
	pages          map[string]string
	refuses, reply string
	bodies         chan string
}

// target returns the target of a client's request with these fields.
func (s *service) target(t *testing.T, dialect, fields string) Target {
	t.Helper()
	s.bodies = make(chan string, 10)
	model := fake.New(fake.Options{Window: 8192})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(PurposeHeader) == "" {
			_, _ = io.WriteString(w, s.pages[r.URL.Path])
			return
		}
		body := string(must(io.ReadAll(r.Body)))
		s.bodies <- body
		if s.refuses != "" && strings.Contains(body, s.refuses) {
			http.Error(w, s.reply, http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(strings.NewReader(body))
		r.URL.Path = strings.TrimPrefix(r.URL.Path, "/other")
		model.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	cfg := must(config.Parse("config.yaml", []byte("upstreams: {twin: {url: '"+server.URL+"/v1'}, other: {url: '"+server.URL+"/other'}}")))
	cfg.SetUpstream(server.URL)
	table := must(NewTable(cfg, 0, slog.New(slog.DiscardHandler)))
	t.Cleanup(table.Close)
	d := must(dialects.Named(dialect))
	request := d.Blank("m")
	request.Fields = append(request.Fields, wire.Members(fields)...)
	target := table.For(httptest.NewRequest(http.MethodPost, d.Path(), nil), d, request)
	target.Window(t.Context())
	return target
}

// complete makes a call, and returns the body that was accepted and how many were sent.
func (s *service) complete(t *testing.T, m compact.Model, call compact.Call) (accepted wire.Object, sent int) {
	t.Helper()
	call.Instruction, call.MaxTokens = "Summarise.", 1000
	if _, err := m.Complete(t.Context(), call); err != nil {
		t.Fatal(err)
	}
	for ; len(s.bodies) > 0; sent++ {
		accepted = wire.Members(<-s.bodies)
	}
	return accepted, sent
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writer(t Target, provider, model string) compact.Model {
	m, _, err := t.Summariser(compact.Policy{SummarizationProvider: provider, SummarizationModel: model}, nil, nil)
	return must(m, err)
}

func TestAFlattenedCallKeepsPrivacyAndThinkingOff(t *testing.T) {
	const (
		privacy = `"store":false,"provider":{"zdr":true}`
		off     = `"enable_thinking":false,"chat_template_kwargs":{"enable_thinking":false}`
	)
	for _, dialect := range []string{"chat", "messages", "responses"} {
		var s service
		target := s.target(t, dialect, "{"+privacy+","+off+`,"temperature":2,"reasoning":{"effort":"high"}}`)
		for name, tt := range map[string]struct {
			model compact.Model
			want  string
		}{
			"summary":          {writer(target, "", ""), privacy + "," + off},
			"brief":            {must(target.Briefer(relay.Policy{})), privacy + "," + off},
			"another model":    {writer(target, "default", "small"), privacy},
			"the same, named":  {writer(target, "default", "m"), privacy + "," + off},
			"the same URL":     {writer(target, "twin", "small"), privacy},
			"another upstream": {writer(target, "other", "small"), ""},
		} {
			body, _ := s.complete(t, tt.model, compact.Call{})
			got := body.Only("provider", "store", "enable_thinking", "chat_template_kwargs", "temperature", "reasoning").String()
			if got != "{"+tt.want+"}" {
				t.Errorf("%s, %s: got %s", dialect, name, got)
			}
		}
	}
}

func TestThinkingIsTurnedOffOrElseDown(t *testing.T) {
	ollama := service{pages: map[string]string{"/api/ps": `{"models":[]}`}}
	deepSeek := service{pages: map[string]string{"/v1/models": `{"data":[{"id":"m","owned_by":"deepseek"}]}`}}
	gptOSS := service{
		pages:   map[string]string{"/v1/models": `{"data":[{"id":"m","max_model_len":8192}]}`},
		refuses: `"none"`, reply: "Harmony does not support reasoning_effort='none'",
	}
	openRouter := service{refuses: `"enabled":false`, reply: "Reasoning is mandatory for this endpoint and cannot be disabled."}
	for _, tt := range []struct {
		service               service
		dialect, fields, want string
	}{
		{ollama, "chat", `{}`, `{"reasoning_effort":"none"}`},
		{ollama, "responses", `{}`, `{"reasoning":{"effort":"none"}}`},
		{deepSeek, "chat", `{"reasoning_effort":"high"}`, `{"thinking":{"type":"disabled"}}`},
		{deepSeek, "messages", `{"thinking":{"type":"adaptive"}}`, `{"thinking":{"type":"disabled"}}`},
		{deepSeek, "responses", `{"reasoning":{"effort":"high"}}`, `{"reasoning":{"effort":"none"}}`},
		{gptOSS, "chat", `{"reasoning_effort":"high"}`, `{"reasoning_effort":"low"}`},
		{gptOSS, "responses", `{"reasoning":{"effort":"high"}}`, `{"reasoning":{"effort":"low"}}`},
		{openRouter, "chat", `{"reasoning":{"max_tokens":9000}}`, `{"reasoning":{"effort":"low"}}`},
		{service{}, "chat", `{}`, `{}`},
	} {
		model := writer(tt.service.target(t, tt.dialect, tt.fields), "", "")
		body, _ := tt.service.complete(t, model, compact.Call{Replay: &conversation.Snapshot{}, NoThinking: true})
		if got := body.Only("reasoning_effort", "reasoning", "thinking").String(); got != tt.want {
			t.Errorf("%s %s: got %s, want %s", tt.dialect, tt.fields, got, tt.want)
		}
	}
}

func TestTheCapsFieldIsLearnedFromOneRefusal(t *testing.T) {
	s := service{refuses: `"max_tokens"`, reply: "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}
	model := writer(s.target(t, "chat", "{}"), "", "")
	for _, want := range []int{2, 1} {
		if body, sent := s.complete(t, model, compact.Call{}); sent != want || body.Count("max_completion_tokens") != 1000 {
			t.Errorf("sent %d requests, want %d; the last was %s", sent, want, body)
		}
	}
}

func TestTheCapsFieldIsNotLearnedFromARefusalOfIt(t *testing.T) {
	s := service{refuses: `"max_completion_tokens"`, reply: "Unsupported parameter: 'max_completion_tokens'"}
	target := s.target(t, "chat", `{"max_completion_tokens":50}`)
	model := writer(target, "", "")
	if _, err := model.Complete(t.Context(), compact.Call{Replay: &conversation.Snapshot{}, MaxTokens: 1000}); err == nil {
		t.Fatal("the client's own field was accepted")
	}
	if body, _ := s.complete(t, model, compact.Call{}); body.Count("max_tokens") != 1000 {
		t.Errorf("the next call was %s", body)
	}
}
