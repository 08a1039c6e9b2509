package document

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// An Entry is one event of a flattened transcript.
type Entry struct {
	Text string
	// Last is the newest original seq that the entry stands for.
	Last conversation.Seq
}

// NewEntry labels an event's text, shortened to about limit tokens.
func NewEntry(e *conversation.Event, text string, limit int) Entry {
	return Entry{"[" + string(speaker(e)) + "] " + Source{Seq: e.Span().First}.Text(text, limit) + "\n", e.Span().Last}
}

// Transcript flattens events into labelled entries that cost about budget
// tokens together and entryLimit each. It shortens tool results first, then
// the model's messages, then leaves out the oldest of both, and touches the
// user's words last. Reasoning is left out: quoted back, it draws refusals.
func Transcript(events []*conversation.Event, budget, entryLimit int) []Entry {
	const label, leastResult, leastReply, leastWords = 4, 40, 80, 200
	events = slices.DeleteFunc(slices.Clone(events), func(e *conversation.Event) bool { return entryText(e) == "" })
	sizes := map[conversation.Role][]int{}
	for _, e := range events {
		sizes[speaker(e)] = append(sizes[speaker(e)], min(e.Tokens, entryLimit)+label)
	}
	total := 0
	for _, role := range sizes {
		total += sumUpTo(role, entryLimit+label)
	}
	limits := map[conversation.Role]int{conversation.System: leastWords}
	reduce := func(role conversation.Role, least, floor int) {
		whole := sumUpTo(sizes[role], entryLimit+label)
		limits[role] = min(entryLimit, max(least, Share(sizes[role], max(floor, budget-(total-whole)))-label))
		total -= whole - sumUpTo(sizes[role], limits[role]+label)
	}
	reduce(conversation.Tool, leastResult, 0)
	reduce(conversation.Assistant, leastReply, 0)
	reduce(conversation.User, leastWords, budget/3)

	entries, left := make([]Entry, len(events)), budget
	for _, fromUser := range []bool{true, false} {
		for i, e := range slices.Backward(events) {
			if (speaker(e) == conversation.User) != fromUser {
				continue
			}
			if fromUser && left < budget/2 {
				break
			}
			entry := NewEntry(e, entryText(e), limits[speaker(e)])
			size := tokens.Estimate(entry.Text)
			if size > left {
				break
			}
			left -= size
			entries[i] = entry
		}
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Text == "" })
}

// speaker returns an event's role, but Tool for a result that came as a user message.
func speaker(e *conversation.Event) conversation.Role {
	if e.Result && e.Words == "" {
		return conversation.Tool
	}
	return e.Role
}

func entryText(e *conversation.Event) string {
	if e.Origin == conversation.FromHuman && e.Words != "" {
		return e.Words
	}
	if e.Volatile || e.Live != clients.NotLive || len(e.States) > 0 && e.Role != conversation.Tool && !e.IsEdit() {
		return ""
	}
	return e.FullText()
}

func sumUpTo(sizes []int, limit int) int {
	sum := 0
	for _, size := range sizes {
		sum += min(size, limit)
	}
	return sum
}

// Chunk returns the text that asks a model, which has not seen the
// conversation, to carry an earlier summary forward over transcript entries.
func Chunk(earlier Summary, entries []Entry) string {
	var b strings.Builder
	if !earlier.Empty() {
		b.WriteString("Your notes so far:\n\n# " + title + "\n" + earlier.String())
	}
	b.WriteString("A record of your conversation, with long parts shortened:\n\n<record>\n")
	for _, entry := range entries {
		b.WriteString(entry.Text)
	}
	b.WriteString("</record>\n\n")
	return b.String()
}
