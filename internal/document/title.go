package document

import "github.com/handoff/handoff/internal/conversation"

// Title names a conversation by the start of its first prompt.
func Title(messages []*conversation.Message) string {
	for _, m := range messages {
		if m.Words != "" {
			return Line(m.Words, 24)
		}
	}
	return ""
}
