package compact_test

import (
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
)

func TestFailureAmongCallsWithoutIDsExplainsItsOwnTool(t *testing.T) {
	const failure = "failed to parse function arguments"
	reply := conversation.Content{Role: conversation.Assistant, Calls: []conversation.Call{{Name: "read"}, {Name: "grep"}}}
	for name, c := range map[string]struct{ failing, other string }{"in order": {}, "by name": {"read", "grep"}} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 16<<10)
			h.FullDescription = func(tool string) string { return "All about " + tool }
			explained := func() (all []string) {
				if _, err := h.fit(t.Context()); err != nil {
					t.Fatal(err)
				}
				for _, e := range h.input().Surface {
					if _, tool, ok := strings.Cut(e.Text, "All about "); ok {
						all = append(all, tool)
					}
				}
				return all
			}
			answer := func(tool, text string) conversation.Content {
				return conversation.Content{Role: conversation.Tool, Tool: tool, Text: text}
			}
			h.add(reply, answer(c.failing, failure), answer(c.other, "No match."))
			if got := strings.Join(explained(), " "); got != "read" {
				t.Errorf("explained %q, want read", got)
			}
			h.add(reply, answer(c.failing, failure), answer(c.other, failure))
			if got := strings.Join(explained(), " "); got != "read grep" {
				t.Errorf("explained %q, want read and then grep", got)
			}
		})
	}
}
