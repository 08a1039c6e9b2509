package clients

// OpenHands, with native calls or with calls written as text.
func init() {
	register(agent{
		name:   "openhands",
		signs:  []string{"You are OpenHands agent"},
		blocks: append(tags(standing, "REPOSITORY_INFO", "REPOSITORY_INSTRUCTIONS", "RUNTIME_INFORMATION"), tag("EXTRA_INFO", injected)),
		forms: []form{
			{prefix: "EXECUTION RESULT of [", pattern: re(`(?s)\]:\s*(?P<output>.*)`), result: true},
			{prefix: "Please continue working on the task on whatever approach you think is suitable."},
		},
		tools:     map[string]toolKind{"execute_bash": lastingShell},
		textCalls: []textCall{{pattern: re(`(?s)<function=(?P<tool>[\w-]+)>(?P<body>.*?)(?:</function>|$)`)}},
		statuses: []status{
			{pattern: re(`\[The command has no new output after[^\n]*\]$|\[Command finished with exit code -1\]$`), last: true, outcome: Running, of: shells},
			{pattern: re(`\[(?:The command completed|Command finished) with exit code (?P<code>\d+)\.?\]` +
				`(?:\n\[(?:Current working directory|Python interpreter|Command finished)[^\n]*\])*$`), last: true, of: shells},
			{pattern: re(`^Action (?:has been )?rejected`), outcome: Refused},
		},
	})
}
