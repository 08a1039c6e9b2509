package importer

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// readCline reads the messages of a session of Cline's CLI, which are nearly those of the Messages API.
func readCline(t *transcript, text io.Reader) error {
	rest, err := t.eachMessage(text, "messages", func(raw string) error {
		m := wire.Members(raw)
		if err := t.noteMillis(m.Get("ts")); err != nil {
			return err
		}
		t.setText("model", m.Object("modelInfo").Text("id"))
		blocks := []string{textBlock(m.Text("content"))}
		for _, block := range m.Array("content") {
			blocks = append(blocks, clineBlock(block))
		}
		switch role, metadata := m.Text("role"), m.Object("metadata"); {
		case role == "assistant":
			return t.say(byModel, blocks...)
		case role != "user":
			return errors.New("the message is neither the user's nor the assistant's")
		case metadata.Text("displayRole") == "system" || metadata.Get("userRunSpan") == "0":
			return t.say(byProgram, blocks...)
		}
		return t.say(byUser, blocks...)
	})
	name, parent := rest.Text("sessionId"), rest.Object("origin").Text("parentThreadId")
	t.identify(name, parent, store.Subagent)
	t.setText("system", rest.Text("system_prompt"))
	t.session.Workspace = wire.Members(t.file.beside(filepath.Base(cmp.Or(parent, name)) + ".json")).Text("cwd")
	return err
}

func clineBlock(raw string) string {
	switch block := wire.Members(raw); block.Text("type") {
	case "image":
		if data := block.Text("data"); data != "" {
			return mediaBlock(block.Text("mediaType"), data)
		}
	case "tool_result":
		return resultBlock(block.Text("tool_use_id"), block.Get("is_error") == "true", clineResult(block.Get("content"))...)
	}
	return raw
}

// clineResult returns the blocks of a result. Most are JSON, which a model gets as text, with any images after it.
func clineResult(content string) (blocks []string) {
	items := wire.Elements(content)
	switch {
	case !wire.IsData(content):
		for _, raw := range items {
			blocks = append(blocks, clineBlock(raw))
		}
		return append(blocks, textBlock(wire.Unquote(content)))
	case items == nil:
		return []string{textBlock(content)}
	}
	for i, raw := range items {
		item := wire.Members(raw)
		var kept []string
		for _, part := range item.Array("result") {
			if wire.Members(part).Text("type") == "image" {
				blocks = append(blocks, clineBlock(part))
			} else {
				kept = append(kept, part)
			}
		}
		if item.Array("result") != nil {
			items[i] = item.With("result", wire.Array(kept...)).String()
		}
	}
	return append([]string{textBlock(wire.Array(items...))}, blocks...)
}
