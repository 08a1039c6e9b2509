package document

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// A trail is the newest steps of a conversation, each in brief. It bridges the
// gap between the model's sections and the messages that are still in view.
type trail struct {
	steps []step
	// calls finds the calls of those steps.
	calls map[*clients.Action]*command
	// forgotten is the seq of the newest step that is no longer among them.
	forgotten conversation.Seq
}

// A step is a reply and what came of its calls, or a message of the user's.
type step struct {
	seq   conversation.Seq
	user  bool
	said  string
	calls []*command
}

const (
	// maxSteps is more than any trail holds.
	maxSteps = 400
	// What a model says before a call is short; what it says to the user is not.
	asideTokens, answerTokens = 14, 40
	briefTokens               = 16
)

func (t *trail) add(e *conversation.Event, facts clients.Facts) {
	if t.calls == nil {
		t.calls = map[*clients.Action]*command{}
	}
	if e.Role == conversation.Assistant {
		budget := answerTokens
		if len(e.Calls) > 0 {
			budget = asideTokens
		}
		t.steps = append(t.steps, step{seq: e.Seq, said: Line(clients.Mask(tokens.Head(e.Said(), 4*budget)), budget)})
	}
	if n := len(t.steps); n > 0 {
		for _, action := range facts.Started {
			t.calls[action] = &command{Action: action, seq: e.Seq}
			t.steps[n-1].calls = append(t.steps[n-1].calls, t.calls[action])
		}
	}
	for _, action := range facts.Settled {
		if call := t.calls[action]; call != nil {
			call.seq = e.Seq
		}
	}
	if facts.Words != "" {
		t.steps = append(t.steps, step{seq: e.Seq, user: true})
	}
	if len(t.steps) > 2*maxSteps {
		t.forget(maxSteps)
	}
}

// forget drops the oldest n steps.
func (t *trail) forget(n int) {
	for _, s := range t.steps[:n] {
		for _, call := range s.calls {
			delete(t.calls, call.Action)
		}
	}
	t.forgotten, t.steps = t.steps[n-1].seq, slices.Clone(t.steps[n:])
}

func (s step) String() string {
	var parts []string
	if s.said != "" {
		parts = append(parts, `"`+s.said+`"`)
	}
	for _, call := range s.calls {
		parts = append(parts, fmt.Sprintf("%s [%d]", call.inBrief(), call.seq))
	}
	switch {
	case s.user:
		return fmt.Sprintf("- the user wrote [%d]\n", s.seq)
	case s.calls == nil:
		return fmt.Sprintf("- %s [%d]\n", cmp.Or(strings.Join(parts, ""), "a reply"), s.seq)
	}
	return "- " + strings.Join(parts, " ") + "\n"
}

// inBrief names a call, and its outcome unless that is the expected one.
func (c command) inBrief() string {
	text := Line(inSpan.Replace(c.Brief), briefTokens)
	switch {
	case c.Command != "":
		text = "`" + Line(inSpan.Replace(c.Command), briefTokens) + "`"
	case len(c.Files) > 0:
		text = Line(c.Tool+" "+path.Base(c.Files[0].Path), briefTokens)
		if len(c.Files) > 1 {
			text += ", …"
		}
	}
	if c.Outcome != clients.Unknown && (c.Outcome != clients.Succeeded || c.Command != "") {
		text += " " + c.outcome()
	}
	if c.Telling != "" {
		text += ", `" + Line(inSpan.Replace(c.Telling), briefTokens) + "`"
	}
	return text
}

// render lists the steps within a span, and leaves out the oldest that do not
// fit the budget. It reports whether all did.
func (t *trail) render(span conversation.Span, budget int) (text string, whole bool) {
	const heading = "Steps since the summary, with the [seq] of each result"
	budget -= tokens.Estimate(heading) + 4
	var lines []string
	whole = t.forgotten < span.First
	for _, s := range slices.Backward(t.steps) {
		if s.seq > span.Last {
			continue
		}
		if s.seq < span.First {
			break
		}
		line := s.String()
		if budget -= tokens.Estimate(line); budget < 0 {
			if whole = false; lines != nil {
				lines = append(lines, fmt.Sprintf("- (up to seq %d: only in the log)\n", s.seq))
			}
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return section(heading, strings.Join(lines, "")), whole
}
