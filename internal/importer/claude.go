package importer

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// A claudeReader reads a Claude Code log. That has a record for each block of a
// reply. They stay apart, as the Messages API allows, so that a log which was
// read in the middle of a reply is still the start of the finished one.
type claudeReader struct {
	*transcript
	seen     map[string]bool // by uuid: resuming a session can repeat records
	subagent bool            // the whole log is a subagent's
}

func readClaude(t *transcript, text io.Reader) error {
	c := &claudeReader{transcript: t, seen: map[string]bool{}}
	return t.eachRecord(text, c.record)
}

func (c *claudeReader) record(record wire.Object) error {
	role, message := record.Text("type"), record.Object("message")
	content := message.Get("content")
	switch attachment := record.Object("attachment"); {
	case attachment.Text("type") == "queued_command" && attachment.Get("prompt") != "": // typed while the agent worked
		role, content = "user", attachment.Get("prompt")
	case role != "user" && role != "assistant":
		return nil
	case content == "":
		return errors.New("the message has no content")
	}
	if id := idOf(record, "uuid"); id != "" {
		if c.seen[id] {
			return nil
		}
		c.seen[id] = true
	}
	sidechain := record.Get("isSidechain") == "true"
	if c.events == 0 { // some versions open a session's own log with a nameless subagent's warm-up
		c.subagent = sidechain && record.Text("agentId") != ""
	}
	c.noteTime(record.Text("timestamp"))
	c.describe(record)

	kind := conversation.KindMessage
	if sidechain && !c.subagent { // older versions log subagents among the rest
		kind = conversation.KindClientOnly
	} else if model := message.Text("model"); !strings.HasPrefix(model, "<") { // as in "<synthetic>"
		c.setText("model", model)
	}
	injected := sidechain || record.Get("isMeta") == "true" || record.Get("isCompactSummary") == "true"
	return c.addRaw(kind, wire.Object{{Name: "role", Value: wire.Marshal(role)}, {Name: "content", Value: content}}.String(), injected)
}

// describe takes the first cwd but the last session id, since a resumed
// session's log may open with records of the one before.
func (c *claudeReader) describe(record wire.Object) {
	s := &c.session
	s.Workspace = cmp.Or(s.Workspace, record.Text("cwd"))
	name := record.Text("sessionId")
	if name == "" || name == s.ClientID {
		return
	}
	if s.ID != "" {
		s.Parent, s.Relation = s.ID, store.Fork
	}
	s.ID, s.ClientID = c.sessionID(name), name
	if c.subagent {
		s.Parent, s.Relation = s.ID, store.Subagent
		s.ID = c.sessionID(name + "/" + record.Text("agentId"))
	}
}
