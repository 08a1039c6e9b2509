package conversation_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
)

func BenchmarkRestore(b *testing.B) {
	body := strings.Repeat("The cart keeps a total for each order.\n", 20)
	for name, texts := range map[string][2]string{
		"blanked":     {"<returncode>0</returncode>%d" + body, "Hidden: %d"},
		"unknown":     {"Tool output: %d" + body, "Hidden: %d"},
		"moved block": {"Part %d" + body + "You have 9 steps left.", "Part %d" + body},
		"unrelated":   {"Part %d" + body, "%d?"},
	} {
		for _, size := range []int{500, 5000} {
			var transcript []*conversation.Event
			var history []*conversation.Message
			input := func(text string) *conversation.Message {
				return conversation.Plain(conversation.Content{Role: conversation.User, Text: text})
			}
			for i := range size / 2 {
				reply := conversation.Plain(conversation.Content{Role: conversation.Assistant, Text: fmt.Sprint(body, "```bash\ncat ", i, "\n```")})
				transcript = append(transcript,
					conversation.NewEvent(conversation.KindMessage, input(fmt.Sprintf(texts[0], i))),
					conversation.NewEvent(conversation.KindMessage, reply))
				history = append(history, input(fmt.Sprintf(texts[1], i)), reply)
			}
			new(conversation.Log).Number(transcript...)
			history = append(history, input("You have 8 steps left."))
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for b.Loop() {
					if r, ok := conversation.Restore(transcript, history, nil); ok {
						r.Align(transcript)
					}
				}
			})
		}
	}
}
