package clients

// Qwen Code, and Gemini CLI, from which it descends.
func init() {
	register(agent{name: "gemini", signs: []string{"You are Gemini CLI", "GeminiCLI/"}})
	register(agent{
		name:  "qwen",
		signs: []string{"You are Qwen Code", "QwenCode/"},
		blocks: []block{
			tag("state_snapshot", summary),
			tag("session_context", standing),
			{open: "[User message received during tool execution]:", kind: spoken},
			{open: "--- Content from referenced files ---"},
		},
		forms: []form{
			{prefix: "This is the Qwen Code. We are setting up the context", pattern: re(`(?s)(?P<standing>.*)`)},
			{prefix: "This is the Gemini CLI. We are setting up the context", pattern: re(`(?s)(?P<standing>.*)`)},
			{prefix: "System: Please continue."},
		},
		modes:        []string{"The approval mode changed"},
		fileHeadings: patterns(`^--- Context from: (?P<path>.+) ---`),
		folders:      patterns(`I'm currently working in the directory: (?P<path>[^\n]+)`),
		tools:        map[string]toolKind{"ask_user_question": question, "ask_user": question, "task_stop": stop},
		statuses: []status{
			{pattern: re(`^Tool "[\w.-]+" (?:not found|is a built-in tool that is disabled)`), outcome: Failed},
			{pattern: re(`^(?:\[Operation Cancelled\]|Qwen Code requires permission to use|Tool execution (?:for [^\n]* )?denied|Tool blocked by plan mode)`), outcome: Refused},
			{pattern: re(`\nExit Code: (?P<code>-?\d+)(?:\n(?:Signal|Background PIDs|Process Group PGID): [^\n]*)*$`), last: true, of: shells},
			{pattern: re(`^Background shell started\.\nid: (?P<handle>\S+)`), outcome: Running, of: shells},
			{pattern: re(`^\[File [^\n]* unchanged since last read`), outcome: Succeeded, of: fileTools, stub: true},
		},
		switches: []modeSwitch{
			{"exit_plan_mode", "User approved."},
			{"exit_plan_mode", "Leader approved."},
			{"exit_plan_mode", "User has approved"},
			{"enter_plan_mode", "Plan mode is"},
			{"enter_plan_mode", "Switching to Plan mode"},
		},
		answers: patterns(`(?s)(?:^User has provided the following answers:\s*|\n)\*\*(?P<question>[^\n]+?)\*\*: (?P<words>.*?)(?:(?P<next>\n\*\*)|$)`),
	})
}
