package sidecar

import (
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/session"
)

// kindNote is that of an edit which rewrites the note of pins.
const kindNote conversation.Kind = "note"

// An edit replaces nodes of DSH's surface, from Start to End, with Text.
type edit struct {
	// Kind is "handoff", "excerpt" or "note".
	Kind  conversation.Kind `json:"kind"`
	Start conversation.Seq  `json:"start"`
	End   conversation.Seq  `json:"end"`
	Text  string            `json:"text"`
	// Writer is the route that DSH's log names for a handoff.
	Writer routeName `json:"writer"`
}

// edits puts a plan in DSH's terms. It leaves out what touches a pending
// message, and reports whether there was any.
func (s *mirror) edits(in session.Request, plan compact.Plan, inTurn bool) (edits []edit, deferred bool) {
	writer := s.envelope.route.name()
	if in.Policy.SummarizationModel != "" {
		writer = routeName{in.Policy.SummarizationProvider, in.Policy.SummarizationModel}
	}
	for _, e := range plan.Edits {
		if e.Replaces.Last > s.log.Head() {
			deferred = true
			continue
		}
		if !inTurn && e.Kind == conversation.KindExcerpt {
			continue // DSH rewrites a result only within a turn; the next one does it if it must
		}
		nodes := slices.DeleteFunc(slices.Clone(in.Log.Surface), func(node *conversation.Event) bool { return !e.Replaces.Covers(node.Span()) })
		edits = append(edits, edit{e.Kind, nodes[0].Seq, nodes[len(nodes)-1].Seq, e.Text, writer})
	}
	return edits, deferred
}
