package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

// A habit rewrites a copy of the true history for one request. It returns the
// live context, which the model must be sent.
type habit func(turn int, history []fake.Message) (sent []fake.Message, live string)

func user(text string) fake.Message { return fake.Message{Role: fake.User, Text: text} }

func lastOfRole(history []fake.Message, role string) *fake.Message {
	for i, m := range slices.Backward(history) {
		if m.Role == role {
			return &history[i]
		}
	}
	return nil
}

// recent returns about the last n messages, without parting a call from its result.
func recent(history []fake.Message, n int) []fake.Message {
	start := max(0, len(history)-n)
	for start > 0 && history[start].Role != fake.Assistant {
		start--
	}
	return history[start:]
}

func oldResults(change func(string) string) habit {
	return func(_ int, h []fake.Message) ([]fake.Message, string) {
		for i := range max(0, len(h)-4) {
			if h[i].Role == fake.Tool {
				h[i].Text = change(h[i].Text)
			}
		}
		return h, ""
	}
}

func clockAt(turn int) string { return fmt.Sprintf("Current time: 2026-03-01 09:%02d", turn/2) }

var habits = map[string]struct {
	habit    habit
	sessions int
}{
	"a sliding window": {func(_ int, h []fake.Message) ([]fake.Message, string) { return recent(h, 8), "" }, 1},
	"a window with the task and a note": {func(_ int, h []fake.Message) ([]fake.Message, string) {
		if len(h) < 12 {
			return h, ""
		}
		note := fmt.Sprint("(", len(h)-9, " earlier messages were left out.)")
		return append([]fake.Message{h[0], user(note)}, recent(h, 8)...), note
	}, 1},
	"results cut short":     {oldResults(func(text string) string { return text[:min(len(text), 100)] + "... [cut]" }), 1},
	"results cut, unmarked": {oldResults(func(text string) string { return text[:min(len(text), 300)] }), 1},
	"results hidden":        {oldResults(func(string) string { return "Hidden to save space" }), 1},
	"a clock in the first message": {func(turn int, h []fake.Message) ([]fake.Message, string) {
		h[0].Text = clockAt(turn) + "\n" + h[0].Text
		return h, clockAt(turn)
	}, 1},
	"a status in the first message": {func(turn int, h []fake.Message) ([]fake.Message, string) {
		status := "Modified files:\n" + strings.Repeat("x", turn+1) + ".go"
		h[0].Text += "\n\n" + status
		return h, status
	}, 2},
	"a block on the newest prompt": {func(turn int, h []fake.Message) ([]fake.Message, string) {
		lastOfRole(h, fake.User).Text += fmt.Sprintf("\n<extra-context>\nSpent: %d\n</extra-context>", turn/6)
		return h, ""
	}, 1},
	"a sentence on the newest message": {func(turn int, h []fake.Message) ([]fake.Message, string) {
		note := fmt.Sprint("You have ", 90-turn, " steps left.")
		h[len(h)-1].Text += "\n\n" + note
		return h, note
	}, 1},
	"a closing note": {func(turn int, h []fake.Message) ([]fake.Message, string) {
		note := fmt.Sprint("You have ", 90-turn, " steps left.\n", prose("of the note", 200))
		return append(h, user(note)), note
	}, 1},
	"a closing note that never repeats": {func(turn int, h []fake.Message) ([]fake.Message, string) {
		note := strings.Repeat("Go. ", turn%9) + string(rune('A'+turn%26)) + " is next."
		return append(h, user(note)), note
	}, 1},
	"a clock and a window": {func(turn int, h []fake.Message) ([]fake.Message, string) {
		h[0].Text = clockAt(turn) + "\n" + h[0].Text
		return append(h[:1], recent(h[1:], 8)...), clockAt(turn)
	}, 1},
}

// cost is what a conversation came to.
type cost struct{ sessions, handoffs, summaries, bytes int }

const laterRule = "Keep the timeout at 47 seconds."

