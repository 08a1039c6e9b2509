package document

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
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
	nothing    = regexp.MustCompile(`(?i)^[\s*_(（\[.\-—…]*(none|none yet|none so far|n/a|nothing|无|無|なし|없음|</?tool_response>)?[\s*_)）\].。]*$`)
	marks      = regexp.MustCompile(`^(([-*+•]|\d{1,3}[.)]|#+|>+)(\s|$)|[\s\pZ])+`)
	ownHeading = regexp.MustCompile(`(?i)^[\s#*_>(\-]*((ledger|first prompt)( \((copied|seq)|[\s*_:]*$)|later user messages|pinned by the user|end of the context handoff)`)
	// ledgerPart matches a heading within the ledger. Its words alone may well start a bullet.
	ledgerPart = regexp.MustCompile(`(?i)^(#+\s[\s*_]*|\*\*)?(steps since the summary|open items of the to-do list|still in use|` +
		`names seen earlier|text of the files in hand|last commands|commands that the user ran|index of what is shadowed|files \([*?])(.*)`)
	lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\v", "\n", "\f", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
)

// Parse reads a model's reply. It forgives form: a preamble, a code fence,
// thinking aloud, and headings that are numbered, bold or out of order. It
// refuses, with a Fault, a reply that lacks the substance.
func Parse(reply string) (Summary, error) {
	reply = thinking.ReplaceAllString(lineBreaks.Replace(strings.TrimPrefix(reply, "\ufeff")), "")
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
	for section := range sectionCount {
		p.summary[section] = clean(section, p.summary[section])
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

// awaits reports whether a section is yet to come in a reply that keeps the order, or is needed by one that does not.
func (p *parser) awaits(section Section) bool {
	return section > slices.Max(p.seen) || !p.structured() && !slices.Contains(p.seen, section)
}

func (p *parser) read(lines []string) {
	const outside = Section(-1)
	current, wrapped, inCode, inLedger := outside, false, false, false
	for _, line := range lines {
		text := strings.TrimSpace(line)
		if strings.HasPrefix(text, "```") && strings.Count(text, "```") == 1 {
			switch {
			case len(p.seen) == 0:
				wrapped = !wrapped
			case wrapped && !inCode && text == "```" && (current == NextStep || len(p.seen) == int(sectionCount)):
				current = outside // what follows the closing fence is chatter
			default:
				inCode = !inCode
			}
			continue
		}
		if inLedger = inLedger || len(p.seen) > 0 && startsLedger(text); inLedger {
			// A file's text in it may have any heading, so only a section still due ends it.
			if section, _, ok := p.heading(line); !ok || startsLedger(text) || !p.awaits(section) {
				continue
			}
		}
		if section, rest, ok := p.heading(line); ok {
			inLedger = false
			if current, inCode = section, false; !slices.Contains(p.seen, section) {
				p.seen = append(p.seen, section)
			}
			if rest = strings.TrimSpace(rest); rest != "" {
				p.summary[current] = append(p.summary[current], rest)
			}
			continue
		}
		if current != outside && text != "" {
			p.add(current, strings.TrimRightFunc(line, unicode.IsSpace), inCode)
		}
	}
}

// startsLedger reports whether the model has begun to copy the previous ledger, or a part of it.
func startsLedger(line string) bool {
	if m := ledgerPart.FindStringSubmatch(line); m != nil {
		marked, rest := m[1] != "", m[3]
		return marked || rest == "" || strings.HasSuffix(rest, ":") || strings.HasSuffix(rest, ")")
	}
	return ownHeading.MatchString(line)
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

// add starts a bullet with line, or continues the last one.
func (p *parser) add(section Section, line string, inCode bool) {
	bullets, text := p.summary[section], strings.TrimSpace(line)
	code, continued := strings.CutPrefix(line, codeMargin)
	switch last := len(bullets) - 1; {
	case last >= 0 && (inCode || continued):
		bullets[last] += "\n" + code
	case last >= 0 && strings.HasPrefix(line, "  ") && !bulletMark.MatchString(text):
		bullets[last] += " " + text
	default:
		p.summary[section] = append(bullets, text)
	}
}

// clean strips bullets of their marks, so that none can pose as a heading or
// as a quotation of the user, and drops those that say nothing or nothing new.
func clean(section Section, bullets []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, text := range bullets {
		// Dropping a sentence may bare more marks.
		for before := ""; text != before; {
			before, text = text, strings.TrimSpace(withoutFiller(section, text[len(marks.FindString(text)):]))
		}
		first, _, _ := strings.Cut(text, "\n")
		if !seen[text] && !nothing.MatchString(text) && !ownHeading.MatchString(first) &&
			!echoesInstruction(section, text) && !strings.EqualFold(text, title) {
			kept, seen[text] = append(kept, text), true
		}
	}
	return kept
}
