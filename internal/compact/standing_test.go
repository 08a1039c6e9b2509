package compact_test

import (
	"fmt"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
)

// The host checks that each request fits, and that only a handoff moves the prefix.
func TestInstructionsThatKeepComingNeitherMoveThePrefixNorFillTheWindow(t *testing.T) {
	for name, instruction := range map[string]func(version string) conversation.Content{
		"system messages": func(v string) conversation.Content { return system(v + prose(80)) },
		"a changing environment": func(v string) conversation.Content {
			return user("<environment_context>\n" + v + prose(300) + "</environment_context>")
		},
		"a file for each folder": func(v string) conversation.Content {
			return user("<system-reminder>\nContents of " + v + "/CLAUDE.md:\n" + prose(500) + "</system-reminder>")
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 8192)
			const opening = "# AGENTS.md instructions\n<INSTRUCTIONS>Indent with tabs.</INSTRUCTIONS>"
			h.add(user(opening))
			for n := range 60 {
				h.step(300)
				h.add(instruction(fmt.Sprintf("version-%d.", n)))
			}
			h.Manual = true
			if h.request(); h.handoffs < 3 || holds(h.sent, "version-40.") {
				t.Errorf("%d handoffs; an old version is sent: %t", h.handoffs, holds(h.sent, "version-40."))
			}
			h.wantSent(opening, "version-59.")
		})
	}
}

func TestASupersededInstructionIsCountedButTakesNoRoom(t *testing.T) {
	h := newHost(t, 16000)
	rules := func(version string) conversation.Content {
		return user("# AGENTS.md instructions\n<INSTRUCTIONS>" + version + prose(2000) + "</INSTRUCTIONS>")
	}
	h.add(rules("old"))
	before := h.stepUntil(handedOff)
	h.add(rules("new"))
	if after := h.request(); after.Budget.Fixed > before.Budget.Fixed+200 || after.After < before.After+2000 {
		t.Errorf("fixed went from %d to %d, and the request from %d to %d", before.Budget.Fixed, after.Budget.Fixed, before.After, after.After)
	}
}
