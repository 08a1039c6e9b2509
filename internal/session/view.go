package session

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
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
	// amended is the handoff, if it is one that the log does not have yet.
	amended *conversation.Event
}

// A Part is one piece of a prompt.
type Part struct {
	// Kind is "system", "tools", "instructions", "pins", "note", or that of an event.
	Kind string            `json:"kind"`
	Role conversation.Role `json:"role,omitempty"`
	// Seq is set for an event, and First and Last for one that stands for others.
	Seq   *conversation.Seq `json:"seq,omitempty"`
	First *conversation.Seq `json:"first,omitempty"`
	Last  *conversation.Seq `json:"last,omitempty"`

	Tokens int    `json:"tokens"`
	Text   string `json:"text"`
}

// View returns the session as its next request would show it.
func (s *Stored) View() View {
	in, latest, toolNames := s.in, s.latest, s.toolNames
	in.Surface = in.Amended()
	v := View{Session: s.id, Model: latest.Model(), Window: in.Window, Parts: []Part{}, events: s.events}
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
			if e.Seq == 0 && e.Kind == conversation.KindHandoff {
				p.Seq, v.amended = nil, e
			}
		} else if m == in.PinNote {
			p.Kind = "pins"
		} else if m.Role == conversation.Tool {
			p.Kind = "note" // in place of a result that never came
		}
		add(p, m.Tokens)
	}
	return v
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
	case p.Seq == nil && p.First != nil:
		return fmt.Sprintf("the amended %s of seq %d-%d", p.Kind, *p.First, *p.Last)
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
