package history

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/search/lookup"
	"github.com/handoff/handoff/internal/tokens"
)

// A Read asks for one event.
type Read struct {
	Session string
	Seq     conversation.Seq
	// Offset is how many characters of the event's text to skip.
	Offset int
	// Before and After are how many neighbours to show.
	Before, After int
	// Tokens, if not 0, bounds the page as Format shows it.
	Tokens int
}

// A Page is an event's text, or a part of it, exactly as it was.
type Page struct {
	Ref
	Text string `json:"text"`
	// Text is the characters from Offset up to End, of Length in all.
	Offset int `json:"offset"`
	End    int `json:"end"`
	Length int `json:"length"`
	// Reasoning is for a person. Format leaves it out, since some models refuse
	// a request that gives them their reasoning back as text.
	Reasoning string `json:"reasoning,omitempty"`
	// Images counts the attachments, which a page does not show.
	Images int `json:"images,omitzero"`
	// Failed is set on the result of a tool that reported an error.
	Failed bool   `json:"failed,omitzero"`
	Before []Gist `json:"before,omitempty"`
	After  []Gist `json:"after,omitempty"`
}

const (
	// neighbourTokens is what a Gist takes on a page.
	neighbourTokens = gistTokens + 35
	// leastPage is the fewest tokens of text on a page, so that paging advances however small the room.
	leastPage = 32
)

// Read returns a page of an event. The next page starts at its End.
func (t *Tools) Read(ctx context.Context, r Read) (Page, error) {
	e, err := t.event(ctx, r.Session, r.Seq)
	if err != nil {
		return Page{}, err
	}
	edits, err := t.store.Edits(ctx, r.Session)
	if err != nil {
		return Page{}, err
	}
	text := e.FullText()
	p := Page{
		Ref: refTo(r.Session, e, edits), Offset: r.Offset, Length: utf8.RuneCountInString(text),
		Reasoning: e.Reasoning, Images: e.Images, Failed: e.Failed,
	}
	if r.Offset < 0 || r.Offset > 0 && r.Offset >= p.Length {
		return Page{}, fmt.Errorf("offset %d is outside the event, which has %d characters", r.Offset, p.Length)
	}
	text = skip(text, r.Offset)

	before, after := max(r.Before, 0), max(r.After, 0)
	if r.Tokens > 0 {
		// Neighbours get what a short event leaves, or a third of the page.
		most := max(r.Tokens/3, r.Tokens-tokens.Estimate(text)-2*neighbourTokens) / neighbourTokens
		before = min(before, max(most/2, most-after))
		after = min(after, most-before)
	}
	earlier, err := t.store.Before(ctx, r.Session, r.Seq, before)
	if err != nil {
		return Page{}, err
	}
	later, err := t.store.From(ctx, r.Session, r.Seq+1, after)
	if err != nil {
		return Page{}, err
	}
	p.Before, p.After = gists(r.Session, edits, earlier...), gists(r.Session, edits, later...)

	if r.Tokens > 0 {
		p.End = p.Length - 1 // for the longest notes that the page can have
		text = tokens.Head(text, max(leastPage, r.Tokens-tokens.Estimate(p.Format(true))))
	}
	p.Text, p.End = text, r.Offset+utf8.RuneCountInString(text)
	return p, nil
}

func skip(text string, characters int) string {
	for i := range text {
		if characters == 0 {
			return text[i:]
		}
		characters--
	}
	return ""
}

// Format shows a page: a line about the event, its text, and then how to go on.
func (p Page) Format(withSession bool) string {
	next := fmt.Sprintf("seq %d, offset %d", p.Seq, p.End)
	if withSession {
		next = fmt.Sprintf("session_id %s, %s", p.Session, next)
	}
	return p.format(withSession, lookup.EventRead+" with "+next)
}

// format shows a page. Next names what gets the page after it.
func (p Page) format(withSession bool, next string) string {
	var b strings.Builder
	b.WriteString(p.String())
	if withSession {
		b.WriteString(" in session " + p.Session)
	}
	if p.Offset > 0 || p.End < p.Length {
		fmt.Fprintf(&b, ", characters %d-%d of %d", p.Offset, p.End, p.Length)
	}
	if p.Failed {
		b.WriteString(", failed")
	}
	if p.Length == 0 {
		b.WriteString(", no text")
	}
	if p.Reasoning != "" {
		b.WriteString(", reasoning not shown")
	}
	if p.Images > 0 {
		fmt.Fprintf(&b, ", attachments not shown: %d", p.Images)
	}
	b.WriteString("\n" + p.Text)
	if p.End < p.Length {
		fmt.Fprintf(&b, "\n[… %s has the rest …]", next)
	}
	writeList(&b, "\nBefore it", p.Before)
	writeList(&b, "\nAfter it", p.After)
	return b.String()
}

func writeList[T fmt.Stringer](b *strings.Builder, heading string, items []T) {
	if len(items) > 0 {
		b.WriteString("\n" + heading + ":")
	}
	for _, item := range items {
		b.WriteString("\n  " + item.String())
	}
}
