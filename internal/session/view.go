package session

import (
	"context"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/shorten"
	"github.com/handoff/handoff/internal/store"
)

// A View is what the model of a stored session sees now, but for the client's
// live context, which is not stored.
type View struct {
	Session string `json:"session"`
	Model   string `json:"model"`
	// Window is 0 if it is not known.
	Window int    `json:"window"`
	Tokens int    `json:"tokens"`
	Parts  []Part `json:"parts"`

	events []*conversation.Event
}

// A Part is one piece of a prompt.
type Part struct {
	// Kind is "system", "tools", "instructions", "note", or that of an event.
	Kind string            `json:"kind"`
	Role conversation.Role `json:"role,omitempty"`
	// Seq is set for an event, and First and Last for one that stands for others.
	Seq   *conversation.Seq `json:"seq,omitempty"`
	First *conversation.Seq `json:"first,omitempty"`
	Last  *conversation.Seq `json:"last,omitempty"`

	Tokens int    `json:"tokens"`
	Text   string `json:"text"`
}

// LoadView reads a stored session as its next request would show it.
func LoadView(ctx context.Context, st *store.Store, id string, tools shorten.Policy) (View, error) {
	latest, err := LoadLatest(ctx, st, id)
	if err != nil {
		return View{}, err
	}
	events, err := st.Events(ctx, id)
	if err != nil {
		return View{}, err
	}
	in, toolNames := latest.input(conversation.NewLog(events), tools)
	v := View{Session: id, Model: latest.Model(), Window: in.Window, Parts: []Part{}, events: events}
	add := func(p Part, estimate int) {
		p.Tokens = in.Meter.Tokens(estimate)
		v.Parts, v.Tokens = append(v.Parts, p), v.Tokens+p.Tokens
	}
	for _, m := range latest.Body.System {
		add(Part{Kind: "system", Text: m.Text}, m.Tokens)
	}
	if len(toolNames) > 0 {
		add(Part{Kind: "tools", Text: strings.Join(toolNames, ", ")}, in.Tools)
	}

	onSurface := map[*conversation.Message][]*conversation.Event{} // a message may be shared
	for _, e := range in.Surface {
		onSurface[e.Message] = append(onSurface[e.Message], e)
	}
	messages, _ := in.Prompt()
	for _, m := range messages {
		p := Part{Kind: "instructions", Role: m.Role, Text: m.FullText()}
		if same := onSurface[m]; len(same) > 0 {
			e := same[0]
			p.Kind, p.Seq, onSurface[m] = string(e.Kind), &e.Seq, same[1:]
			if e.IsEdit() {
				p.First, p.Last = &e.Replaces.First, &e.Replaces.Last
			}
		} else if m.Role == conversation.Tool {
			p.Kind = "note" // in place of a result that never came
		}
		add(p, m.Tokens)
	}
	return v, nil
}

// Handoff returns the handoff in force, if there is one.
func (v View) Handoff() (Part, bool) {
	for _, p := range v.Parts {
		if p.Kind == string(conversation.KindHandoff) {
			return p, true
		}
	}
	return Part{}, false
}

// Name says which part p is, for a person.
func (p Part) Name() string {
	switch {
	case p.Seq == nil:
		return p.Kind
	case p.First == nil && p.Kind == string(conversation.KindMessage):
		return fmt.Sprintf("seq %d (%s)", *p.Seq, p.Role)
	case p.First == nil:
		return fmt.Sprintf("seq %d (%s, %s)", *p.Seq, p.Role, p.Kind)
	case *p.First == *p.Last:
		return fmt.Sprintf("seq %d (%s of seq %d)", *p.Seq, p.Kind, *p.First)
	}
	return fmt.Sprintf("seq %d (%s of seq %d-%d)", *p.Seq, p.Kind, *p.First, *p.Last)
}

func (v View) String() string {
	var b strings.Builder
	for _, p := range v.Parts {
		fmt.Fprintf(&b, "--- %s, %d tokens\n%s\n\n", p.Name(), p.Tokens, p.Text)
	}
	fmt.Fprintf(&b, "--- about %d tokens in all", v.Tokens)
	if v.Window > 0 {
		fmt.Fprintf(&b, ", in a window of %d", v.Window)
	}
	return b.String()
}
