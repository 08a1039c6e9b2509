package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

// signature opens what the gateway says in the model's place.
const signature = "[Handoff] "

func isCommand(m *conversation.Message) bool {
	_, ok := session.ReadCommand(m)
	return ok
}

// hearsPerson reports whether the request's user messages may be a person's. Those
// of a subagent or a side request are a model's or a program's, and command nothing.
func (p *place) hearsPerson() bool { return !p.side && !p.arrival.subagent }

// isManualExchange reports whether history[i] is a command for the gateway, or
// its answer. A command that a model answered, or is to, is ordinary conversation.
func isManualExchange(history []*conversation.Message, i int, hearsPerson bool) bool {
	if m := history[i]; isReply(m) {
		return strings.HasPrefix(m.Text, signature) && slices.ContainsFunc(history[max(0, i-3):i], isCommand)
	}
	if !isCommand(history[i]) {
		return false
	}
	next := slices.IndexFunc(history[i+1:], func(m *conversation.Message) bool { return !m.Volatile })
	if next < 0 || !isReply(history[i+1+next]) {
		return hearsPerson
	}
	return strings.HasPrefix(history[i+1+next].Text, signature)
}

// An order is a command that ends a request, with its seq.
type order struct {
	session.Command
	seq conversation.Seq
}

func (p *place) order() (order, bool) {
	for _, e := range slices.Backward(p.transcript) {
		if !e.Volatile && !e.IsLive() {
			c, ok := session.ReadCommand(e.Message)
			return order{c, e.Seq}, ok && p.hearsPerson()
		}
	}
	return order{}, false
}

// obey answers a command without asking the model for a turn.
func (t *turn) obey(ctx context.Context, c order) error {
	t.out.setSession(t.session.ID())
	text, size, err := t.carryOut(ctx, c)
	if err != nil {
		return err
	}
	if warning := t.sizeWarning(); warning != "" && (c.Verb == "compact" || c.Verb == "status") {
		text += "\n" + warning
	}
	t.out.say(signature+text, compact.Usage{Prompt: size})
	answer := t.replyEvent(conversation.KindClientOnly)
	answer.Origin = conversation.FromHandoff
	if err := t.store(ctx, store.Change{Events: []*conversation.Event{answer}}, true, true); err != nil {
		return fmt.Errorf("after a command: %w", err)
	}
	return nil
}

// carryOut returns the answer to a command, and the size of the context after it.
func (t *turn) carryOut(ctx context.Context, c order) (answer string, size int, err error) {
	if c.Verb == "compact" {
		t.manual, t.focus = true, c.Text
		prompt, err := t.prepare(ctx)
		if err != nil {
			return "", 0, err
		}
		return prompt.Plan.Report(), prompt.Plan.After, nil
	}
	g, id := t.gateway, t.session.ID()
	stored, err := session.Load(ctx, g.Store, t.config, id, t.target.Window(ctx))
	if err != nil {
		return "", 0, err
	}
	if answer, err = stored.Obey(ctx, c.Command, c.seq); err != nil {
		return "", 0, err
	}
	t.directives, err = g.Store.Directives(ctx, id)
	return answer, t.session.Size(), err
}
