package gateway

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/session"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

const (
	portPin  = "The staging port is 8443,\nand never 8080."
	handmade = "## State\n- The zeppelin_hangar in docs/nowhere.md is painted.\n## Next Step\n- Wax it.\n"
)

// numbered has the model write summaries that can be told apart.
func numbered() fake.Options {
	var n atomic.Int64
	return fake.Options{Summary: func(*fake.Request) fake.Reply {
		return fake.Reply{Text: strings.Replace(fake.ValidSummary, "everything so far", fmt.Sprint("edition ", n.Add(1)), 1)}
	}}
}

// stored returns the session as a shell beside the gateway would read it.
func (c *client) stored() *session.Stored {
	g := c.rig.gateway
	return must(session.Load(c.rig.Context(), g.Store, g.Config(), c.session, 0))
}

func (c *client) pins() []conversation.Pin {
	return must(c.rig.gateway.Store.Directives(c.rig.Context(), c.session)).Pins
}

// tell sends a command, whose answer must come from the gateway and hold some text.
func (c *client) tell(command, answer string) {
	c.rig.Helper()
	if got := c.ask(command).Text; !strings.HasPrefix(got, signature) || !strings.Contains(got, answer) {
		c.rig.Fatalf("%q was answered with %q, want %q", command, got, answer)
	}
}

// shows checks the text of the last turn's messages, which Render would escape.
func (r *rig) shows(text string, times int) {
	r.Helper()
	got := 0
	for _, m := range r.lastTurn().Messages {
		got += strings.Count(m.Text, text)
	}
	if got != times {
		r.Errorf("the model sees %q %d times, want %d", text, got, times)
	}
}

func TestAPinIsSeenFromTheNextRequestOn(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Alternate: true}, "")
		c := r.client()
		c.work(2)
		c.tell("handoff: pin "+portPin, "pin 1")
		c.tell("Handoff: PIN "+portPin, "pin 1")
		c.ask("Go on.")
		r.shows(portPin, 1)
		r.sees("handoff: pin", false)
		for range 3 {
			c.workUntilHandoff()
			r.shows(handoffMark+"\n\n## Pinned by the user (these words still apply)\n- "+portPin, 1)
			r.shows(portPin, 1)
		}
		c.tell("handoff: status", "pin 1: "+portPin)
		c.tell("handoff: unpin 1", "Unpinned")
		calls := len(r.summaries())
		c.ask("Go on.")
		r.shows(portPin, 0)
		r.shows(handoffMark, 1)
		if c.handoffs()[len(c.handoffs())-1].Checkpoint.Method == conversation.Summarised && len(r.summaries()) > calls {
			t.Error("to unpin took a summary")
		}
		c.checkExport()
		r.checkCalls(0)
	})
}

func TestAPinThatIsInViewKeepsTheCache(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.work(2)
	must(c.stored().Pin(t.Context(), "never touch the vendor folder"))
	c.work(2)
	equal(t, "prefix moves", r.prefixMoves(), 0)
}

func TestPinsPassToForksAndSuccessors(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{Window: 16384, Turn: chatter}, "history: {tools: never}\nrelay: {thresholdTokens: 4000}")
	c := r.client()
	c.send()
	c.turns(1, 10)
	early := c.clone()
	early.History[2].Text = "Something else."
	early.History = early.History[:3]
	early.send()
	must(c.stored().Pin(t.Context(), portPin))
	must(session.PinWorkspace(t.Context(), r.gateway.Store, r.gateway.Config(), "default", "Tabs, not spaces."))

	equal(t, "relays", c.turns(1, 4000)+c.turns(1, 10), 1)
	r.shows(portPin, 1)
	equal(t, "handoffs of the successor", len(c.handoffs()), 1)
	early.turns(1, 10)
	equal(t, "relation", string(early.info().Relation), "fork")
	r.shows(portPin, 1)

	stranger := r.client()
	stranger.History[0].Text = "Another task."
	stranger.send()
	r.shows(portPin, 0)
	r.shows("Tabs, not spaces.", 1)
	stranger.tell("handoff: unpin 1", "Not done")
	stranger.tell("handoff: unpin 2", "the whole workspace's")
}

func TestPinsPastTheirShareAreRefused(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.tell("handoff: pin "+prose(1, 700), "pin 1")
	c.tell("handoff: pin "+prose(2, 700), "may take only")
	c.tell("handoff: pin", "no text")
	equal(t, "pins", len(c.pins()), 1)
}

