package importer

import (
	"errors"
	"io"
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// readOpencode reads what `opencode export` prints.
func readOpencode(t *transcript, text io.Reader) error {
	rest, err := t.eachMessage(text, "messages", func(raw string) error {
		m := wire.Members(raw)
		info := m.Object("info")
		if err := t.noteMillis(info.Object("time").Get("created")); err != nil {
			return err
		}
		switch info.Text("role") {
		case "user":
			return addOpencodePrompt(t, m.Array("parts"))
		case "assistant":
			t.setText("model", info.Text("modelID"))
			return addOpencodeReply(t, m.Array("parts"))
		}
		return errors.New("the message is neither the user's nor the assistant's")
	})
	info := rest.Object("info")
	t.identify(info.Text("id"), info.Text("parentID"), store.Subagent)
	t.session.Workspace = info.Text("directory")
	return err
}

// addOpencodePrompt keeps what the user gave apart from what opencode added, such as the text of a named file.
func addOpencodePrompt(t *transcript, parts []string) error {
	var given, added []string
	for _, raw := range parts {
		switch part := wire.Members(raw); part.Text("type") {
		case "text":
			if part.Get("synthetic") == "true" {
				added = append(added, textBlock(part.Text("text")))
			} else if part.Get("ignored") != "true" {
				given = append(given, textBlock(part.Text("text")))
			}
		case "file":
			given = append(given, opencodeFile(part))
		case "compaction":
			added = append(added, textBlock("What did we do so far?"))
		case "subtask":
			added = append(added, textBlock("The following tool was executed by the user"))
		default:
			t.skip(part.Text("type"), "agent")
		}
	}
	if err := t.say(byUser, given...); err != nil {
		return err
	}
	return t.say(byProgram, added...)
}

// addOpencodeReply adds a reply, and then the results that its calls hold.
func addOpencodeReply(t *transcript, parts []string) error {
	var reply, results []string
	for _, raw := range parts {
		switch part := wire.Members(raw); part.Text("type") {
		case "text":
			reply = append(reply, textBlock(part.Text("text")))
		case "reasoning":
			reply = append(reply, thinkingBlock(part.Text("text")))
		case "tool":
			id, state := part.Text("callID"), part.Object("state")
			reply, results = append(reply, callBlock(id, part.Text("tool"), state.Get("input"))), append(results, opencodeResult(id, state))
		default:
			t.skip(part.Text("type"), "step-start", "step-finish", "snapshot", "patch", "retry")
		}
	}
	if err := t.say(byModel, reply...); err != nil {
		return err
	}
	return t.say(byUser, results...)
}

func opencodeResult(id string, state wire.Object) string {
	switch state.Text("status") {
	case "completed":
		blocks := []string{textBlock(state.Text("output"))}
		for _, raw := range state.Array("attachments") {
			blocks = append(blocks, opencodeFile(wire.Members(raw)))
		}
		return resultBlock(id, false, blocks...)
	case "error":
		return resultBlock(id, true, textBlock(state.Text("error")), textBlock(state.Object("metadata").Text("output")))
	}
	return "" // it is still running
}

// opencodeFile returns an attachment. A text file is none: it comes as a synthetic part too.
func opencodeFile(part wire.Object) string {
	_, data, inline := strings.Cut(part.Text("url"), ";base64,")
	if !inline || part.Text("mime") == "text/plain" {
		return ""
	}
	return mediaBlock(part.Text("mime"), data)
}
