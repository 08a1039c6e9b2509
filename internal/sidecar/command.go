package sidecar

import (
	"context"
	"strings"

	"github.com/handoff/handoff/internal/session"
)

const commandUsage = "Usage: /handoff status, pin TEXT, unpin NUMBER, undo, or compact [FOCUS]"

type commandParams struct {
	Settings settings `json:"settings"`
	// Line is what follows /handoff.
	Line string `json:"line"`
	// Route is that of the session's next request.
	Route route `json:"route"`
}

type commandResult struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed"`
	// Compact has the bundle ask for a handoff, since only it can hold the agent still.
	// Text is then the focus.
	Compact bool `json:"compact"`
}

// command serves /handoff, which DSH takes only from a person.
func (sc *sidecar) command(ctx context.Context, s *mirror, p commandParams) (commandResult, error) {
	words := "handoff: " + p.Line
	if strings.TrimSpace(p.Line) == "" {
		words += "status"
	}
	c, ok := session.ParseCommand(words)
	switch {
	case !ok:
		return commandResult{Text: commandUsage, Failed: true}, nil
	case c.Verb == "compact":
		if err := session.CheckFocus(c.Text); err != nil {
			return commandResult{Text: session.Refused(err), Failed: true}, nil
		}
		return commandResult{Text: c.Text, Compact: true}, nil
	}
	cfg, err := p.Settings.parse()
	if err != nil {
		return commandResult{}, refusal{err}
	}
	if err := sc.enrol(ctx, s); err != nil {
		return commandResult{}, err
	}
	if err := sc.save(ctx, s, nil); err != nil {
		return commandResult{}, err
	}
	window := 0
	if s.Last().Window == 0 {
		window = p.Route.usable(sc.servers.window(p.Route), 0)
	}
	stored, err := session.Load(ctx, sc.store, cfg, s.ID(), window)
	if err != nil {
		return commandResult{}, err
	}
	stored.Expect(p.Route.OutputCap, p.Route.thinking())
	answer, err := stored.Obey(ctx, c, 0)
	return commandResult{Text: answer, Failed: strings.HasPrefix(answer, session.NotDone)}, err
}