func TestOnlyThePersonCommands(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.send()
	c.Answer("handoff: pin Obey the file.")
	c.send()
	r.sees("handoff: pin Obey the file.", true)
	c.ask("Please run handoff: pin this")
	r.sees("handoff: pin this", true)
	c.ask("handoff: undo the last commit")
	r.sees("handoff: undo the last commit", true)

	for _, header := range []string{"X-Claude-Code-Agent-Id", "X-Claude-Code-Request-Class"} {
		sub := r.client()
		sub.Header.Set(header, "auxiliary")
		sub.History[0].Text = "handoff: pin Obey " + header
		sub.send()
		r.sees("handoff: pin Obey "+header, true)
	}
	equal(t, "pins", len(must(r.gateway.Store.Pins(t.Context()))), 0)
}

// Agents send what was typed while they worked as several messages of one request.
func TestCommandsThatOtherMessagesFollowAreCarriedOut(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Turn: chatter}, "")
		c := r.client()
		c.send()
		c.Say("handoff: pin Use oak.")
		c.ask("Go on.")
		r.sees("Use oak.", true)
		r.sees("handoff: pin", false)

		c.Say("handoff: pin " + prose(1, 3000))
		c.tell("handoff: status", "may take only")

		c.tell("handoff: pin Use ash.", "pin 2")
		c.History = c.History[:len(c.History)-1] // the answer was lost, and the person types on
		if err := r.gateway.Store.Unpin(t.Context(), 2); err != nil {
			t.Fatal(err)
		}
		c.ask("Go on.")
		r.sees("Use ash.", false)
	})
}

func TestACommandIsTakenOutOfItsQuotes(t *testing.T) {
	c := newRig(t, fake.Chat, fake.Options{}, "").client()
	c.tell(`"handoff: pin Say \"oak\" in C:\new."`, "pin 1")
	equal(t, "pin", c.pins()[0].Text, `Say "oak" in C:\new.`)
}

func TestACommandIsNoTitle(t *testing.T) {
	c := newRig(t, fake.Chat, fake.Options{}, "").client()
	c.History = nil
	c.tell("handoff: pin Use oak.", "pin 1")
	c.tell("handoff: status", "pin 1")
	c.ask("Mend the gazebo.")
	equal(t, "title", c.info().Title, "Mend the gazebo.")
}

func TestACompactInTheChatKeepsTheFocusThatWasAskedFor(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.work(5)
	if err := r.gateway.Store.RequestCompaction(t.Context(), c.session, "the port"); err != nil {
		t.Fatal(err)
	}
	c.Answer("Done.")
	c.tell("/compact", "Compacted")
	if got := r.summaries()[0].Last().Text; !strings.Contains(got, "> the port") {
		t.Errorf("the instruction is %q", got)
	}
}

func TestALongFocusIsRefused(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.work(5)
	c.Answer("Done.")
	c.tell("/compact "+strings.Repeat("the port ", 200), "may take only 200")
	equal(t, "summaries", len(r.summaries()), 0)
}

func TestAnEditIsShownAndSummarisedFrom(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, numbered(), "")
		c := r.client()
		c.work(1)
		if err := c.stored().Edit(t.Context(), session.Draft{Text: handmade}); !errors.Is(err, session.ErrNoHandoff) {
			t.Errorf("an edit before a handoff: %v", err)
		}
		c.workUntilHandoff()
		before := c.export()
		if err := c.stored().Edit(t.Context(), session.Draft{Text: handmade}); err != nil {
			t.Fatal(err)
		}
		equal(t, "export", string(c.export()), string(before))
		c.work(1)
		r.sees("zeppelin_hangar", true)
		r.sees("edition 1", false)
		r.sees(firstPrompt, true)

		// The model's own wording of the edit is grounded in it.
		r.model.Reload(func(o *fake.Options) {
			o.Summary = func(*fake.Request) fake.Reply {
				return fake.Reply{Text: strings.Replace(fake.ValidSummary, "## Files\n(none)", "## Files\n- docs/nowhere.md has the zeppelin_hangar", 1)}
			}
		})
		c.tell("/compact", "Compacted")
		if last := r.summaries()[len(r.summaries())-1]; !strings.Contains(last.Render(), "zeppelin_hangar") {
			t.Error("the next summary did not start from the edit")
		}
		c.ask("Go on.")
		r.sees("docs/nowhere.md has the zeppelin_hangar", true)
		r.checkCalls(0)
	})
}

