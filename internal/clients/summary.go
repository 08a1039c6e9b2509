package clients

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

func isSummary(text string) bool {
	for _, opening := range []string{claudeSummary, codexSummary, piSummary, qwenSummary} {
		if strings.HasPrefix(text, opening) || strings.Contains(text, "\n"+opening) {
			return true
		}
	}
	return strings.TrimSpace(text) == opencodeQuestion
}
