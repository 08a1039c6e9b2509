package document

import (
	"regexp"
	"slices"
	"strings"
)

// A Fault is the reason why a reply is no summary. Its text is an error code,
// and holds nothing of the reply.
type Fault string

func (f Fault) Error() string { return string(f) }

// The faults that Parse finds.
const (
	ErrEmpty     Fault = "empty-output"
	ErrToolCall  Fault = "tool-call"
	ErrStructure Fault = "missing-structure"
	ErrAllNone   Fault = "all-none"
	ErrNoState   Fault = "no-working-state"
)

var (
	thinking   = regexp.MustCompile(`(?is)^\s*(<think(ing)?>.*?(</think(ing)?>|$)|\[THINK\].*?(\[/THINK\]|$))`)
	thinkEnd   = regexp.MustCompile(`(?m)^\s*</think>`) // the template opened the block
	toolMarkup = regexp.MustCompile(`(?m)^\s*(<tool_call>|<function[=_]|\[TOOL_CALLS\]|<\|tool_call|<｜(tool▁call|DSML))`)
	hashes     = regexp.MustCompile(`^ {0,3}(#+)\s+`)
	labelled   = regexp.MustCompile(`^[\s#*_+\-\d.)]*([A-Za-z][A-Za-z ]*[A-Za-z])[\s*_#]*(?:[(（][^)）]*[)）][\s*_]*)?(?:[:：][\s*_]*(.*))?$`)
	bulletMark = regexp.MustCompile(`^([-*+•]|\d{1,3}[.)])(\s+|$)`)
	nothing    = regexp.MustCompile(`(?i)^[\s*_(（\[.\-—…]*(none|none yet|none so far|n/a|nothing|无|無|なし|없음)?[\s*_)）\].。]*$`)
	ownHeading = regexp.MustCompile(`(?i)^[\s#*_>(\-]*(ledger\b|first prompt\b|later user messages|end of the context handoff)`)
)

// Parse reads a model's reply. It forgives form: a preamble, a code fence,
// thinking aloud, and headings that are numbered, bold or out of order. It
// refuses, with a Fault, a reply that lacks the substance.
func Parse(reply string) (Summary, error) {
	reply = thinking.ReplaceAllString(strings.ReplaceAll(reply, "\r\n", "\n"), "")
	if end := thinkEnd.FindStringIndex(reply); end != nil {
		reply = reply[end[1]:]
	}
	switch {
	case strings.TrimSpace(reply) == "":
		return Summary{}, ErrEmpty
	case toolMarkup.MatchString(reply):
		return Summary{}, ErrToolCall
	}
	lines := strings.Split(reply, "\n")
	// "- State: open" is a bullet in a reply that has real headings.
	p := parser{markdownOnly: true}
	if p.read(lines); !p.structured() {
		p = parser{}
		p.read(lines)
	}
	switch {
	case !p.structured():
		return Summary{}, ErrStructure
	case p.summary.Empty():
		return Summary{}, ErrAllNone
	case !slices.ContainsFunc(workingState, func(s Section) bool { return len(p.summary[s]) > 0 }):
		return Summary{}, ErrNoState
	}
	return p.summary, nil
}

type parser struct {
	markdownOnly bool
	summary      Summary
	seen         []Section
}

// structured allows for models that leave out the sections they find empty,
// but not for one that stopped half way.
func (p *parser) structured() bool {
	has := func(s Section) bool { return slices.Contains(p.seen, s) }
	return len(p.seen) >= int(sectionCount)/2 && (has(Objective) || has(State)) && (has(PendingWork) || has(NextStep))
}

func (p *parser) read(lines []string) {
	const outside = Section(-1)
	current, wrapped, inCode := outside, false, false
	for _, line := range lines {
		text := strings.TrimSpace(line)
		if strings.HasPrefix(text, "```") && strings.Count(text, "```") == 1 {
			switch {
			case len(p.seen) == 0:
				wrapped = !wrapped
			case wrapped && !inCode && text == "```" && len(p.seen) == int(sectionCount):
				current = outside // what follows the closing fence is chatter
			default:
				inCode = !inCode
			}
			continue
		}
		if section, rest, ok := p.heading(line); ok {
			if current, inCode = section, false; !slices.Contains(p.seen, section) {
				p.seen = append(p.seen, section)
			}
			p.add(current, rest)
			continue
		}
		bullets := 0
		if current != outside {
			bullets = len(p.summary[current])
		}
		switch {
		case current == outside || text == "":
		case ownHeading.MatchString(text) && !bulletMark.MatchString(text):
			current = outside // the model is copying the previous ledger
		case inCode && bullets > 0:
			p.summary[current][bullets-1] += "\n    " + strings.TrimRight(line, " \t")
		case strings.HasPrefix(line, "  ") && bullets > 0 && !bulletMark.MatchString(text):
			p.summary[current][bullets-1] += " " + text
		default:
			p.add(current, text)
		}
	}
}

func (p *parser) heading(line string) (section Section, rest string, ok bool) {
	if p.markdownOnly && !hashes.MatchString(line) {
		return 0, "", false
	}
	m := labelled.FindStringSubmatch(line)
	if m == nil {
		return 0, "", false
	}
	name := strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(m[1]), "s"), "current ")
	for section, heading := range headings {
		if name == strings.TrimSuffix(strings.ToLower(heading), "s") {
			return Section(section), m[2], true
		}
	}
	return 0, "", false
}

// add makes text a bullet. Whatever it was, it cannot now pose as a heading
// or as a quotation of the user.
func (p *parser) add(section Section, text string) {
	for before := ""; text != before; {
		before = text
		text = strings.TrimLeft(hashes.ReplaceAllString(bulletMark.ReplaceAllString(text, ""), ""), "> ")
	}
	text = strings.TrimSpace(text)
	if nothing.MatchString(text) || echoesInstruction(section, text) || strings.EqualFold(text, title) ||
		slices.Contains(p.summary[section], text) {
		return
	}
	p.summary[section] = append(p.summary[section], text)
}
