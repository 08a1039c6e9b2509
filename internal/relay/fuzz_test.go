package relay

import (
	"strings"
	"testing"
)

// FuzzTemplate checks that every template passes on the first prompt and the
// summary as they are, even if they hold placeholders.
func FuzzTemplate(f *testing.F) {
	f.Add("", "Write {{summary}}.", "Wrote $1.")
	f.Add("{{ summary }} {{{turn}}} {{firstPrompt", "a", "{{firstPrompt}}")
	f.Fuzz(func(t *testing.T, template, firstPrompt, summary string) {
		if CheckTemplate(template) != nil {
			return
		}
		prompt := fill(template, map[string]string{"firstPrompt": firstPrompt, "summary": summary})
		if !strings.Contains(prompt, firstPrompt) || !strings.Contains(prompt, summary) {
			t.Errorf("got %q", prompt)
		}
	})
}
