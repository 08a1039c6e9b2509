package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/route"
)

// A prompter is a standIn that spares the server the recorded turns, and lets
// the model answer the probes.
type prompter struct {
	*standIn

	mu     sync.Mutex
	rounds []string // the requests that reached the model for the probe at hand
}

func (p *prompter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != chat.Path() || r.Header.Get(route.PurposeHeader) != "" {
		p.standIn.ServeHTTP(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if reply := p.recorded.Load(); err == nil && reply != nil {
		recite(w, body, reply)
		return
	}
	if err == nil {
		body, err = amend(body, object{"temperature": 0, "max_tokens": 128, "max_completion_tokens": nil})
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	p.rounds = append(p.rounds, string(body))
	p.mu.Unlock()
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	p.proxy().ServeHTTP(w, r)
}

// takeRounds returns the requests that the model has had since the last call.
func (p *prompter) takeRounds() (rounds []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	rounds, p.rounds = p.rounds, nil
	return rounds
}

// recite answers with a recorded reply. The estimate stands for the server's count.
func recite(w http.ResponseWriter, body []byte, reply *conversation.Message) {
	request, err := chat.Parse(string(body), nil)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	prompt := request.SystemTokens() + request.Tools.Tokens + size(request.Messages)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(object{ // the gateway reports a broken reply
		"choices": choices(reply),
		"usage":   object{"prompt_tokens": prompt, "completion_tokens": reply.Tokens},
	})
}
