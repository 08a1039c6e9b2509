package document

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// An index tells what is shadowed, by seq range. Its stretches are merged as
// the session grows, so its size is bounded.
type index struct{ stretches []stretch }

type stretch struct {
	conversation.Span
	events int
	// What its calls did: the names of files, of programs, and of other tools.
	changed, ran, read, used tally
}

// A tally counts names.
type tally map[string]int

func (t *tally) add(name string, n int) {
	const most = 100 // far more than are shown
	if *t == nil {
		*t = tally{}
	}
	if len(*t) < most || (*t)[name] > 0 {
		(*t)[name] += n
	}
}

func (t tally) plus(other tally) tally {
	sum := maps.Clone(t)
	for _, name := range slices.Sorted(maps.Keys(other)) {
		sum.add(name, other[name])
	}
	return sum
}

// phrase returns the verb with the most frequent names.
func (t tally) phrase(verb string) string {
	const shown = 2
	names := slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(cmp.Compare(t[b], t[a]), cmp.Compare(a, b)) })
	if len(names) > shown {
		names = append(names[:shown], "…")
	}
	return verb + " " + strings.Join(names, ", ")
}

const (
	maxStretches  = 12
	stretchEvents = 40
)

func (x *index) add(e *conversation.Event, facts clients.Facts) {
	n := len(x.stretches)
	if n == 0 || facts.Words != "" && facts.Settled == nil && x.stretches[n-1].events > 2 ||
		e.Role == conversation.Assistant && x.stretches[n-1].events >= stretchEvents {
		x.stretches = append(merged(x.stretches, maxStretches-1), stretch{Span: e.Span()})
	}
	s := &x.stretches[len(x.stretches)-1]
	s.Last = e.Seq
	s.events++
	for _, action := range facts.Settled {
		s.note(action)
	}
}

func (s *stretch) note(a *clients.Action) {
	const nameTokens = 10
	if a.Outcome == clients.Refused || a.Outcome == clients.Running {
		return
	}
	for _, f := range a.Files {
		if name := Line(path.Base(f.Path), nameTokens); f.Op == clients.Read && !f.Unsure {
			s.read.add(name, 1)
		} else if !f.Unsure {
			s.changed.add(name, 1)
		}
	}
	if a.Program != "" && (a.Outcome != clients.Failed || a.Exit != "") {
		s.ran.add(a.Program, 1)
	} else if len(a.Files) == 0 && a.Outcome != clients.Failed {
		s.used.add(Line(a.Tool, nameTokens), 1)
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
		a.Last, a.events = b.Last, a.events+b.events
		a.changed, a.ran, a.read, a.used = a.changed.plus(b.changed), a.ran.plus(b.ran), a.read.plus(b.read), a.used.plus(b.used)
		stretches = slices.Replace(stretches, at, at+2, a)
	}
	return stretches
}

func (s stretch) String() string {
	verbs := []string{"changed", "ran", "read", "used"}
	var parts []string
	for i, names := range []tally{s.changed, s.ran, s.read, s.used} {
		if len(names) > 0 && len(parts) < 2 {
			parts = append(parts, names.phrase(verbs[i]))
		}
	}
	return fmt.Sprintf("- seq %d-%d: %s\n", s.First, s.Last, cmp.Or(strings.Join(parts, "; "), "messages"))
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
