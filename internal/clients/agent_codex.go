package clients

// Codex.
func init() {
	register(agent{
		name:  "codex",
		signs: []string{"running in the Codex CLI", "You are Codex", "codex_"},
		blocks: append(
			tags(injected, "user_shell_command", "subagent_notification", "turn_aborted", "skill"),
			block{open: "# AGENTS.md instructions", close: "</INSTRUCTIONS>", kind: standing},
			block{open: "<collaboration_mode>", close: "</collaboration_mode>", kind: standing, key: ModeKey},
			block{open: "<permissions instructions>", close: "</permissions instructions>", kind: standing, key: "permissions"},
			tag("multi_agent_mode", standing), tag("command_sessions", standing), tag("user_instructions", standing),
			tag("environment_context", environment),
			block{open: "Another language model started to solve this problem", kind: summary},
		),
		folders: patterns(`<cwd>\s*(?P<path>[^<\n]+)`),
		tools:   map[string]toolKind{"request_user_input": question, "wait": poll, "write_stdin": poll},
		statuses: []status{
			{pattern: re(codexHeader + `(?:Process exited with code|Exit code:) (?P<code>-?\d+)(?:\n|$)`)},
			{pattern: re(codexHeader + `Process running with session ID (?P<handle>\d+)`), outcome: Running, of: shells},
			{pattern: re(codexHeader + `Output:\nExit code: (?P<code>\d+)\nWall time: `)}, // a patch that was given to the shell
			{pattern: re(`"metadata": ?\{"exit_code": ?(?P<code>-?\d+)[^{}]*\}\}$`), last: true},
			{pattern: re(`^Script running with cell ID (?P<handle>\w+)`), outcome: Running},
			// A script's output is a command's status only if it is the command's own result object.
			{pattern: re(codexScript + `\{(?:"\w+":[^,{}]*,)*?"exit_code":(?P<code>-?\d+)`), of: shells},
			{pattern: re(codexScript + `\{(?:"\w+":[^,{}]*,)*?"session_id":(?P<handle>\d+)`), outcome: Running, of: shells},
			{pattern: re(codexScript), of: shells},
			{pattern: re(codexScript), outcome: Succeeded},
			{pattern: re(`^\w+ failed: \w+ \{ message: "Rejected\(`), outcome: Refused},
			{pattern: re(`^(?:unsupported call: |Script (?:failed|terminated)\n|apply_patch verification failed|(?:exec_command|write_stdin) failed|aborted by user)`), outcome: Failed},
			{pattern: re(`^(?:exec command |patch )?rejected(?: by user|: )|^approval policy is `), outcome: Refused},
		},
	})
}

const (
	codexHeader = `^(?:(?:Command|Chunk ID|Wall time): [^\n]*\n)*`
	codexScript = `^Script completed\nWall time[^\n]*\nOutput:\s*`
)
