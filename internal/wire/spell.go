package wire

import "github.com/handoff/handoff/internal/conversation"

// Spell returns the raw messages, with our user text joined to its neighbours
// as Outgoing.Messages describes. Surround puts text around the content of a
// raw user message or tool result, or returns "" if that has no place for it.
func Spell(d Dialect, messages []*conversation.Message, surround func(before, raw, after string) string) []string {
	raws := make([]string, 0, len(messages))
	var last *conversation.Message
	waiting := "" // the text of the last raw message, if all of it is ours
	for _, m := range messages {
		raw, joined := Spelled(d, m).Raw, ""
		ours := m.Raw == "" && m.Role == conversation.User
		switch {
		case waiting != "" && m.Role == conversation.User:
			joined = surround(waiting+"\n\n", raw, "")
		case ours && last != nil && (last.Role == conversation.User || last.Role == conversation.Tool):
			joined = surround("", raws[len(raws)-1], "\n\n"+m.Text)
		}
		switch {
		case ours && joined == "":
			waiting = m.Text
		case ours && waiting != "":
			waiting += "\n\n" + m.Text
		default:
			waiting = ""
		}
		if last = m; joined != "" {
			raws[len(raws)-1] = joined
		} else {
			raws = append(raws, raw)
		}
	}
	return raws
}

// Spelled returns m, written anew if it has no Raw form in the dialect.
func Spelled(d Dialect, m *conversation.Message) *conversation.Message {
	if m.Dialect == d.Name() && m.Raw != "" {
		return m
	}
	return d.Write(m.Content)
}
