package importer

import (
	"cmp"
	"io"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// readCodex reads a Codex rollout, whose items are those of the Responses API.
func readCodex(t *transcript, text io.Reader) error {
	return t.eachRecord(text, func(record wire.Object) error {
		t.noteTime(record.Text("timestamp"))
		switch record.Text("type") {
		case "session_meta":
			if t.session.ID == "" { // a fork's log repeats its parent's after its own
				describeCodex(t, record.Object("payload"))
			}
		case "turn_context":
			t.setText("model", record.Object("payload").Text("model"))
		case "response_item":
			return t.addRaw(conversation.KindMessage, cmp.Or(record.Get("payload"), "null"), false)
		case "compacted":
			if summary := record.Object("payload").Text("message"); summary != "" {
				return t.addRaw(conversation.KindMessage, t.dialect.Write(conversation.Content{Role: conversation.User, Text: summary}).Raw, true)
			}
		}
		return nil
	})
}

func describeCodex(t *transcript, meta wire.Object) {
	t.session = store.Session{
		ID: t.sessionID(meta.Text("id")), ClientID: meta.Text("id"), Workspace: meta.Text("cwd"), Created: t.clock,
		Parent: t.sessionID(meta.Text("forked_from_id")), Relation: store.Fork,
	}
	spawn := meta.Object("source").Object("subagent").Object("thread_spawn")
	if parent := cmp.Or(meta.Text("parent_thread_id"), spawn.Text("parent_thread_id")); parent != "" {
		t.session.Parent, t.session.Relation = t.sessionID(parent), store.Subagent
	}
	t.setText("instructions", meta.Object("base_instructions").Text("text"))
}
