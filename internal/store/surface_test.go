package store_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
)

func TestSurfacePagesMatchTheReplayedLog(t *testing.T) {
	st := open(t, t.TempDir())
	fork(t, st, "parent", "", 0, strings.Fields("1 2 3 4 5 6 7 8")...)
	fork(t, st, "s", "parent", 7)
	for i, step := range []struct {
		kind        conversation.Kind
		first, last conversation.Seq
	}{
		{conversation.KindExcerpt, 3, 3},
		{conversation.KindClientOnly, 0, 0},
		{conversation.KindMessage, 0, 0},
		{conversation.KindHandoff, 2, 4},
		{conversation.KindExcerpt, 10, 10},
		{conversation.KindExcerpt, 10, 10},
		{conversation.KindRetraction, 7, 10},
		{conversation.KindLookup, 0, 0},
		{conversation.KindHandoff, 1, 5},
	} {
		change := messages(conversation.Seq(7+i), string(step.kind)+strings.Repeat("'", i))
		change.Events[0].Kind, change.Events[0].Replaces = step.kind, conversation.Span{First: step.first, Last: step.last}
		must(t, st.Append(t.Context(), "s", change))
		events, err := st.Events(t.Context(), "s")
		must(t, err)
		surface := conversation.NewLog(events).Snapshot().Surface
		edits, err := st.Edits(t.Context(), "s")
		must(t, err)
		for _, e := range events {
			if got, _ := edits.Visibility(e.Seq, e.Kind); (got == conversation.Current) != slices.Contains(surface, e) {
				t.Errorf("after step %d, seq %d is %s, but the surface disagrees", i, e.Seq, got)
			}
		}
		for at, e := range surface {
			page, err := st.SurfacePage(t.Context(), "s", e.Span().First, 3)
			if want := textsOf(surface[at:min(at+3, len(surface))]); err != nil || textsOf(page) != want {
				t.Errorf("after step %d, from %d: %q, %v; want %q", i, e.Span().First, textsOf(page), err, want)
			}
		}
	}
}
