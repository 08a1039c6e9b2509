package conversation

import "strings"

// How agents introduce the summary with which they replace their own history.
const (
	claudeSummary = "This session is being continued from a previous conversation"
	codexSummary  = "Another language model started to solve this problem"
	piSummary     = "The conversation history before this point was compacted"
	qwenSummary   = "<state_snapshot>"
	// opencode makes its summary the answer to this question.
	opencodeQuestion = "What did we do so far?"
)

// Compacted reports whether a history opens with a client's own summary of an
// earlier one.
func Compacted(history []*Message) bool {
	for _, m := range history {
		if m.Role == Assistant {
			break
		}
		if m.Words == opencodeQuestion && m != history[len(history)-1] {
			return true
		}
		for _, opening := range []string{claudeSummary, codexSummary, piSummary, qwenSummary} {
			if m.Role == User && (strings.HasPrefix(m.Text, opening) || strings.Contains(m.Text, "\n"+opening)) {
				return true
			}
		}
	}
	return false
}
