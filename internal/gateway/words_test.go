package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func midTurn(words string) string {
	return reminder("The user sent the following message:\n" + words + "\n\nPlease address this message and continue.")
}

// sendAs sends a rewritten copy of the history, and keeps the true one.
func (c *client) sendAs(rewrite func([]fake.Message) []fake.Message) {
	c.rig.Helper()
	sender := c.clone()
	sender.History = rewrite(sender.History)
	c.History = append(c.History, sender.send().Message)
	c.session = sender.session
}

// logged counts the events in force that hold some text.
func (c *client) logged(text string) (n int) {
	events := must(c.rig.gateway.Store.Events(c.rig.Context(), c.session))
	for _, e := range conversation.NewLog(events).Transcript() {
		if strings.Contains(e.Text, text) {
			n++
		}
	}
	return n
}

// chat returns a client without tools, whose model replies by turn.
func chat(t *testing.T, reply func(turn int) string) (*rig, *client) {
	turn := 0
	r := newRig(t, fake.Chat, fake.Options{Turn: func(*fake.Request) fake.Reply {
		turn++
		return fake.Reply{Text: reply(turn)}
	}}, "")
	c := r.client()
	c.Tools = nil
	return r, c
}

func command(turn int) string { return fmt.Sprint("```bash\ncat part", turn, ".txt\n```") }

func TestAMidTurnMessageIsNeverLiveContext(t *testing.T) {
	words := []string{"Use tabs throughout.", "Leave the invoices alone.", "Answer in French."}
	isOld := func(h []fake.Message, m fake.Message) bool {
		return strings.HasPrefix(m.Text, "<system-reminder>") && m.Text != h[len(h)-1].Text
	}
	for name, tt := range map[string]struct {
		rewrite func([]fake.Message) []fake.Message
		seen    bool
	}{
		"a window": {func(h []fake.Message) []fake.Message { return recent(h, 4) }, true},
		"sent once": {func(h []fake.Message) []fake.Message {
			return slices.DeleteFunc(slices.Clone(h), func(m fake.Message) bool { return isOld(h, m) })
		}, false},
		"unwrapped later": {func(h []fake.Message) []fake.Message {
			for i, m := range h {
				if isOld(h, m) {
					h[i].Text = strings.Split(m.Text, "\n")[2]
				}
			}
			return h
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, fake.Chat, fake.Options{}, "")
			c := r.client()
			c.send()
			for turn := range 12 {
				if c.next("More."); turn%2 == 0 && turn/2 < len(words) {
					c.Say(midTurn(words[turn/2]))
				}
				c.sendAs(tt.rewrite)
				if n := strings.Count(r.lastTurn().Render(), words[0]); tt.seen && n != 1 {
					t.Errorf("turn %d has the first message %d times", turn, n)
				}
			}
			for _, w := range words {
				equal(t, "events with "+w, c.logged(w), 1)
			}
			equal(t, "sessions", r.sessionCount(), 1)
		})
	}
}

func TestAModeThatIsSentOnceStandsEachTime(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.send()
	for _, mode := range []string{"Plan mode is active.", "You are no longer in plan mode.", "Plan mode is active."} {
		c.next("More.")
		c.sendAs(func(h []fake.Message) []fake.Message { return append(h, user(reminder(mode))) })
		c.work(1)
	}
	equal(t, "events that enter the mode", c.logged("Plan mode is active."), 2)
}

func TestWordsThatWereTakenBackTeachNoLiveContext(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.work(2)
	c.next("More.")
	failed := c.clone()
	failed.Say("Retry at most 3 times.")
	r.script(fake.Reply{Status: 400, Text: "bad"})
	failed.fails(400, "bad")
	for range 3 {
		<-r.served
	}
	c.send()
	c.next("More.")
	c.Say("Retry at most 5 times.")
	c.send()
	equal(t, "events with the words", c.logged("at most 5"), 1)
}

