package clients

import (
	"slices"
	"strings"
)

// smolagents.
func init() {
	register(agent{
		forms: []form{
			{prefix: "New task:\n", pattern: re(`(?s)\n(?P<words>.*)`)},
			{prefix: "Observation:\n", pattern: re(`(?s)\n(?P<output>.*)`), result: true, sequel: nextTask},
			{prefix: "Call id: ", pattern: re(`(?s)^Call id: \S+\n(?:Observation:\n)?(?P<output>.*)`), result: true, sequel: nextTask},
			{prefix: "Error:\n", pattern: re(`\nNow let's retry: take care not to repeat previous errors!`), result: true, sequel: nextTask},
			{prefix: "Now proceed and carry out this plan."},
		},
		textCalls: []textCall{
			{"python", re("(?s)(?:<code>|```(?:py|python)\n)(?P<code>.*?)(?:</code>|```|\nCalling tools:|$)")},
			{pattern: re(`'function': \{'name': '(?P<tool>\w+)', 'arguments': (?P<literal>\{.*?\})\}\}`)},
		},
		statuses: []status{
			{pattern: re(`\nNow let's retry: take care not to repeat previous errors![^\n]*$`), last: true, outcome: Failed},
		},
	})
}

// nextTask finds a task that was joined to the last observation of the one
// before. It counts only where the agent's code cannot have printed it.
func nextTask(calls []Call, output string) string {
	const opening, afterLogs = "\nNew task:\n", "Last output from code snippet:\n"
	start := strings.LastIndex(output, opening)
	if start < 0 {
		return ""
	}
	before, task := strings.TrimSpace(output[:start]), output[start+len(opening):]
	finished := slices.ContainsFunc(calls, func(c Call) bool { return strings.Contains(c.Name+c.Arguments, "final_answer") })
	if strings.Contains(task, afterLogs) || len(calls) > 0 && !finished && !strings.HasSuffix(before, afterLogs+"None") {
		return ""
	}
	return task
}
