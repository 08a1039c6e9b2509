package compact_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

const firstPrompt = "Find out why the nightly export drops rows."

// A host is the least that can run the engine: a log in memory, and a model
// that fails the test if a request is too long or badly paired.
type host struct {
	t testing.TB
	// Input holds the settings. Its snapshot is filled in for each request.
	compact.Input
	log       conversation.Log
	compactor *compact.Compactor
	model     *model
	// anticipate makes each reply a chance to start a summary.
	anticipate bool

	sent     []*conversation.Message
	handoffs int

	mu       sync.Mutex
	attempts []compact.Attempt
}

// newHost starts a session with a system message and the first prompt.
func newHost(t testing.TB, window int) *host {
	h := &host{t: t, model: &model{t: t, window: window, density: 100}}
	h.Input = compact.Input{Policy: compact.DefaultPolicy(), Window: window, Model: h.model}
	h.compactor = compact.New(t.Context(), func(a compact.Attempt) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.attempts = append(h.attempts, a)
	})
	t.Cleanup(h.compactor.Close)
	h.add(system("You are a careful engineer."), user(firstPrompt))
	return h
}

func (h *host) add(contents ...conversation.Content) {
	for _, c := range contents {
		h.commit(conversation.NewEvent(conversation.KindMessage, conversation.Plain(c)))
	}
}

func (h *host) commit(events ...*conversation.Event) {
	h.log.Number(events...)
	h.log.Append(events...)
}

func (h *host) input() compact.Input {
	in := h.Input
	in.Snapshot = h.log.Snapshot()
	in.Standing = in.Surface.Standing(h.log.Transcript())
	return in
}

// fit plans and commits the edits for a request.
func (h *host) fit(ctx context.Context) (compact.Plan, error) {
	plan, err := h.compactor.Fit(ctx, h.input())
	if err != nil {
		return plan, err
	}
	h.commit(plan.Edits...)
	if plan.Handoff() != nil {
		h.handoffs++
	}
	return plan, nil
}

// request sends the surface to the model, and checks what holds for every request.
func (h *host) request() compact.Plan {
	h.t.Helper()
	plan, err := h.fit(h.t.Context())
	if err != nil {
		h.t.Fatalf("Fit: %v", err)
	}
	in := h.input()
	messages, _ := in.Prompt()
	size := h.model.count(messages...)
	if least := plan.Budget.Reply; size+least > h.Window || plan.OutputCap < least {
		h.t.Fatalf("a prompt of %d tokens (planned: %d), with %d for the reply, is too much for %v", size, plan.After, plan.OutputCap, plan.Budget)
	}
	if err := checkPairing(messages); err != nil {
		h.t.Fatal(err)
	}
	if plan.Handoff() == nil && !extends(messages, h.sent) {
		h.t.Fatalf("the prefix moved without a handoff, at seq %d", h.log.Head())
	}
	h.sent, h.Meter = messages, h.Meter.Observe(in.Estimate(), size)
	return plan
}

func (h *host) reply(c conversation.Content) {
	if h.add(c); h.anticipate {
		h.compactor.Anticipate(h.input())
	}
}

// step makes a request, which the model answers with a call that returns n tokens.
func (h *host) step(n int) compact.Plan {
	h.t.Helper()
	plan, id := h.request(), fmt.Sprint("c", h.log.Head())
	h.reply(calling(id))
	h.add(result(id, prose(n)))
	return plan
}

// stepUntil takes small steps, and returns the first plan that done accepts.
func (h *host) stepUntil(done func(compact.Plan) bool) compact.Plan {
	h.t.Helper()
	for range 200 {
		if plan := h.step(h.Window / 40); done(plan) {
			return plan
		}
	}
	h.t.Fatal("still waiting after five windows of conversation")
	return compact.Plan{}
}

func handedOff(p compact.Plan) bool { return p.Handoff() != nil }
func failed(p compact.Plan) bool    { return p.Failure != nil }

// load appends about n tokens of work that no request has carried.
func (h *host) load(n int) {
	for ; n > 0; n -= 300 {
		id := fmt.Sprint("c", h.log.Head())
		h.add(calling(id), result(id, prose(265)))
	}
}

// codes returns the error code of each attempt so far.
func (h *host) codes() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var codes []string
	for _, a := range h.attempts {
		codes = append(codes, a.Code)
	}
	return codes
}

func (h *host) wantSent(texts ...string) {
	h.t.Helper()
	for _, text := range texts {
		if !holds(h.sent, text) {
			h.t.Errorf("the request lacks %q", text)
		}
	}
}

func holds(messages []*conversation.Message, text string) bool {
	return slices.ContainsFunc(messages, func(m *conversation.Message) bool { return strings.Contains(m.FullText(), text) })
}

func extends(messages, prefix []*conversation.Message) bool {
	return len(messages) >= len(prefix) &&
		slices.EqualFunc(messages[:len(prefix)], prefix, func(a, b *conversation.Message) bool { return a.Hash == b.Hash })
}

// checkPairing is as strict as a server with a strict template.
func checkPairing(messages []*conversation.Message) error {
	open, hasUser := map[string]bool{}, false
	for i, m := range messages {
		switch {
		case m.Role == conversation.Tool && !open[m.CallID]:
			return fmt.Errorf("message %d answers no call", i)
		case m.Role != conversation.Tool && len(open) > 0:
			return fmt.Errorf("message %d parts a call from its result", i)
		}
		delete(open, m.CallID)
		for _, call := range m.Calls {
			open[call.ID] = true
		}
		hasUser = hasUser || m.Role == conversation.User
	}
	if len(open) > 0 || !hasUser {
		return errors.New("the request ends with an open call, or has no user turn")
	}
	return nil
}

func system(text string) conversation.Content {
	return conversation.Content{Role: conversation.System, Text: text}
}

func user(text string) conversation.Content {
	return conversation.Content{Role: conversation.User, Text: text}
}

func saying(text string) conversation.Content {
	return conversation.Content{Role: conversation.Assistant, Text: text}
}

func calling(ids ...string) conversation.Content {
	c := saying("")
	for _, id := range ids {
		c.Calls = append(c.Calls, conversation.Call{ID: id, Name: "read", Arguments: `{"path":"export/` + id + `.go"}`})
	}
	return c
}

func result(id, text string) conversation.Content {
	return conversation.Content{Role: conversation.Tool, CallID: id, Text: text}
}

// prose returns text of about n estimated tokens.
func prose(n int) string {
	const line = "the export job reads every row, writes it to the file and moves on\n"
	return tokens.Head(strings.Repeat(line, n/10+1), n)
}