func TestAnAnsweredInputIsWithdrawnOnlyIfItIsAProgramsNote(t *testing.T) {
	for name, pair := range map[string][2]string{
		"a tagged prompt":    {"<job>Port the cart.</job>", "<job>Port the till.</job>"},
		"a result as text":   {"<returncode>0</returncode>", "<returncode>1</returncode>"},
		"a mid-turn message": {midTurn("Port the cart."), midTurn("Port the till.")},
	} {
		t.Run(name, func(t *testing.T) {
			_, c := chat(t, command)
			c.send()
			twin := c.clone()
			c.ask(pair[0])
			if twin.ask(pair[1]); twin.session == c.session {
				t.Error("the twins share a session")
			}
			equal(t, "events with the first", c.logged(pair[0]), 1)
		})
	}
}

func TestAnEditIsNoClockAndNoStatus(t *testing.T) {
	for original, edited := range map[string]string{
		"Deploy the shop on Monday.":       "Deploy the shop on Friday.",
		"Delete orders before 2024-01-01.": "Delete orders before 2020-01-01.",
		"<job>Port the cart.</job>":        "<job>Port the till.</job>",
	} {
		r, c := chat(t, command)
		c.send()
		c.ask(original)
		c.ask("Go on.")
		first := c.session
		c.History[2].Text = edited
		if c.ask("And on."); c.session == first {
			t.Errorf("%q stayed in the session", edited)
		}
		r.sees(original, false)
	}
}

func TestARewritingClientRewindsToAReplyThatRecurs(t *testing.T) {
	r, c := chat(t, func(int) string { return "Done." })
	turn := 0
	send := func() {
		turn += 2
		c.sendAs(func(h []fake.Message) []fake.Message {
			h[0].Text = clockAt(turn) + "\n" + h[0].Text
			return h
		})
	}
	send()
	for _, prompt := range []string{"Add a test.", "Drop the table.", "Push it."} {
		c.Say(prompt)
		send()
	}
	c.History = c.History[:4]
	c.Say("Write the docs.")
	send()
	r.sees("Add a test.", true)
	r.sees("Drop the table.", false)
}

func TestALongRewrittenPastKeepsItsSession(t *testing.T) {
	blank := func(note string) func([]fake.Message) []fake.Message {
		return func(h []fake.Message) []fake.Message {
			for i := 2; i < len(h)-4; i += 2 {
				h[i].Text = note
			}
			return h
		}
	}
	for name, tt := range map[string]struct {
		sessions int
		input    string
		rewrite  func([]fake.Message) []fake.Message
	}{
		"a known agent's results":    {1, "<returncode>0</returncode>\n<output>part %d</output>", blank("Hidden to save space")},
		"an unknown agent's results": {2, "Tool output: part %d of the cart", blank("Tool output: (stale)")},
		"tagged results":             {2, "<stdout>part %d of the cart</stdout>", blank("<stdout>n/a</stdout>")},
		"a note on the newest prompt": {1, "Now do part %d of the cart.", func(h []fake.Message) []fake.Message {
			h[len(h)-1].Text += fmt.Sprint("\n\nYou have ", 900-len(h), " steps left.")
			return h
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r, c := chat(t, command)
			for turn := range 75 {
				c.sendAs(tt.rewrite)
				c.Say(fmt.Sprintf(tt.input, turn))
			}
			equal(t, "sessions", r.sessionCount(), tt.sessions)
		})
	}
}

func TestAMidTurnMessageInSystemTextIsNotWithdrawn(t *testing.T) {
	c := newRig(t, fake.Responses, fake.Options{}, "").client()
	c.send()
	c.next("More.")
	twin := c.clone()
	c.History = append(c.History, fake.Message{Role: "developer", Text: midTurn("Use tabs.")})
	c.send()
	twin.send()
	equal(t, "events with the words", c.logged("Use tabs."), 1)
}
