package clients

// Cline, with native calls or with calls written as XML.
func init() {
	register(agent{
		name:  "cline",
		signs: []string{"You are Cline", "Cline/"},
		blocks: append(
			tags(spoken, "task", "feedback", "answer", "user_message"),
			block{open: "<user_input", close: "</user_input>", kind: spoken},
			tag("environment_details", injected),
			block{open: "<file_content path=", close: "</file_content>"},
			block{open: "<folder_content path=", close: "</folder_content>"},
			block{open: "<url_content url=", close: "</url_content>"},
			block{open: "<explicit_instructions", close: "</explicit_instructions>"},
			block{open: "# task_progress "},
			block{open: "# TODO LIST UPDATE REQUIRED"},
		),
		forms: []form{
			{prefix: "[", pattern: re(`(?s)^\[[a-z_]+(?: [^\n]*)?\] Result:\s*(?P<output>.*?)\s*(?:<environment_details>.*)?$`), result: true, framed: true},
			{prefix: "[SYSTEM]"},
			{prefix: "[ERROR] You did not use a tool"},
			{prefix: "[TASK RESUMPTION]", pattern: re(`(?s)^(?:.*?<user_message>(?P<words>.*?)</user_message>)?`)},
		},
		folders: patterns(`# Current Working Directory \((?P<path>[^\n]+)\) Files`, `Working Directory: (?P<path>[^\n]+)`),
		tools: map[string]toolKind{
			"ask_followup_question": question, "attempt_completion": question, "plan_mode_respond": question, "ask_question": question,
		},
		batches:   map[string]string{"run_commands": "commands", "read_files": "files"},
		textCalls: []textCall{{pattern: re(`(?s)<(?P<tool>[a-z]+(?:_[a-z]+)+)>\s*(?P<body><\w+>.*</\w+>)\s*</[a-z]+(?:_[a-z]+)+>`)}},
		statuses: []status{
			{pattern: re(`^\{"error":"(?:Command not executed:|[^\n]* -- NOT a tool or system failure)`), outcome: Refused},
			{pattern: re(`^\[Command exited with code (?P<code>\d+)\]`), of: shells},
			{pattern: re(`^\{"query":"(?:[^"\\]|\\.)*","result":.*"success":true\}$`), outcome: Succeeded, of: fileTools},
			{pattern: re(`^\{"query":"(?:[^"\\]|\\.)*","result":.*"success":false\}$`), outcome: Failed, of: fileTools},
			{pattern: re(`(?s)^The user denied this operation(?:.*?<feedback>(?P<words>.*?)</feedback>)?`), outcome: Refused},
			{pattern: re(`^The tool execution failed with the following error`), outcome: Failed},
			{pattern: re(`^Command (?:executed successfully \(|failed with )exit code (?P<code>\d+)`), of: shells},
			{pattern: re(`^Command is still running`), outcome: Running, of: shells},
		},
		answers: patterns(`(?s)<(?:answer|feedback|user_message)>(?P<words>.*?)</(?:answer|feedback|user_message)>`),
	})
}
