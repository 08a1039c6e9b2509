package document

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// Line returns the start of text as one line of at most budget tokens.
func Line(text string, budget int) string {
	head := tokens.Head(strings.TrimSpace(text), budget)
	line := strings.Join(strings.Fields(head), " ")
	if len(head) < len(strings.TrimSpace(text)) {
		line += "…"
	}
	return line
}

// Share divides budget among items of the given sizes, and returns the most
// that any one may take. Smaller items stay whole and leave the rest to others.
func Share(sizes []int, budget int) int {
	sorted := slices.Sorted(slices.Values(sizes))
	for i, size := range sorted {
		if left := len(sorted) - i; size*left > budget {
			return max(0, budget/left)
		}
		budget -= size
	}
	return slices.Max(append(sorted, 0)) + budget
}

// A Source says where the whole of an excerpted text is kept.
type Source struct {
	Seq conversation.Seq
	// Readable is set if the model is offered the history tools.
	Readable bool
}

func (s Source) gap(offset, omitted int) string {
	if s.Readable {
		return fmt.Sprintf("\n[… %d characters omitted; session_event_read with seq %d, offset %d has them …]\n", omitted, s.Seq, offset)
	}
	return fmt.Sprintf("\n[… %d characters of seq %d omitted …]\n", omitted, s.Seq)
}

// laterGap is the note for each gap after the first, which has said how to read one.
func (s Source) laterGap(offset, omitted int) string {
	if s.Readable {
		return fmt.Sprintf("\n[… %d characters omitted at offset %d …]\n", omitted, offset)
	}
	return fmt.Sprintf("\n[… %d characters omitted …]\n", omitted)
}

// Text returns the head and tail of text and the lines that report errors,
// within about budget tokens, with a note of what is missing in each gap.
func (s Source) Text(text string, budget int) string {
	if len(tokens.Head(text, budget)) == len(text) {
		return text
	}
	budget = max(0, budget-tokens.Estimate(s.gap(len(text), len(text))))
	parts := selectParts(text, budget, tokens.Estimate(s.laterGap(len(text), len(text))))
	var b strings.Builder
	note, offset := s.gap, 0
	for i, part := range parts {
		if i > 0 {
			omitted := utf8.RuneCountInString(text[parts[i-1].end:part.start])
			b.WriteString(note(offset, omitted))
			note, offset = s.laterGap, offset+omitted
		}
		b.WriteString(text[part.start:part.end])
		offset += utf8.RuneCountInString(text[part.start:part.end])
	}
	if b.Len() < len(text) {
		return b.String()
	}
	return text
}

// Content returns a form of m that costs about budget tokens. Calls keep their
// ids and names, and arguments stay valid JSON. Reasoning is left out, since a
// part of it is worth little and may not be signed; so are standing
// instructions, which travel apart.
func (s Source) Content(m *conversation.Message, budget int) conversation.Content {
	c := m.Content
	if c.Role == conversation.User && len(m.States) > 0 {
		c.Text = m.Words
	}
	c.Reasoning, c.Calls = "", slices.Clone(c.Calls)
	budget -= tokens.PerMessage
	if fit := max(0, budget*7/8) / tokens.PerImage; c.Images > fit {
		c.Text += fmt.Sprintf("\n[%d of %d images omitted]", c.Images-fit, c.Images)
		c.Images = fit
	}
	budget -= c.Images * tokens.PerImage
	sizes := []int{tokens.Estimate(c.Text)}
	for _, call := range c.Calls {
		sizes = append(sizes, tokens.Estimate(call.Arguments))
		budget -= tokens.PerCall + tokens.Estimate(call.Name)
	}
	each := Share(sizes, budget)
	c.Text = s.Text(c.Text, each)
	if len(m.Words) < len(strings.TrimSpace(m.Text))/2 && !strings.Contains(c.Text, m.Words) && !clients.IsCommand(m.Words) {
		c.Text = s.Text(m.Words, each) // they were in the middle of what the client added
	}
	for i, call := range c.Calls {
		if sizes[i+1] > each {
			c.Calls[i].Arguments = s.arguments(call.Arguments, each)
		}
	}
	return c
}

// arguments shortens the longest values of a JSON object. Whatever is too
// long and is not a string becomes an excerpt of its JSON, as a string.
func (s Source) arguments(arguments string, budget int) string {
	members, ok := objectMembers(arguments)
	if ok {
		sizes, left := make([]int, len(members)), budget
		for i, m := range members {
			sizes[i] = tokens.Estimate(m.json)
			left -= tokens.Estimate(m.name) + 2
		}
		each, parts := Share(sizes, left), make([]string, len(members))
		for i, m := range members {
			if sizes[i] > each {
				m.json = s.quoted(m.text, each)
			}
			parts[i] = quote(m.name) + ":" + m.json
		}
		if short := "{" + strings.Join(parts, ",") + "}"; tokens.Estimate(short) <= budget+budget/8 {
			return short
		}
	}
	if short := `{"excerpt":` + s.quoted(arguments, budget-4) + "}"; len(short) < len(arguments) {
		return short
	}
	return arguments
}

// quoted returns an excerpt as a JSON string, allowing for what escapes cost.
func (s Source) quoted(text string, budget int) string {
	short := quote(s.Text(text, budget))
	if size := tokens.Estimate(short); size > budget {
		short = quote(s.Text(text, budget*min(budget, tokens.Estimate(text))/size))
	}
	return short
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return string(quoted)
}

// A member is one argument of a call. Its text is its JSON, unless it is a string.
type member struct{ name, json, text string }

func objectMembers(object string) ([]member, bool) {
	dec := jsontext.NewDecoder(strings.NewReader(object), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, false
	}
	var members []member
	for dec.PeekKind() != '}' {
		name, err := dec.ReadToken()
		if err != nil {
			return nil, false
		}
		m := member{name: name.String()}
		value, err := dec.ReadValue()
		if err != nil {
			return nil, false
		}
		m.json = string(value)
		if m.text = m.json; value.Kind() == '"' {
			text, _ := jsontext.AppendUnquote(nil, value) // invalid UTF-8 is replaced
			m.text = string(text)
		}
		members = append(members, m)
	}
	return members, true
}
