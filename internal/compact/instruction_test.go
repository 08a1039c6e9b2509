package compact

import (
	"testing"

	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/tokens"
)

func TestTheInstructionKeepsToItsReserve(t *testing.T) {
	for _, language := range []string{"", "Traditional Chinese"} {
		if size := tokens.PerMessage + tokens.Estimate(document.Instruction(8192, language, true)); size > instructionTokens {
			t.Errorf("%d tokens in %q", size, language)
		}
	}
}
