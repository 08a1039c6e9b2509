package conversation

import (
	"strings"
	"testing"
)

// FuzzUserMessage checks that splitting a message into a person's words and
// standing instructions invents no text, and keeps an opening line of prose.
func FuzzUserMessage(f *testing.F) {
	f.Add("<system-reminder>\n# claudeMd\nUse tabs.</system-reminder>\nFix it.")
	f.Add("  <environment_context>x</environment_context><skill>unclosed\n[Image: source: a]")
	f.Fuzz(func(t *testing.T, rest string) {
		const prose = "Please read this."
		text := prose + "\n" + rest
		m := Plain(Content{Role: User, Text: text})
		if !strings.HasPrefix(m.Words, prose) {
			t.Errorf("the words are %q", m.Words)
		}
		var standing strings.Builder
		for _, state := range m.States {
			standing.WriteString(state.Text + "\n")
		}
		for word := range strings.FieldsSeq(m.Words + "\n" + standing.String()) {
			if !strings.Contains(text, word) {
				t.Errorf("%q is not in the message", word)
			}
		}
	})
}
