// Package document makes the Context Handoff: it asks a model for the
// summary, parses and checks the answer, and writes the ledger under it.
package document

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/tokens"
)

// A Section is one of the summary's headings.
type Section int

// The sections, in the order in which they are rendered.
const (
	Objective Section = iota
	State
	Decisions
	Constraints
	ExactFacts
	Files
	FailedAttempts
	Verification
	PendingWork
	NextStep
	sectionCount
)

var headings = [sectionCount]string{
	"Objective", "State", "Decisions", "Constraints", "Exact Facts",
	"Files", "Failed Attempts", "Verification", "Pending Work", "Next Step",
}

// workingState is the sections without which nobody could carry on.
var workingState = []Section{Objective, State, PendingWork, NextStep}

// A Summary is the model's part of a handoff: the bullets of each section.
type Summary [sectionCount][]string

// Empty reports whether no section has a bullet.
func (s Summary) Empty() bool {
	return !slices.ContainsFunc(s[:], func(bullets []string) bool { return len(bullets) > 0 })
}

// codeMargin starts a bullet's further lines, which keep their own indentation.
const codeMargin = "  | "

// String renders the sections as Markdown, which [Read] reads back.
func (s Summary) String() string {
	var b strings.Builder
	for section, bullets := range s {
		b.WriteString("## " + headings[section] + "\n")
		if len(bullets) == 0 {
			b.WriteString("(none)\n")
		}
		for _, bullet := range bullets {
			b.WriteString("- " + strings.ReplaceAll(bullet, "\n", "\n"+codeMargin) + "\n")
		}
		b.WriteString("\n")
	}
	return b.String()
}

// Trim drops whole bullets, last first and from the longest section, until the
// summary costs at most budget tokens. The first bullet of each section of
// the working state goes last, and is shortened instead of dropped.
func (s Summary) Trim(budget int) Summary {
	var sizes [sectionCount]int
	for section, bullets := range s {
		for _, bullet := range bullets {
			sizes[section] += bulletSize(bullet)
		}
	}
	for excess := tokens.Estimate(s.String()) - budget; excess > 0; {
		longest := Section(-1)
		for section := range sectionCount {
			spare := len(s[section]) > 1 || len(s[section]) == 1 && !slices.Contains(workingState, section)
			if spare && (longest < 0 || sizes[section] > sizes[longest]) {
				longest = section
			}
		}
		if longest < 0 {
			return s.shortenWorkingState(budget)
		}
		last := len(s[longest]) - 1
		size := bulletSize(s[longest][last])
		s[longest], sizes[longest], excess = s[longest][:last], sizes[longest]-size, excess-size
		if excess <= 0 {
			excess = tokens.Estimate(s.String()) - budget
		}
	}
	return s
}

func (s Summary) shortenWorkingState(budget int) Summary {
	const least = 12
	each := max(least, (budget-tokens.Estimate(Summary{}.String()))/len(workingState))
	for _, section := range workingState {
		if len(s[section]) > 0 {
			s[section] = []string{Line(s[section][0], each)}
		}
	}
	return s
}

func bulletSize(bullet string) int { return tokens.Estimate(bullet) + 2 }
