package session

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
)

// A Command is a directive or a question that a person gives in a chat.
type Command struct {
	// Verb is compact, pin, unpin, undo or status, and Text is what follows it.
	Verb, Text string
}

// Many agents keep slash commands for themselves, hence the "handoff:" forms.
// The match ends before a command's text, which may be huge.
var commandForm = regexp.MustCompile(`(?i)^(?:(?:/(compact)|handoff:\s*(compact|pin|unpin))(?:\s+|$)|handoff:\s*(undo|status)$)`)

// ReadCommand returns the command that a message is, if a person wrote it and nothing else.
func ReadCommand(m *conversation.Message) (Command, bool) {
	if m.Role != conversation.User || m.Result || m.Ambiguous {
		return Command{}, false
	}
	return ParseCommand(m.Words)
}

// ParseCommand returns the command that a person's words are, if they are one.
func ParseCommand(words string) (Command, bool) {
	words = strings.TrimSpace(words)
	// Some agents put quotes around a message that was given on their command line.
	if len(words) > 1 && words[0] == '"' && words[len(words)-1] == '"' {
		words = strings.ReplaceAll(words[1:len(words)-1], `\"`, `"`)
	}
	match := commandForm.FindStringSubmatch(words)
	if match == nil {
		return Command{}, false
	}
	return Command{strings.ToLower(match[1] + match[2] + match[3]), words[len(match[0]):]}, true
}

// NotDone opens the answer to a command that was refused.
const NotDone = "Not done: "

// Refused returns the answer to a command that was refused.
func Refused(err error) string { return NotDone + err.Error() + "." }

// Obey carries out any command but compact, which needs a host's model, and returns the
// answer, which may be a refusal. Asked is as for [Stored.Undo].
func (s *Stored) Obey(ctx context.Context, c Command, asked conversation.Seq) (answer string, err error) {
	switch c.Verb {
	case "pin":
		var pin conversation.Pin
		pin, err = s.Pin(ctx, c.Text)
		answer = Pinned(pin)
	case "unpin":
		answer, err = "Unpinned.", s.unpin(ctx, c.Text)
	case "undo":
		var back conversation.Sections
		back, err = s.Undo(ctx, asked)
		answer = Undone(back)
	case "status":
		answer = s.Status()
	default:
		err = refuse("there is no command %q", c.Verb)
	}
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return Refused(refusal), nil
	}
	return answer, err
}

// Pinned tells a person of a new pin.
func Pinned(pin conversation.Pin) string {
	return fmt.Sprintf("Pinned as pin %d. The model sees it from its next request on.", pin.ID)
}

// Undone tells a person what an undo went back to.
func Undone(back conversation.Sections) string {
	if back.Summary == "" {
		return "Undone. From the next request on, the handoff has no summary. Compact to have another written."
	}
	return fmt.Sprintf("Undone. From the next request on, the handoff has the earlier summary, which reaches up to seq %d.", back.Through)
}

// unpin removes one of the session's own pins. Those of a workspace are other people's too.
func (s *Stored) unpin(ctx context.Context, number string) error {
	i := slices.IndexFunc(s.in.Pins, func(pin conversation.Pin) bool { return strconv.FormatInt(pin.ID, 10) == strings.TrimSpace(number) })
	switch {
	case i < 0:
		return Refusal("give the number of one of this session's pins, which status lists")
	case s.in.Pins[i].Workspace != "":
		return refuse("that pin is the whole workspace's: `handoff unpin %d` removes it", s.in.Pins[i].ID)
	}
	return s.store.Unpin(ctx, s.in.Pins[i].ID)
}

// Status describes the session's context, handoff and pins.
func (s *Stored) Status() string {
	var b strings.Builder
	view, budget := s.View(), s.budget()
	fmt.Fprintf(&b, "Session %s: the context holds about %d tokens", s.id, view.Tokens)
	switch {
	case view.Window == 0:
		b.WriteString(", and the window is not known.")
	case s.in.Policy.Auto:
		fmt.Fprintf(&b, " of a window of %d, and a handoff is due at %d.", view.Window, budget.Trigger)
	default:
		fmt.Fprintf(&b, " of a window of %d. Automatic handoffs are off.", view.Window)
	}
	if h, ok := view.Handoff(); ok {
		fmt.Fprintf(&b, "\nA handoff of %d tokens stands for seqs %d-%d.", h.Tokens, *h.First, *h.Last)
	} else {
		b.WriteString("\nThere has been no handoff.")
	}
	if s.in.Edited(s.in.Surface) {
		b.WriteString(" Its summary is as you edited it.")
	}
	fmt.Fprintf(&b, "\nPins take %d of %d tokens.", s.in.Meter.Tokens(document.PinSize(s.in.Pins...)), budget.Pins)
	for _, pin := range s.in.Pins {
		fmt.Fprintf(&b, "\n- pin %d: %s", pin.ID, pin.Text)
	}
	return b.String()
}
