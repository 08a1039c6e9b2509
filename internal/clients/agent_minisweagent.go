package clients

// mini-swe-agent, with native calls or with commands written as text.
func init() {
	register(agent{
		name:  "mini",
		signs: []string{"You are a helpful assistant that can interact with a computer"},
		forms: []form{
			// The rest of its first message says how to work and how to finish.
			{
				prefix:  "Please solve this issue: ",
				pattern: re(`(?s)^Please solve this issue: (?P<words>.*?)\n+(?P<standing>You can execute bash commands and edit files.*)`),
			},
			{prefix: "<returncode>", result: true},
			{prefix: "<exception>", result: true},
			{prefix: "{", pattern: re(`^\{\s*"returncode": `), result: true},
			{prefix: "The last command <command>", result: true},
			{prefix: "Commands not executed. The user rejected", pattern: re(`(?s)following message: (?P<words>.*)|$`), result: true},
			{prefix: "Command not executed. The user rejected", pattern: re(`(?s)following message: (?P<words>.*)|$`), result: true},
			{prefix: "Interrupted by user: ", pattern: re(`(?s): (?P<words>.*)`)},
			{prefix: "The user added a new task: ", pattern: re(`(?s): (?P<words>.*)`)},
			{prefix: "Tool call error:\n\n<error>"},
			{prefix: "Format error:\n\n<error>"},
			{prefix: "Please always provide EXACTLY ONE action in triple backticks"},
			{prefix: "Your previous response reached the output token limit"},
		},
		textCalls: []textCall{
			{"bash", re("(?s)```(?:mswea_bash_command|bash|sh)[ \t]*\n(?P<command>.*?)\n```")},
			{"bash", re(`(?s)<mswea_bash_command>(?P<command>.*?)</mswea_bash_command>`)},
		},
		statuses: []status{
			{pattern: re(`^Commands? not executed\. |^<exception>action was not executed|^\{\s*"returncode": -1,\s*"output": "",\s*"exception_info": "action was not executed`), outcome: Refused, of: shells},
			{pattern: re(`(?s)^(?:<exception>.*?</exception>\s*)?<returncode>(?P<code>-?\d+)<`), of: shells},
			{pattern: re(`^\{\s*"returncode": ?(?P<code>-?\d+)`), of: shells},
			{pattern: re(`^The last command <command>`), outcome: Failed, of: shells},
		},
	})
}
