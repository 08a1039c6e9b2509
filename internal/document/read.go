package document

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/handoff/handoff/internal/conversation"
)

var (
	plainBullet = regexp.MustCompile(`^[-*+•](\s+|$)`)
	reach       = regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(preface) + ` The summary reaches up to seq (\d+)\.`)
)

// Read reads sections that a person or [Summary.String] wrote, alone or within a
// whole handoff. Unlike [Parse] it judges nothing, and drops nothing in silence.
func Read(text string) (Summary, error) {
	lines := strings.Split(lineBreaks.Replace(strings.TrimPrefix(text, "\ufeff")), "\n")
	if end := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, preface) }); end >= 0 && slices.Contains(lines[:end], strings.TrimSpace(pinsHeading)) {
		clear(lines[slices.Index(lines, strings.TrimSpace(pinsHeading)):end]) // a pin may hold any heading
	}
	p := parser{markdownOnly: true}
	var current Section
	framed, inCode := false, false
	for i, line := range lines {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		text := strings.TrimSpace(line)
		fence := strings.HasPrefix(text, "```") && strings.Count(text, "```") == 1
		section, rest, isHeading := p.heading(line)
		code, continued := strings.CutPrefix(line+" ", codeMargin)
		switch {
		case continued && len(p.summary[current]) > 0:
			p.add(current, codeMargin+strings.TrimSuffix(code, " "), true)
		case len(p.seen) > 0 && (inCode || fence):
			p.add(current, line, true)
			inCode = inCode != fence
		case text == ledgerHeading:
			return p.summary.unmarked(), nil
		case isHeading:
			if current, p.seen = section, append(p.seen, section); rest != "" {
				p.add(current, rest, false)
			}
		case len(p.seen) == 0 && strings.EqualFold(text, "# "+title):
			framed = true
		case text == "" || strings.EqualFold(text, "(none)") || text == ending || len(p.seen) == 0 && framed:
		case len(p.seen) == 0 || hashes.MatchString(line):
			return Summary{}, fmt.Errorf("line %d is in no section: the headings are \"## %s\"", i+1, strings.Join(headings[:], `", "## `))
		default:
			p.add(current, line, false)
		}
	}
	if inCode {
		return Summary{}, errors.New("a code fence is not closed")
	}
	return p.summary.unmarked(), nil
}

func (s Summary) unmarked() Summary {
	for section, bullets := range s {
		for i, bullet := range bullets {
			bullets[i] = plainBullet.ReplaceAllString(bullet, "")
		}
		s[section] = slices.DeleteFunc(bullets, func(bullet string) bool { return bullet == "" })
	}
	return s
}

// Reach returns the seq up to which a whole handoff says that its summary reaches.
func Reach(handoff string) (seq conversation.Seq, ok bool) {
	m := reach.FindStringSubmatch(handoff)
	if m == nil {
		return 0, false
	}
	n, err := strconv.ParseInt(m[1], 10, 64)
	return conversation.Seq(n), err == nil
}
