package document

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// commandList is the last shell commands, with their results.
type commandList struct{ recent []command }

type command struct {
	callID, line string
	result       *conversation.Event
}

const maxCommands = 5

func (l *commandList) start(callID, line string) {
	if line == "" {
		return
	}
	l.recent = slices.DeleteFunc(l.recent, func(c command) bool { return c.line == line })
	l.recent = append(l.recent, command{callID: callID, line: line})
	l.recent = l.recent[max(0, len(l.recent)-maxCommands):]
}

func (l *commandList) finish(e *conversation.Event) {
	for i, c := range l.recent {
		if e.Role == conversation.Tool && c.callID == e.CallID && c.result == nil {
			l.recent[i].result = e
		}
	}
}

var (
	exitStatus = regexp.MustCompile(`(?i)\bexit(?:ed)?[ _](?:with )?(?:code|status)\W{0,3}(\d{1,3})\b`)
	failure    = regexp.MustCompile(`(?m)^(FAIL|--- FAIL|panic:|Traceback|fatal:|(?i:error)(\[\w+\])?:)`)
)

// outcome says how a command ended without quoting its output, which is not
// ours to put among the user's words.
func (c command) outcome() string {
	if c.result == nil {
		return "no result"
	}
	const edge = 2000
	text := c.result.Text
	if len(text) > 2*edge {
		text = text[:edge] + "\n" + text[len(text)-edge:]
	}
	verdict := "ran"
	if m := exitStatus.FindStringSubmatch(text); m != nil {
		verdict = "exit " + m[1]
	} else if c.result.Failed || failure.MatchString(text) {
		verdict = "reported errors"
	}
	return fmt.Sprintf("%s, seq %d", verdict, c.result.Seq)
}

func (l *commandList) render(budget int) string {
	const heading = "Last commands"
	budget -= tokens.Estimate(heading) + 2
	var lines []string
	for _, c := range slices.Backward(l.recent) {
		line := fmt.Sprintf("- `%s`: %s\n", Line(c.line, 24), c.outcome())
		if budget -= tokens.Estimate(line); budget < 0 {
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return section(heading, strings.Join(lines, ""))
}
