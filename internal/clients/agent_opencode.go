package clients

// opencode. It words answers and the working folder as Claude Code does.
func init() {
	register(agent{
		name:   "opencode",
		signs:  []string{"You are opencode", "opencode/"},
		blocks: []block{{open: "Called the Read tool with the following input:", close: "</content>"}},
		forms: []form{
			// It makes its summary the answer to this question.
			{prefix: "What did we do so far?", pattern: re(`^(?P<words>What did we do so far\?)$`), summary: true},
			{prefix: "The following tool was executed by the user"},
			{prefix: "Continue if you have next steps, or stop and ask for clarification"},
		},
		modes:        []string{"Your operational mode has changed"},
		fileHeadings: patterns(`^Instructions from: (?P<path>.+)`),
		tools:        map[string]toolKind{"question": question},
		statuses: []status{
			{pattern: re(`(?s)^(?:Error: )?The user rejected permission to use this specific tool call(?: with the following feedback: (?P<words>.*))?`), outcome: Refused},
			{pattern: re(`^(?:Error: )?The user (?:has specified a rule which prevents|dismissed this question)`), outcome: Refused},
			{pattern: re(`^\[?Tool execution (?:aborted|was interrupted)`), outcome: Failed},
			{pattern: re(`(?s)_metadata>\n[^<]*(?:terminated command|User aborted)[^<]*</\w+_metadata>$`), last: true, outcome: Failed, of: shells},
		},
		switches: []modeSwitch{{"plan_exit", "User approved switching"}, {"plan_enter", "User confirmed to switch"}},
		wrappers: []wrapper{{"read", "filePath", re(`(?s)^(?:<path>(?P<path>[^\n]*)</path>|<file>|<content>).*</(?:content|file)>`)}},
	})
}
