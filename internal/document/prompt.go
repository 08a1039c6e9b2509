package document

import (
	_ "embed"
	"strings"
	"text/template"
)

//go:embed prompts/instruction.md
var instructionText string

var instruction = template.Must(template.New("instruction").Parse(instructionText))

var hints = [sectionCount]string{
	Objective:      "what the user wants",
	State:          "what is done, and what was found",
	Decisions:      "what was chosen, and why",
	Constraints:    "rules that the user gave",
	ExactFacts:     "values, commands and errors to remember",
	Files:          "path: what changed or matters there",
	FailedAttempts: "what did not work, and why",
	Verification:   "checks that were run, with results",
	PendingWork:    "what is left, or awaits the user",
	NextStep:       "the one next action",
}

// Instruction asks for a summary of about budget tokens. With retry, it is
// worded for a model that has just answered with something else.
func Instruction(budget int, retry bool) string {
	type section struct{ Heading, Hint string }
	data := struct {
		Words    int
		Retry    bool
		Sections []section
	}{Words: max(50, budget/2/10*10), Retry: retry} // technical prose costs nearly two tokens a word
	for s := range sectionCount {
		data.Sections = append(data.Sections, section{headings[s], hints[s]})
	}
	var b strings.Builder
	if err := instruction.Execute(&b, data); err != nil {
		panic(err) // the template is embedded, and tested
	}
	return b.String()
}

// echoesInstruction catches small models that copy a hint in place of an answer.
func echoesInstruction(section Section, bullet string) bool {
	return strings.EqualFold(strings.Trim(bullet, "*_.: "), hints[section])
}
