package document

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
)

func TestReadTakesWhatAPersonSaves(t *testing.T) {
	want := Summary{State: {"None of it works", "First prompt", "run\nmake"}, NextStep: {"1. wax"}}
	var l Ledger
	pins := []conversation.Pin{{Text: "one\n## State\n- not a section"}}
	for name, text := range map[string]string{
		"as written":      want.String(),
		"a whole handoff": l.Render(want, false, Layout{Pins: pins, PinRoom: 100}),
		"on Windows":      "\ufeff" + strings.ReplaceAll(want.String(), "\n", "\r\n"),
		"by hand":         "\n# state\n\n* None of it works\nFirst prompt\n- run\n  | make\n\n### NEXT STEPS: 1. wax  \n",
	} {
		got, err := Read(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestReadDropsNothingInSilence(t *testing.T) {
	for text, want := range map[string]string{
		"The port is 8443.\n## State\n- a": "line 1 is in no section",
		"## State\n- a\n## Notes\n- b":     "line 3 is in no section",
		"## State\n- a\n```\n## Files\n":   "not closed",
	} {
		if _, err := Read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("## State\n- a\n  b\n```go\n# c\n```\n## Files: x\n-\n")
	f.Add("# Context Handoff\n\n" + pinsHeading + "- a\n\n" + preface + "\n## Objective\n- (none)\n" + ledgerHeading)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Read(text)
		if err != nil {
			return
		}
		if again, err := Read(first.String()); err != nil || again.String() != first.String() {
			t.Errorf("%v: %q was read back as %q", err, first.String(), again.String())
		}
	})
}
