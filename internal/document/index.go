package document

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// An index tells what is shadowed, by seq range. Its stretches are merged as
// the session grows, so its size is bounded.
type index struct{ stretches []stretch }

type stretch struct {
	conversation.Span
	events int
	tools  map[string]int
	topic  string // how the model began it
}

const (
	maxStretches  = 12
	stretchEvents = 40
)

func (x *index) add(e *conversation.Event) {
	n := len(x.stretches)
	if n == 0 || e.Origin == conversation.FromHuman && x.stretches[n-1].events > 2 ||
		e.Role == conversation.Assistant && x.stretches[n-1].events >= stretchEvents {
		x.stretches = append(merged(x.stretches, maxStretches-1), stretch{Span: e.Span(), tools: map[string]int{}})
	}
	s := &x.stretches[len(x.stretches)-1]
	s.Last = e.Seq
	s.events++
	for _, call := range e.Calls {
		s.tools[Line(call.Name, 8)]++
	}
	if s.topic == "" && e.Origin == conversation.FromModel {
		s.topic = Line(e.Text, 14)
	}
}

// merged joins the smallest neighbours until at most n stretches are left.
func merged(stretches []stretch, n int) []stretch {
	stretches = slices.Clone(stretches)
	for len(stretches) > n {
		at := 0
		for i := range len(stretches) - 1 {
			if stretches[i].events+stretches[i+1].events < stretches[at].events+stretches[at+1].events {
				at = i
			}
		}
		a, b := stretches[at], stretches[at+1]
		a.Last, a.events, a.topic, a.tools = b.Last, a.events+b.events, cmp.Or(a.topic, b.topic), maps.Clone(a.tools)
		for name, calls := range b.tools {
			a.tools[name] += calls
		}
		stretches = slices.Replace(stretches, at, at+2, a)
	}
	return stretches
}

func (s stretch) String() string {
	names := slices.SortedFunc(maps.Keys(s.tools), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.tools[b], s.tools[a]), cmp.Compare(a, b))
	})
	var parts []string
	for _, name := range names[:min(len(names), 3)] {
		parts = append(parts, fmt.Sprintf("%s ×%d", name, s.tools[name]))
	}
	if s.topic != "" {
		parts = append(parts, `"`+s.topic+`"`)
	}
	return fmt.Sprintf("- seq %d-%d: %s\n", s.First, s.Last, cmp.Or(strings.Join(parts, ", "), "messages"))
}

func (x *index) render(budget int) string {
	for n := len(x.stretches); n > 0; n-- {
		var b strings.Builder
		for _, s := range merged(x.stretches, n) {
			b.WriteString(s.String())
		}
		if text := section("Index of what is shadowed", b.String()); tokens.Estimate(text) <= budget {
			return text
		}
	}
	return ""
}
