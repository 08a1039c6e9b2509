package upstream

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCount(t *testing.T) {
	const (
		chat    = "/v1/chat/completions"
		request = `{"max_tokens":9,"messages":[],"model":"m","reasoning_effort":"low","stream":true,"tools":[]}`
		forChat = `{"messages":[],"model":"m","reasoning_effort":"low","tools":[]}`
		trimmed = `{"messages":[],"model":"m","tools":[]}`
	)
	for name, tt := range map[string]struct {
		routes                   routes
		path, route, reply, sent string
	}{
		"llama.cpp": {routes{"/props": props(8192)}, "/chat/completions", chat + "/input_tokens", `{"input_tokens":42}`, request},
		"vLLM":      {routes{"/v1/models": vLLMList}, chat, "/tokenize", `{"count":42}`, forChat},
		"SGLang":    {routes{"/v1/models": sgLangList}, chat, "/v1/tokenize", `{"count":42}`, forChat},
		"Messages":  {routes{}, "/v1/messages?beta=true", "/v1/messages/count_tokens", `{"input_tokens":42}`, trimmed},
		"Responses": {routes{}, "/v1/responses", "/v1/responses/input_tokens", `{"input_tokens":42}`, `{"model":"m","tools":[]}`},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fake{routes: tt.routes}
			f.set(tt.route, tt.reply)
			s := piped(t, Options{}, f)
			s.Window(t.Context(), "m", nil)
			if n, ok := s.Count(t.Context(), tt.path, nil, []byte(request)); n != 42 || !ok {
				t.Fatalf("got %d, %t", n, ok)
			}
			if got := f.requests(tt.route)[0].body; got != tt.sent {
				t.Errorf("sent %s, want %s", got, tt.sent)
			}
		})
	}
}

func TestCountRemembersAbsenceOnly(t *testing.T) {
	const route = "/v1/messages/count_tokens"
	for reply, remembered := range map[string]bool{
		"404 {}": true, `{"error":"unexpected endpoint"}`: true, "400 {}": false, "429 {}": false, "500 {}": false,
	} {
		synctest.Test(t, func(t *testing.T) {
			f := &fake{routes: routes{route: reply}}
			s := piped(t, Options{}, f)
			counts := func() bool {
				_, ok := s.Count(t.Context(), "/v1/messages", nil, []byte(`{}`))
				return ok
			}
			if counts() {
				t.Errorf("%s: taken for a count", reply)
			}
			f.set(route, `{"input_tokens":42}`)
			if counts() == remembered {
				t.Errorf("%s: want remembered = %t", reply, remembered)
			}
			time.Sleep(absentFor)
			if !counts() {
				t.Errorf("%s: never tried again", reply)
			}
		})
	}
}

// Servers answer 404 for an unknown model too.
func TestCountAbsenceIsPerModel(t *testing.T) {
	f := &fake{routes: routes{}}
	s := piped(t, Options{}, f)
	s.Count(t.Context(), "/v1/messages", nil, []byte(`{"model":"typo"}`))
	f.set("/v1/messages/count_tokens", `{"input_tokens":42}`)
	if n, ok := s.Count(t.Context(), "/v1/messages", nil, []byte(`{"model":"m"}`)); n != 42 || !ok {
		t.Errorf("got %d, %t", n, ok)
	}
}
