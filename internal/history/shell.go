package history

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// A Shell is an agent that looks things up with the commands `handoff search` and `handoff read`.
type Shell struct {
	// Session is the agent's own, or empty if it has none yet.
	Session string
	// Room is how many tokens it has for conversation, or 0 if that is unknown.
	Room int
}

// Tokens is about how many a result may take. It is bounded even in a large room, since agents
// cut a command's long output.
func (sh Shell) Tokens() int { return min(ResultTokens(sh.Room), 2000) }

// Search shows the hits that fit, and how to read one.
func (sh Shell) Search(ctx context.Context, t *Tools, s Search) (string, error) {
	if slices.Equal(s.Sessions, []string{sh.Session}) {
		earlier, err := t.store.Earlier(ctx, sh.Session)
		if err != nil {
			return "", err
		}
		s.Sessions = slices.Concat(earlier, s.Sessions)
	}
	if slices.Contains(s.Sessions, sh.Session) {
		last, err := t.store.Before(ctx, sh.Session, math.MaxInt64, 1)
		if err != nil {
			return "", err
		}
		// The reply that runs the search would be its best hit.
		if len(last) == 1 && last[0].Role == conversation.Assistant && strings.Contains(last[0].FullText(), "handoff search") {
			s.Asker, s.Before = sh.Session, last[0].Seq
		}
	}
	hint := "[`handoff read SEQ` shows an event; add `--offset N` to start at a hit's offset]"
	if !slices.Equal(s.Sessions, []string{sh.Session}) {
		hint = strings.Replace(hint, "SEQ", "SESSION SEQ", 1)
	}
	list, err := t.list(ctx, s, sh.Session, sh.Tokens()-tokens.Estimate(hint))
	if list == "" {
		return noHits, err
	}
	return list + "\n" + hint, nil
}

// Format shows a page, with the command that prints the next.
func (sh Shell) Format(p Page) string {
	event := fmt.Sprint(p.Seq)
	if p.Session != sh.Session {
		event = p.Session + " " + event
	}
	return p.format(p.Session != sh.Session, fmt.Sprintf("`handoff read %s --offset %d`", event, p.End))
}
