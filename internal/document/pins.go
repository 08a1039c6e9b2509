package document

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

const pinsHeading = "## Pinned by the user (these words still apply)\n"

// Pins lists the pins that fit a budget, each whole and exactly as it was written.
func Pins(pins []conversation.Pin, budget int) string {
	if len(pins) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString(pinsHeading)
	left := 0
	for _, pin := range pins {
		if size := PinSize(pin); size <= budget {
			budget -= size
			b.WriteString("- " + pin.Text + "\n")
		} else {
			left++
		}
	}
	if left > 0 {
		fmt.Fprintf(&b, "(This window has no room for %d more.)\n", left)
	}
	return b.String()
}

// PinSize returns what pins take of a handoff, in estimated tokens.
func PinSize(pins ...conversation.Pin) (size int) {
	for _, pin := range pins {
		size += tokens.Estimate(pin.Text) + 2
	}
	return size
}
