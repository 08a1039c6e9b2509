package sidecar

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/wire"
)

// DSH sends a model only what it has logged. So until a handoff shows the pins, one
// logged message does, which is rewritten as they change.

const (
	// noteAuthor is the plugin that DSH's log names for that message.
	noteAuthor = "handoff-pins"
	// spentNote stands in its place once it has nothing to show, since DSH removes no message.
	spentNote = "(This note is no longer needed.)"
)

func isNote(e *conversation.Event) bool {
	if e.Role != conversation.User || e.Origin == conversation.FromHuman || e.Kind == conversation.KindHandoff {
		return false
	}
	source := wire.Members(e.Raw).Object("source")
	return source.Text("plugin") == noteAuthor || strings.TrimPrefix(source.Text("kind"), "plugin:") == noteAuthor
}

// reviseNote adds to a result what makes a prompt show its pins.
func (r *fitResult) reviseNote(prompt *session.Prompt) {
	i := slices.IndexFunc(prompt.Surface, isNote)
	if i < 0 {
		r.Note = prompt.NoteOfPins(nil)
		return
	}
	old := prompt.Surface[i]
	if text := cmp.Or(prompt.NoteOfPins(old), spentNote); text != old.Text {
		r.Edits = append(r.Edits, edit{Kind: kindNote, Start: old.Seq, End: old.Seq, Text: text})
	}
}
