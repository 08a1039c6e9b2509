package gateway

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

// signature opens what the gateway says in the model's place.
const signature = "[Handoff] "

// Many agents keep /compact for themselves, hence the second form.
var compactCommand = regexp.MustCompile(`(?is)^(?:/|handoff: )compact(?:\s+(.*))?$`)

// readCommand returns what a command to compact asks the summary to keep. Some
// agents put quotes around a message that was given on their command line.
func readCommand(m *conversation.Message) (focus string, ok bool) {
	match := compactCommand.FindStringSubmatch(strings.Trim(m.Words, `"`))
	if match == nil {
		return "", false
	}
	return match[1], true
}

func isCompactCommand(m *conversation.Message) bool {
	_, ok := readCommand(m)
	return ok
}

// isManualExchange reports whether history[i] is a command for the gateway, or
// its answer. A command that a model once answered is ordinary conversation.
func isManualExchange(history []*conversation.Message, i int) bool {
	if m := history[i]; isReply(m) {
		return strings.HasPrefix(m.Text, signature) &&
			slices.ContainsFunc(history[max(0, i-3):i], isCompactCommand)
	}
	if !isCompactCommand(history[i]) {
		return false
	}
	next := slices.IndexFunc(history[i+1:], func(m *conversation.Message) bool { return !m.Volatile })
	return next < 0 || !isReply(history[i+1+next]) || strings.HasPrefix(history[i+1+next].Text, signature)
}

func asksToCompact(history []*conversation.Message) (focus string, ok bool) {
	for _, m := range slices.Backward(history) {
		if !m.Volatile {
			return readCommand(m)
		}
	}
	return "", false
}

// compactNow answers a command without asking the model for a turn.
func (t *turn) compactNow(ctx context.Context, focus string) error {
	t.manual, t.focus = true, focus
	prompt, err := t.prepare(ctx)
	if err != nil {
		return err
	}
	t.out.say(signature+prompt.Plan.Report(), compact.Usage{Prompt: prompt.Plan.After})
	answer := t.replyEvent(conversation.KindClientOnly)
	answer.Origin = conversation.FromHandoff
	if err := t.store(ctx, store.Change{Events: []*conversation.Event{answer}}, true, true); err != nil {
		return fmt.Errorf("after compacting: %w", err)
	}
	return nil
}