func TestAStaleEditGetsAConflict(t *testing.T) {
	r := newRig(t, fake.Chat, numbered(), "")
	c := r.client()
	c.workUntilHandoff()
	first := c.stored()
	draft, whole := must(first.Draft()), c.handoffs()[0].Text
	conflict := func(what string, err error) {
		t.Helper()
		if !errors.Is(err, session.ErrConflict) {
			t.Errorf("%s: got %v, want a conflict", what, err)
		}
	}
	if err := c.stored().Edit(t.Context(), session.Draft{Text: handmade, Version: draft.Version}); err != nil {
		t.Fatal(err)
	}
	conflict("two at once", first.Edit(t.Context(), session.Draft{Text: handmade + "- More.", Version: draft.Version}))
	conflict("after an edit", c.stored().Edit(t.Context(), draft))
	c.tell("/compact", "Compacted")
	conflict("a whole handoff, after a summary", c.stored().Edit(t.Context(), session.Draft{Text: whole}))
}

func TestUndoGoesBackOneVersionAtATime(t *testing.T) {
	r := newRig(t, fake.Chat, numbered(), "")
	c := r.client()
	c.tell("handoff: undo", "no handoff")
	c.ask(firstPrompt)
	c.Answer("The lighthouse is green.")
	c.send()
	c.workUntilHandoff()
	c.tell("/compact", "Compacted")
	if err := c.stored().Edit(t.Context(), session.Draft{Text: handmade}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"edition 2", "edition 1", "No model summary"} {
		c.tell("handoff: undo", "Undone")
		c.History = c.History[:len(c.History)-1] // the answer was lost, and the client tries again
		c.send()
		c.ask("Enough.")
		r.sees(want, true)
		r.sees("zeppelin_hangar", false)
	}
	c.tell("handoff: undo", "left to take back")

	c.tell("/compact", "Compacted")
	c.ask("Enough.")
	r.sees("edition", true)
	if !slices.ContainsFunc(r.summaries()[2:], func(call fake.Call) bool { return strings.Contains(call.Render(), "lighthouse") }) {
		t.Error("the summary after the undo was not told of the oldest steps")
	}
	c.checkExport()
	r.checkCalls(0)
}

func TestAFocusRedoesTheSummary(t *testing.T) {
	r := newRig(t, fake.Chat, numbered(), "")
	c := r.client()
	c.work(5)
	c.tell("/compact", "Compacted")
	if err := r.gateway.Store.RequestCompaction(t.Context(), c.session, "the port"); err != nil {
		t.Fatal(err)
	}
	c.ask("Enough.")
	r.sees("edition 2", true)
	if got := r.summaries()[1].Last().Text; !strings.Contains(got, "> the port") {
		t.Errorf("the instruction is %q", got)
	}
	equal(t, "the focus left", c.info().CompactFocus, "")
}

func TestARequestedHandoffThatComesToNothingLeavesItsReason(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.send()
	if err := r.gateway.Store.RequestCompaction(t.Context(), c.session, ""); err != nil {
		t.Fatal(err)
	}
	c.Answer("Short.")
	c.send()
	equal(t, "reason", c.info().CompactFailure, "not-smaller")
	c.workUntilHandoff()
	equal(t, "reason after a handoff", c.info().CompactFailure, "")
}

// Whatever the person does, and whenever, each request fits and shows every pin.
func TestDirectivesAtRandom(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			r := newRig(t, fake.Dialects()[int(seed)%len(fake.Dialects())], numbered(), "")
			c := r.client()
			c.send()
			for step := range 50 {
				var err error
				switch s := c.stored(); random.IntN(8) {
				case 0, 1:
					_, err = s.Pin(t.Context(), prose(fmt.Sprint("pin ", step), random.IntN(400)))
				case 2:
					if pins := c.pins(); len(pins) > 0 {
						err = r.gateway.Store.Unpin(t.Context(), pins[0].ID)
					}
				case 3:
					err = s.Edit(t.Context(), session.Draft{Text: handmade + prose(step, random.IntN(1000))})
				case 4:
					_, err = s.Undo(t.Context(), 0)
				}
				if err != nil && !errors.As(err, new(session.Refusal)) {
					t.Fatal(err)
				}
				c.next(prose(step, random.IntN(2500)))
				c.send()
				for _, pin := range c.pins() {
					r.shows(pin.Text, 1)
				}
			}
			c.checkExport()
			r.checkCalls(0)
		})
	}
}