func (r *rig) converse(h habit) (total cost) {
	c := r.client()
	for turn := range 36 {
		if turn > 0 {
			c.next(prose(turn, 600))
		}
		if turn%6 == 5 {
			r.script(fake.Reply{Text: fmt.Sprint("Step ", turn, " is done.")})
		} else if turn%6 == 0 && turn > 0 {
			c.History[len(c.History)-1].Text = fmt.Sprint(laterRule, " That is rule ", turn, ".")
		}
		if turn == 20 {
			c.URL = r.serve()
		}
		sender := c.clone()
		sent, live := h(turn, sender.History)
		sender.History = sent
		c.History = append(c.History, sender.send().Message)
		r.sees(firstPrompt, true)
		r.sees(live, true)
		r.sees(laterRule, turn >= 6)
	}
	r.checkCalls(0)
	for _, s := range must(r.gateway.Store.Sessions(r.Context())) {
		total.sessions++
		for _, e := range must(r.gateway.Store.Events(r.Context(), s.ID)) {
			if total.bytes += len(e.FullText()); e.Kind == conversation.KindHandoff {
				total.handoffs++
			}
		}
	}
	total.summaries = len(r.summaries())
	return total
}

func TestAClientThatRewritesItsPastKeepsItsSession(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		plain := newRig(t, d, fake.Options{}, "").converse(func(_ int, h []fake.Message) ([]fake.Message, string) { return h, "" })
		if plain.handoffs < 2 {
			t.Fatalf("a plain replay costs %+v", plain)
		}
		for name, tt := range habits {
			t.Run(name, func(t *testing.T) {
				got := newRig(t, d, fake.Options{}, "").converse(tt.habit)
				if got.sessions != tt.sessions || 2*got.handoffs > 3*plain.handoffs || 2*got.summaries > 3*plain.summaries+2 || 2*got.bytes > 3*plain.bytes {
					t.Errorf("it costs %+v, and a plain replay %+v", got, plain)
				}
			})
		}
	})
}

func TestAPersonsEditWinsThoughTheConversationGoesOn(t *testing.T) {
	for _, wording := range []string{"Send the 5 reports to the heron bucket.", "Send the 6 reports to the walrus bucket.", "Send the 5 reports", "No."} {
		for _, window := range []int{1000, 40} {
			r := newRig(t, fake.Chat, fake.Options{}, "")
			c := r.client()
			c.work(12)
			const original = "Send the 5 reports to the walrus bucket."
			c.ask(original)
			at := len(c.History) - 2
			c.work(12)
			edited := c.clone()
			edited.History[at].Text = wording
			edited.History = recent(edited.History, window)
			edited.next("More.")
			if edited.send(); edited.session == c.session {
				t.Errorf("%q stayed in the session", wording)
			}
			r.sees(wording, true)
			r.sees(original, false)
			r.sees(firstPrompt, true)
			c.work(1)
			r.sees(original, true)
		}
	}
}

func TestAStockReplyJoinsNoConversations(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{Turn: func(*fake.Request) fake.Reply { return fake.Reply{Text: "Done."} }}, "")
	c := r.client()
	c.send()
	c.ask("Go on.")
	for _, opening := range []string{"Another task.", "Go on."} {
		other := r.client()
		other.History = []fake.Message{user(opening), {Role: fake.Assistant, Text: "Done."}, user("And now?")}
		other.send()
		r.sees(firstPrompt, false)
	}
}

func TestSessionsThatMultiplyAreReportedOnce(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.work(3)
	for turn := range 9 {
		c.History[3].Calls = []fake.ToolCall{{ID: fmt.Sprint("renamed_", turn), Name: "read", Arguments: "{}"}}
		c.History[4].CallID = c.History[3].Calls[0].ID
		c.next("More.")
		c.send()
	}
	equal(t, "warnings", strings.Count(r.log.String(), "an earlier assistant message differs each time"), 1)
}
