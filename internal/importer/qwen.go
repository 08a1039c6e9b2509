package importer

import (
	"errors"
	"io"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// readQwen reads a log of Qwen Code. Its records are like Claude Code's, but hold the Gemini API's parts.
func readQwen(t *transcript, text io.Reader) error {
	after := map[string]int{"": 0} // how many events there were after each record, by uuid
	return t.eachRecord(text, func(record wire.Object) error {
		t.noteTime(record.Text("timestamp"))
		if t.session.ID == "" {
			describeQwen(t, record)
		}
		if kept, ok := after[record.Text("parentUuid")]; ok && record.Text("subtype") == "rewind" {
			if err := t.rewind(kept); err != nil {
				return err
			}
		}
		err := addQwen(t, record)
		if id := idOf(record, "uuid"); id != "" {
			after[id] = t.events
		}
		return err
	})
}

func describeQwen(t *transcript, record wire.Object) {
	name := record.Text("sessionId")
	t.identify(name, record.Object("forkedFrom").Text("sessionId"), store.Fork)
	if agent := record.Text("agentId"); agent != "" && record.Get("isSidechain") == "true" {
		t.identify(name+"/"+agent, name, store.Subagent)
	}
	t.session.Workspace = record.Text("cwd")
}

func addQwen(t *transcript, record wire.Object) error {
	message := record.Object("message")
	switch kind, subtype := record.Text("type"), record.Text("subtype"); {
	case subtype == "chat_compression": // the summary opens the new history, and the rest is logged already
		if history := record.Object("systemPayload").Array("compressedHistory"); len(history) > 0 {
			return t.say(byProgram, partBlocks(partsOf(wire.Members(history[0]).Get("parts")))...)
		}
		return nil
	case message == nil || kind == "system":
		return nil
	case message.Get("parts") == "":
		return errors.New("the message has no parts")
	default:
		t.setText("model", record.Text("model"))
		return t.say(qwenVoice(record), partBlocks(partsOf(message.Get("parts")))...)
	}
}

func qwenVoice(record wire.Object) voice {
	switch kind, subtype := record.Text("type"), record.Text("subtype"); {
	case kind == "assistant":
		return byModel
	case kind != "user" || record.Get("isSidechain") == "true":
		return byProgram
	case record.Text("provenance") == "real_user", record.Get("provenance") == "" && (subtype == "" || subtype == "mid_turn_user_message"):
		return byUser
	default: // a notification, a timer or a goal
		return byProgram
	}
}
