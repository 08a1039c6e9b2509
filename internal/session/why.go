package session

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
)

// Whereabouts say what became of some text in a session.
type Whereabouts struct {
	// InView names the parts of the prompt that hold it now.
	InView []string `json:"inView"`
	// Sources are the events that hold it, oldest first. A handoff is one only
	// if it had the text from no other, as when the model wrote it there.
	Sources []Source `json:"sources"`
}

// A Source is an event that holds the text.
type Source struct {
	Seq     conversation.Seq        `json:"seq"`
	Kind    conversation.Kind       `json:"kind"`
	Role    conversation.Role       `json:"role"`
	Surface conversation.Visibility `json:"surface"`
	// KeptBy is the last handoff or excerpt that showed the text in its place,
	// and HiddenBy the one that has left it out since.
	KeptBy   *Stand `json:"keptBy,omitempty"`
	HiddenBy *Stand `json:"hiddenBy,omitempty"`
}

// A Stand is a handoff or excerpt, which stands in for other events.
type Stand struct {
	// Seq is 0 for an amended handoff that the log does not have yet.
	Seq  conversation.Seq  `json:"seq,omitzero"`
	Kind conversation.Kind `json:"kind"`
}

func (s *Stand) String() string {
	if s.Seq == 0 {
		return fmt.Sprintf("the amended %s", s.Kind)
	}
	return fmt.Sprintf("the %s at seq %d", s.Kind, s.Seq)
}

// Why follows text through the session, whatever its letter case and spacing.
func (v View) Why(text string) Whereabouts {
	fold := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
	wanted := fold(text)
	w := Whereabouts{InView: []string{}, Sources: []Source{}}
	for _, p := range v.Parts {
		if strings.Contains(fold(p.Text), wanted) {
			w.InView = append(w.InView, p.Name())
		}
	}

	edits, holds := conversation.EditsOf(v.events), map[conversation.Seq]bool{}
	for _, e := range v.events {
		holds[e.Seq] = e.Message != nil && strings.Contains(fold(e.FullText()), wanted)
	}
	const unwritten = conversation.AfterAll
	if h := v.amended; h != nil {
		edits = append(edits, conversation.Edit{Seq: unwritten, Kind: h.Kind, Replaces: h.Replaces})
		holds[unwritten] = strings.Contains(fold(h.Text), wanted)
	}
	for _, e := range v.events {
		if !holds[e.Seq] || e.IsEdit() && len(w.Sources) > 0 {
			continue
		}
		s := Source{Seq: e.Seq, Kind: e.Kind, Role: e.Role}
		if s.Surface, _ = edits.Visibility(e.Seq, e.Kind); s.Surface == conversation.Shadowed {
			for _, edit := range edits.Over(e.Seq) {
				stand := &Stand{edit.Seq, edit.Kind}
				if edit.Seq == unwritten {
					stand.Seq = 0
				}
				if holds[edit.Seq] {
					s.KeptBy, s.HiddenBy = stand, nil
				} else if s.HiddenBy == nil {
					s.HiddenBy = stand
				}
			}
		}
		w.Sources = append(w.Sources, s)
	}
	return w
}

// Found reports whether the session has the text at all.
func (w Whereabouts) Found() bool { return len(w.InView)+len(w.Sources) > 0 }

func (w Whereabouts) String() string {
	const most = 10
	lines := []string{"The model does not see it now."}
	if n := len(w.InView); n > 0 {
		lines[0] = "The model sees it now, in " + strings.Join(w.InView[:min(n, most)], ", ") + "."
		if n > most {
			lines[0] += fmt.Sprintf(" It is in %d more parts.", n-most)
		}
	}
	for i, s := range w.Sources {
		switch skipped := len(w.Sources) - most; {
		case i < most/2 || i >= most/2+skipped:
			lines = append(lines, "  "+s.String())
		case i == most/2:
			lines = append(lines, fmt.Sprintf("  … and %d more", skipped))
		}
	}
	return strings.Join(lines, "\n")
}

func (s Source) String() string {
	what := string(s.Role)
	if s.Kind != conversation.KindMessage {
		what = string(s.Kind)
	}
	var fate string
	switch {
	case s.Surface == conversation.Current:
		fate = "in view"
	case s.Surface == conversation.LogOnly:
		fate = "in the log alone: it was withdrawn, or never meant for the model"
	case s.HiddenBy == nil:
		fate = fmt.Sprintf("kept by %v", s.KeptBy)
	case s.KeptBy == nil:
		fate = fmt.Sprintf("hidden by %v", s.HiddenBy)
	default:
		fate = fmt.Sprintf("last kept by %v, and hidden by %v", s.KeptBy, s.HiddenBy)
	}
	return fmt.Sprintf("seq %d (%s): %s", s.Seq, what, fate)
}
