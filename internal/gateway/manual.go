package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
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

// title names the conversation by its first prompt, which a command is not.
func (a *arrival) title() string {
	return document.Title(slices.DeleteFunc(slices.Clone(a.history), isCommand))
}

// An order is a command, with its seq.
type order struct {
	session.Command
	seq conversation.Seq
}

// orders returns the commands that the request brings, and whether one ends it.
// That one counts even if it has come before, since it is to be answered again.
func (p *place) orders() (orders []order, ends bool) {
	last := true
	for _, e := range slices.Backward(p.transcript) {
		if e.Volatile {
			continue
		}
		if isReply(e.Message) || !last && e.Seq <= p.known || !p.hearsPerson() {
			break
		}
		if c, ok := session.ReadCommand(e.Message); ok {
			orders, ends = slices.Insert(orders, 0, order{c, e.Seq}), ends || last
		}
		last = false
	}
	return orders, ends
}

// obey carries out the request's commands. If one ends it, it answers in the model's place.
func (t *turn) obey(ctx context.Context) (answered bool, err error) {
	orders, ends := t.orders()
	answers, size := make([]string, len(orders)), 0
	for i, c := range orders {
		t.out.setSession(t.session.ID())
		if answers[i], size, err = t.carryOut(ctx, c); err != nil {
			return false, err
		}
		if warning := t.sizeWarning(); warning != "" && (c.Verb == "compact" || c.Verb == "status") {
			answers[i] += "\n" + warning
		}
	}
	if !ends {
		return false, nil
	}
	return true, t.answer(ctx, strings.Join(answers, "\n"), size)
}

func (t *turn) answer(ctx context.Context, text string, size int) error {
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
		if err := session.CheckFocus(c.Text); err != nil {
			return session.Refused(err), t.session.Size(), nil
		}
		t.manual, t.focus = true, cmp.Or(c.Text, t.focus)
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
