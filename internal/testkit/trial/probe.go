package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
)

// A probe is a request that the model answers itself. Probes are chosen from
// the recording alone, so every policy gets the same.
type probe struct {
	// after is how many messages of the recording precede it.
	after int
	// question is empty if the model is to take the next step.
	question string
	// want has the names of which a right reply gives at least one.
	want []string
}

var (
	// name matches camelCase, snake_case and the names of source files.
	name    = regexp.MustCompile(`\b(?:[\w-]+\.(?:go|py|rs|c|h|tsx?|js|md|toml|json|ya?ml)|\w*[a-z]{2}[A-Z]\w+|\w*[A-Za-z]{2}_[A-Za-z]{2}\w*)\b`)
	word    = regexp.MustCompile(`\pL{3,}`)
	escapes = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\"`, `"`)
	jsonKey = regexp.MustCompile(`"\w+":`)
)

// said returns a message's text and the values that it passes to tools.
func said(c conversation.Content) string {
	return c.Text + "\n" + passed(c)
}

func passed(c conversation.Content) string {
	var b strings.Builder
	for _, call := range c.Calls {
		b.WriteString(escapes.Replace(jsonKey.ReplaceAllString(call.Arguments, "\n")) + "\n")
	}
	return b.String()
}

func allSaid(messages []*conversation.Message) string {
	var b strings.Builder
	for _, m := range messages {
		b.WriteString(said(m.Content))
	}
	return b.String()
}

// chooseProbes returns the first steps, past a window and a quarter, whose
// calls reuse a name. Questions follow them, about what is then out of the tail.
func chooseProbes(messages []*conversation.Message, window, steps, questions int, rng *rand.Rand) ([]probe, error) {
	var probes []probe
	depth := 0
	for i, m := range messages {
		if depth > window*5/4 && awaitsReply(messages, i) {
			past := allSaid(messages[:i])
			reused := slices.DeleteFunc(name.FindAllString(passed(m.Content), -1), func(n string) bool { return !strings.Contains(past, n) })
			if slices.Sort(reused); len(reused) > 0 {
				probes = append(probes, probe{after: i, want: slices.Compact(reused)})
			}
			if len(probes) == steps {
				return append(probes, chooseQuestions(messages[:i], window/4, questions, rng)...), nil
			}
		}
		depth += min(m.Tokens, window/4) // one huge result is no long conversation
	}
	return nil, errors.New("too short for the probes")
}

func awaitsReply(messages []*conversation.Message, i int) bool {
	return i > 0 && messages[i].Role == conversation.Assistant && messages[i-1].Role != conversation.Assistant
}

// chooseQuestions asks how n lines went on. It takes at most one from a message,
// so that long results do not get them all. The last tail tokens hold no answer.
func chooseQuestions(messages []*conversation.Message, tail, n int, rng *rand.Rand) (probes []probe) {
	old := len(messages)
	for ; old > 0 && tail > 0; old-- {
		tail -= messages[old-1].Tokens
	}
	all, known := allSaid(messages), allSaid(messages[old:])
	for _, i := range rng.Perm(old) {
		lines := strings.Split(said(messages[i].Content), "\n")
		for _, j := range rng.Perm(len(lines)) {
			opening, answer := openingAndName(lines[j])
			if len(probes) == n || strings.Contains(known+opening, answer) || strings.Count(all, opening) > strings.Count(all, opening+answer) {
				continue
			}
			question := fmt.Sprintf("Earlier in our conversation, a line began with these words:\n\n%s\n\nWhat was the whole line? Quote it exactly.", opening)
			probes = append(probes, probe{after: len(messages), question: question, want: []string{answer}})
			known += "\n" + answer
			break
		}
	}
	return probes
}

// openingAndName splits a line at the first name that has three to twelve words before it, if there is one.
func openingAndName(line string) (opening, answer string) {
	line = strings.TrimSpace(line)
	for _, at := range name.FindAllStringIndex(line, -1) {
		if words := len(word.FindAllString(line[:at[0]], -1)); 3 <= words && words <= 12 {
			return line[:at[0]], line[at[0]:at[1]]
		}
	}
	return "", ""
}

// in reports whether text has one of the wanted names.
func (p probe) in(text string) bool {
	return slices.ContainsFunc(p.want, func(n string) bool { return strings.Contains(text, n) })
}

// inferTools declares the tools that a recording calls, for one that has lost its own.
func inferTools(messages []*conversation.Message) (tools []object) {
	parameters := map[string]object{}
	for _, m := range messages {
		for _, call := range m.Calls {
			if parameters[call.Name] == nil {
				parameters[call.Name] = object{}
			}
			var arguments object
			_ = json.Unmarshal([]byte(call.Arguments), &arguments) // if not an object, it names none
			for key, value := range arguments {
				parameters[call.Name][key] = object{"type": jsonType(value)}
			}
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(parameters)) {
		schema := object{"type": "object", "properties": parameters[tool]}
		tools = append(tools, object{"type": "function", "function": object{"name": tool, "parameters": schema}})
	}
	return tools
}

func jsonType(value any) string {
	switch value.(type) {
	case bool:
		return "boolean"
	case float64:
		return "number"
	case []any:
		return "array"
	case object:
		return "object"
	}
	return "string"
}
