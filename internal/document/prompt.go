package document

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"text/template"
	"unicode"

	"github.com/handoff/handoff/internal/tokens"
)

//go:embed prompts/instruction.md
var instructionText string

var instruction = template.Must(template.New("instruction").Parse(instructionText))

// Hints are questions: given a form to fill in, small models hand it back as it is.
var hints = [sectionCount]string{
	Objective:      "What does the user want?",
	State:          "What has been done and found so far?",
	Decisions:      "What was decided, and why?",
	Constraints:    "Which rules did the user give?",
	ExactFacts:     "Which exact values and errors matter?",
	Files:          "What was learned about the key files?",
	FailedAttempts: "What did not work, and why?",
	Verification:   "Which checks were run, with what result?",
	PendingWork:    "What is left to do, or awaits the user?",
	NextStep:       "What is the next action?",
}

// Instruction asks for a summary of about budget tokens, in a language that
// [Language] named. With retry, it is worded for a model that has just answered
// with something else.
func Instruction(budget int, language string, retry bool) string {
	type section struct{ Heading, Hint string }
	data := struct {
		Words    int
		Language string
		Retry    bool
		Sections []section
	}{Language: cmp.Or(language, "the user's language"), Retry: retry}
	data.Words = max(50, budget/2/10*10) // technical prose costs nearly two tokens a word
	for s := range sectionCount {
		data.Sections = append(data.Sections, section{headings[s], hints[s]})
	}
	var b strings.Builder
	if err := instruction.Execute(&b, data); err != nil {
		panic(err) // the template is embedded, and tested
	}
	return b.String()
}

// MaxFocus is the most tokens that a user's wish may take.
const MaxFocus = 200

// Focus returns what follows an [Instruction] if the user has said what to keep.
func Focus(wish string) string {
	if wish == "" {
		return ""
	}
	return "\n\nThe user asks that the summary attend above all to this:\n" + quoteLines(tokens.Head(wish, MaxFocus))
}

// echoesInstruction catches a bullet that gives the question back, even
// reworded, in place of an answer.
func echoesInstruction(section Section, bullet string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	const telling = 40 // bytes: no answer starts with this much of the instruction
	if len(bullet) >= telling && strings.Contains(instructionText, bullet[:telling]) {
		return true
	}
	hint := hints[section]
	if len(bullet) > 2*len(hint) {
		return false
	}
	asked, said, shared := words(hint+" "+headings[section]), words(bullet), 0
	for _, word := range said {
		if slices.Contains(asked, word) {
			shared++
		}
	}
	if strings.HasSuffix(strings.TrimRight(bullet, "*_ "), "?") {
		return 2*shared >= len(said) && said != nil
	}
	return shared >= 4 && shared == len(said)
}
