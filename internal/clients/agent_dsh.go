package clients

// DSH. Its own log also says which user messages are a person's.
func init() {
	register(agent{
		name:  "dsh",
		signs: []string{"deepseek-harness/"},
		blocks: []block{
			{open: "Current runtime context. This snapshot supersedes", kind: standing, key: "runtime context"},
			{open: "Current runtime context: none.", kind: standing, key: "runtime context"},
			{open: "<skill_content", close: "</skill_content>"},
		},
		fileHeadings: patterns(`^(?:(?:Additional|Updated) instructions from|Instructions removed): (?P<path>.+)`),
		tools:        map[string]toolKind{"job_output": poll, "job_kill": stop},
		statuses: []status{
			{pattern: re(`(?:^|\n)\[exit code: (?P<code>-?\d+)\]$`), last: true, of: shells},
			{pattern: re(`(?:^|\n)\[(?:timed out after|killed by signal)[^\n]*\]$`), last: true, outcome: Failed, of: shells},
			{pattern: re(`^started background job (?P<handle>\S+)`), outcome: Running, of: shells},
			{pattern: re(`\[status: (?:running|stopping)[^\n]*\]$`), last: true, outcome: Running, of: shells},
			{pattern: re(`\[status: \w+(?:, exit code:? (?P<code>\d+))?[^\n]*\]$`), last: true, of: shells},
			{pattern: re(`(?s)^(?:Error: )?The user chose to keep planning(?:; their feedback: (?P<words>.*))?`), outcome: Refused},
		},
		switches: []modeSwitch{{"exit_plan_mode", "Plan approved"}},
	})
}
