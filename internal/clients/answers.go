package clients

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// answersIn returns the person's answers to a question tool, each under its question.
func answersIn(a *Action, text string) string {
	asked := a.arguments.list("questions")
	if asked == nil {
		asked = []arguments{a.arguments}
	}
	answers := structuredAnswers(text)
	for _, pattern := range known.answers {
		if answers == nil {
			answers = matchAnswers(pattern, text)
		}
	}
	// A tool with one plain question gets a plain answer.
	if answers == nil && a.arguments.text("question", "prompt") != "" && !noAnswer.MatchString(head(text, 100)) {
		answers = []groups{{"words": text}}
	}
	var lines []string
	for _, answer := range answers {
		words := strings.TrimSpace(answer["words"] + answer["notes"])
		if words == "" || words == "Unanswered" {
			continue
		}
		if question := fullQuestion(asked, answer["question"]); question != "" {
			words = "Q: " + strings.Join(strings.Fields(question), " ") + "\nA: " + words
		}
		lines = append(lines, words)
	}
	return strings.Join(lines, "\n")
}

var noAnswer = re(`(?i)^\W*(?:no (?:answer|response|user)|(?:the )?user (?:did not|is not|is unavailable)|timed? ?out)|not available|non-interactive`)

// fullQuestion returns the question that an answer names by its id or header.
func fullQuestion(asked []arguments, name string) string {
	for _, q := range asked {
		if name == "" && len(asked) == 1 || name != "" && (q.text("id") == name || q.text("header") == name) {
			return q.text("question", "prompt")
		}
	}
	return name
}

// matchAnswers matches pattern again and again. Its group "next" is where the following answer starts.
func matchAnswers(pattern *regexp.Regexp, text string) (answers []groups) {
	for {
		found := pattern.FindStringSubmatch(text)
		if found == nil {
			return answers
		}
		g := named(pattern, found)
		answers = append(answers, g)
		text = text[strings.Index(text, found[0])+len(found[0])-len(g["next"]):]
	}
}

// structuredAnswers reads a JSON object whose "answers" are a list, or are keyed by question.
func structuredAnswers(text string) (answers []groups) {
	object := parseArguments(text)
	items := object.list("answers")
	byID, _ := object["answers"].(map[string]any)
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		item, ok := byID[id].(map[string]any)
		if !ok {
			item = arguments{"answer": byID[id]}
		}
		item["id"] = id
		items = append(items, item)
	}
	for _, item := range items {
		words := item.texts("answers", "selected")
		if own := item.text("custom", "answer", "text"); own != "" {
			words = append(words, own)
		}
		answers = append(answers, groups{"question": cmp.Or(item.text("question"), item.text("id")), "words": strings.Join(words, "; ")})
	}
	return answers
}
