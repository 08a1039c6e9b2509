package clients

// SWE-agent.
func init() {
	register(agent{
		forms: []form{
			{prefix: "OBSERVATION:\n", pattern: re(`(?s)\n(?P<output>.*)`), result: true},
			{prefix: "Your command ran successfully and did not produce any output.", result: true},
			{prefix: "Your output was not formatted correctly."},
			{prefix: "[File: ", pattern: re(`^\[File: [^\n]+ lines total\)\]`), result: true},
		},
		textCalls: []textCall{{"bash", re("(?s)(?:^|\n\n|[.:]\n)```\n(?P<command>.*?)\n```\\s*$")}},
		statuses: []status{
			{pattern: re(`^(?:OBSERVATION:\n)?The command '[^\n]*' was cancelled because it took more than`), outcome: Failed, of: shells},
			{
				pattern: re(`^(?:OBSERVATION:\n)?(?:No replacement was performed|Invalid |The path \S+ (?:does not exist|is not)|File already exists at|Parameter )`),
				outcome: Failed, of: fileTools,
			},
		},
	})
}
