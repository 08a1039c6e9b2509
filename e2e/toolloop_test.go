//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	firstPrompt = "Read every incident report and find out why the nightly export stalls. Never edit anything under vendor."
	loopSteps   = 48 // enough for five windows, which TestToolLoopOverflowsLlama checks
	replyTokens = 8
)

// toolLoop returns the requests of an agent that reads one report after
// another, resending its whole history each time. The calls are scripted,
// since the model's replies are noise.
func toolLoop(stream bool) []object {
	tools := []object{{"type": "function", "function": object{
		"name":        "read_file",
		"description": "Return the text of a file.",
		"parameters": object{
			"type":       "object",
			"properties": object{"path": object{"type": "string"}},
			"required":   []string{"path"},
		},
	}}}
	history := []object{
		{"role": "system", "content": "You are a careful coding agent."},
		{"role": "user", "content": firstPrompt},
	}
	rng := rand.New(rand.NewPCG(3, 4))

	var requests []object
	for step := range loopSteps {
		request := object{"model": "tiny", "messages": history, "tools": tools, "max_tokens": replyTokens, "stream": stream}
		if stream {
			request["stream_options"] = object{"include_usage": true}
		}
		requests = append(requests, request)

		id := fmt.Sprintf("call_%02d", step)
		call := object{"id": id, "type": "function", "function": object{
			"name":      "read_file",
			"arguments": fmt.Sprintf(`{"path":"reports/night-%02d.md"}`, step),
		}}
		history = append(history,
			object{"role": "assistant", "content": "I will read the next report.", "tool_calls": []object{call}},
			object{"role": "tool", "tool_call_id": id, "content": report(rng)},
		)
	}
	return requests
}

// report returns one to three kilobytes of English.
func report(rng *rand.Rand) string {
	pick := func(phrases ...string) string { return phrases[rng.IntN(len(phrases))] }
	var text strings.Builder
	for range 12 + rng.IntN(24) {
		fmt.Fprintf(&text, "%s %s for %d seconds %s.\n",
			pick("The export worker", "A second replica", "The billing job", "Our scheduler"),
			pick("waited on a table lock", "retried the upload", "held its connection open", "stopped writing rows"),
			rng.IntN(900),
			pick("while the backup was running", "after the queue had drained", "before anyone was paged", "and then recovered"),
		)
	}
	return text.String()
}
