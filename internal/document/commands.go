package document

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// commandList is the last shell commands, with their outcomes.
type commandList struct{ recent []command }

type command struct {
	*clients.Action
	seq conversation.Seq // of its result, or else of its call
}

const (
	maxCommands   = 5
	commandTokens = 24
)

func (l *commandList) add(seq conversation.Seq, facts clients.Facts) {
	for _, action := range facts.Started {
		if action.Command == "" {
			continue
		}
		l.recent = slices.DeleteFunc(l.recent, func(c command) bool { return c.Command == action.Command && c.Folder == action.Folder })
		l.recent = append(l.recent, command{action, seq})
		l.recent = l.recent[max(0, len(l.recent)-maxCommands):]
	}
	for i, c := range l.recent {
		if slices.Contains(facts.Settled, c.Action) {
			l.recent[i].seq = seq
		}
	}
}

func (c command) outcome() string {
	switch {
	case c.Exit != "":
		return "exit " + c.Exit
	case c.Outcome == clients.Pending:
		return "no result"
	case c.Outcome == clients.Unknown:
		return "ran"
	case c.Outcome == clients.Running:
		return strings.TrimSpace("left running " + Line(c.Handle, commandTokens))
	default:
		return string(c.Outcome)
	}
}

// code returns the start of text as a code span, so that it cannot pass for the ledger's own words.
func code(text string) string {
	return "`" + Line(inSpan.Replace(text), commandTokens) + "`"
}

var inSpan = strings.NewReplacer("`", "'", "\\\n", " ", "\n", ` \n `)

func (l *commandList) render(budget int) string {
	const heading = "Last commands"
	budget -= tokens.Estimate(heading) + 2
	var lines []string
	for _, c := range slices.Backward(l.recent) {
		line := fmt.Sprintf("- %s: %s, seq %d", code(c.Command), c.outcome(), c.seq)
		if full := line + ", printed " + code(c.Telling); c.Telling != "" && tokens.Estimate(full) < budget {
			line = full
		}
		if budget -= tokens.Estimate(line) + 1; budget < 0 {
			break
		}
		lines = append(lines, line+"\n")
	}
	slices.Reverse(lines)
	return section(heading, strings.Join(lines, ""))
}
