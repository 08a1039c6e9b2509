package clients

// pi.
func init() {
	register(agent{
		name:  "pi",
		signs: []string{" inside pi, a coding agent"},
		blocks: []block{
			{open: "The conversation history before this point was compacted", kind: summary},
			{open: "The following is a summary of a branch that this conversation came back from"},
			{open: `<skill name="`, close: "</skill>"},
		},
		forms: []form{{prefix: "Ran `", pattern: re("(?s)^Ran `(?P<command>.+?)`\n(?P<output>(?:```\n|\\(no output\\)).*)"), result: true}},
		statuses: []status{
			{pattern: re(`(?:^|\n)Command exited with code (?P<code>\d+)$`), last: true, of: shells},
			{pattern: re(`(?:^|\n)(?:Command aborted|Command timed out after \d+ seconds|\(command cancelled\))$`), last: true, outcome: Failed, of: shells},
			{pattern: re(`^(?:Tool execution was blocked|Skipped due to queued user message)`), outcome: Refused},
			{pattern: re(`^(?:Validation failed for tool |No result provided$)`), outcome: Failed},
		},
	})
}
