package console

import (
	"context"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/conversation"
)

const (
	eventsPerPage = 50
	// leadIn is how many events are shown before the one that was asked for.
	leadIn = 3
	// A page shows this many bytes of a text; of a handoff or a linked event, more.
	shortText, longText = 6 << 10, 256 << 10
)

// An entry is an event as a page shows it.
type entry struct {
	conversation.Event
	Visibility conversation.Visibility
	// By is the edit that took the event off the surface, or 0.
	By conversation.Seq
	// Focus marks the event that was asked for.
	Focus bool
	// Passage is where a search found its words, however far into the text.
	Passage []run
	// Shown is the content, with long texts Clipped.
	Shown   conversation.Content
	Clipped bool
}

func newEntry(e *conversation.Event, focus bool) entry {
	en := entry{Event: *e, Visibility: conversation.Current, Focus: focus, Shown: e.Content}
	limit := shortText
	if focus || e.Kind == conversation.KindHandoff {
		limit = longText
	}
	clip := func(text *string) {
		if len(*text) > limit {
			*text, en.Clipped = strings.ToValidUTF8((*text)[:limit], "")+"…", true
		}
	}
	clip(&en.Shown.Text)
	clip(&en.Shown.Reasoning)
	en.Shown.Calls = slices.Clone(e.Calls)
	for i, call := range e.Calls {
		en.Shown.Calls[i].Arguments = readable(call.Arguments)
		clip(&en.Shown.Calls[i].Arguments)
	}
	return en
}

// isBlank reports whether an event has nothing to show, as with encrypted reasoning.
func isBlank(e *conversation.Event) bool {
	return e.Role == conversation.Assistant && !e.IsEdit() && e.Text+e.Reasoning == "" && len(e.Calls)+e.Images == 0
}

// readable puts each argument of a call on its own line, with the escapes in
// strings undone. What is not a JSON object stays as it is.
func readable(arguments string) string {
	d := jsontext.NewDecoder(strings.NewReader(arguments))
	if open, _ := d.ReadToken(); open.Kind() != '{' || !jsontext.Value(arguments).IsValid() {
		return arguments
	}
	var lines []string
	for d.PeekKind() == '"' { // the JSON is valid, so reading cannot fail
		name, _ := d.ReadToken()
		line := name.String() + ": "
		value, _ := d.ReadValue()
		if value.Kind() == '"' {
			value, _ = jsontext.AppendUnquote(nil, value)
		}
		lines = append(lines, line+string(value))
	}
	return strings.Join(lines, "\n")
}

// Author names who wrote the event.
func (e entry) Author() phrase {
	if e.Role == conversation.User && e.Origin == conversation.FromClient {
		return phrase("Agent program")
	}
	return authorOf(e.Kind, e.Role)
}

func authorOf(kind conversation.Kind, role conversation.Role) phrase {
	switch {
	case kind == conversation.KindHandoff:
		return phrase("Handoff")
	case kind == conversation.KindExcerpt:
		return phrase("Excerpt")
	case kind == conversation.KindRetraction:
		return phrase("Retraction")
	case role == conversation.System:
		return phrase("System")
	case role == conversation.Assistant:
		return phrase("Model")
	case role == conversation.Tool:
		return phrase("Tool result")
	default:
		return phrase("User")
	}
}

// Folded reports whether the text is too long to show before a person asks for
// it, or is only the client's copy of an answer that followed a lookup.
func (e entry) Folded() bool {
	if e.Kind == conversation.KindClientOnly && e.Origin == conversation.FromModel {
		return e.Text != ""
	}
	spoken := e.Origin == conversation.FromHuman || e.Origin == conversation.FromModel
	return !spoken && (len(e.Text) > 600 || strings.Count(e.Text, "\n") > 6)
}

// Gist is the start of the text, on one line.
func (e entry) Gist() string {
	return strings.ToValidUTF8(strings.Join(strings.Fields(e.Text[:min(len(e.Text), 200)]), " "), "")
}

type transcriptPage struct {
	heading
	Entries []entry
	// Earlier and Later link to the next pages, if there are any.
	Earlier, Later string
}

// transcript shows the events around seq, those from a seq on, or the newest.
func (c *Console) transcript(w http.ResponseWriter, r *http.Request) (err error) {
	var p transcriptPage
	if p.heading, err = c.heading(r); err != nil {
		return err
	}
	at, lead := conversation.Seq(math.MaxInt64), eventsPerPage
	focus, focused := parseSeq(r.FormValue("seq"))
	if focused {
		at, lead = focus, leadIn
	} else if from, ok := parseSeq(r.FormValue("from")); ok {
		at, lead = from, 0
	}
	before, err := c.Store.Before(r.Context(), p.ID, at, lead+eventsPerPage)
	if err != nil {
		return err
	}
	earlier := max(0, len(before)-lead)
	if earlier > 0 {
		p.Earlier = "?from=" + sprint(before[0].Seq)
	}
	events, err := c.Store.From(r.Context(), p.ID, at, eventsPerPage+1)
	if err != nil {
		return err
	}
	if events = append(before[earlier:], events...); len(events) > eventsPerPage {
		events, p.Later = events[:eventsPerPage], "?from="+sprint(events[eventsPerPage].Seq)
	}
	edits, err := c.Store.Edits(r.Context(), p.ID)
	if err != nil {
		return err
	}
	for _, e := range events {
		en := newEntry(e, focused && e.Seq == focus)
		en.Visibility, en.By = edits.Visibility(e.Seq, e.Kind)
		if en.Focus && r.Form.Has("at") {
			en.Passage = passageOf(e.FullText(), r.Form)
		}
		if en.Focus || !isBlank(e) {
			p.Entries = append(p.Entries, en)
		}
	}
	return c.render(w, r, http.StatusOK, "transcript", p)
}

func parseSeq(text string) (conversation.Seq, bool) {
	n, err := strconv.ParseUint(text, 10, 62)
	return conversation.Seq(n), err == nil
}

func (c *Console) event(ctx context.Context, id string, seq conversation.Seq) (*conversation.Event, error) {
	events, err := c.Store.From(ctx, id, seq, 1)
	if err != nil {
		return nil, err
	} else if len(events) == 0 || events[0].Seq != seq {
		return nil, errNoPage
	}
	return events[0], nil
}

// eventText serves an event whole.
func (c *Console) eventText(w http.ResponseWriter, r *http.Request) error {
	seq, ok := parseSeq(r.PathValue("seq"))
	if !ok {
		return errNoPage
	}
	e, err := c.event(r.Context(), r.PathValue("id"), seq)
	if err != nil {
		return err
	}
	text := e.FullText()
	if e.Reasoning != "" {
		text = e.Reasoning + "\n\n" + text
	}
	writeText(w, text)
	return nil
}

func writeText(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, text) // the browser has left
}
