package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	countTimeout = 10 * time.Second
	absentFor    = 10 * time.Minute // the server may be upgraded or replaced
)

// A counter is a route that counts a request's tokens.
type counter struct {
	route  string
	fields string // the request's fields that it accepts; all, if empty
}

// counterFor returns the counter for requests to path, if there may be one.
func counterFor(path string, k kind) (counter, bool) {
	const templateFields = "model messages tools chat_template chat_template_kwargs continue_final_message reasoning_effort"
	route, _, _ := strings.Cut(path, "?")
	switch strings.TrimPrefix(route, "/v1") {
	case "/messages":
		return counter{"/v1/messages/count_tokens", "model system messages tools tool_choice thinking output_config " +
			"mcp_servers context_management chat_template_kwargs"}, true
	case "/responses":
		return counter{"/v1/responses/input_tokens", "model instructions input tools tool_choice parallel_tool_calls " +
			"reasoning text truncation conversation previous_response_id"}, true
	case "/chat/completions":
		switch k {
		case vLLM:
			return counter{"/tokenize", templateFields + " add_generation_prompt documents response_format"}, true
		case sgLang:
			return counter{"/v1/tokenize", templateFields + " tool_choice"}, true
		case llamaCpp, llamaSwap, unknownKind:
			return counter{route: "/v1/chat/completions/input_tokens"}, true
		case ollama, lmStudio, catalogue:
		}
	}
	return counter{}, false
}

// Count asks the server how many prompt tokens it finds in body, a request for
// path. It reports false if the server cannot say. For Chat Completions the
// route depends on the server, which [Server.Window] finds out.
func (s *Server) Count(ctx context.Context, path string, header http.Header, body []byte) (tokens int, ok bool) {
	c, ok := counterFor(path, s.knownKind())
	var request map[string]json.RawMessage
	if !ok || json.Unmarshal(body, &request) != nil {
		return 0, false
	}
	var model string
	_ = json.Unmarshal(request["model"], &model) // some servers need none
	if s.lacks(model, c.route) {
		return 0, false
	}
	if accepted := strings.Fields(c.fields); len(accepted) > 0 {
		maps.DeleteFunc(request, func(name string, _ json.RawMessage) bool { return !slices.Contains(accepted, name) })
	}

	var reply struct {
		InputTokens int `json:"input_tokens"`
		Count       int `json:"count"`
	}
	err := s.prober(header).call(ctx, countTimeout, c.route, request, &reply)
	tokens = max(reply.InputTokens, reply.Count)
	if err == nil && tokens > 0 {
		return tokens, true
	}
	if err == nil || errors.Is(err, errAbsent) { // a refusal may concern this request alone
		s.noteAbsent(model, c.route)
	}
	return 0, false
}

// noteAbsent concerns one model, since an unknown model gets a 404 too.
func (s *Server) noteAbsent(model, route string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.state(model)
	if m.absent == nil {
		m.absent = map[string]time.Time{}
	}
	m.absent[route] = time.Now()
}

func (s *Server) lacks(model, route string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	since, ok := s.state(model).absent[route]
	return ok && time.Since(since) < absentFor
}
