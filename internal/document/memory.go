package document

import (
	"math"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
)

// Memory says how much of the agent's working memory a handoff may hold, in
// estimated tokens. The zero Memory holds none.
type Memory struct {
	// Summarised is the newest seq that the model's sections cover.
	Summarised conversation.Seq
	// Trail is for the steps after that, and Plan for the to-do list and the like.
	Trail, Plan int
	// Names is for identifiers. Text is for the files in hand; what it leaves is not used.
	Names, Text int
	// Room is the window less what is fixed.
	Room int
	// InView is the events that follow the handoff. What they show is not repeated.
	InView []*conversation.Event
}

// TrailFits reports whether the steps within a span fit a budget. The ledger
// must have read that far.
func (l *Ledger) TrailFits(span conversation.Span, budget int) bool {
	_, whole := l.trail.render(span, budget)
	return whole
}

// renderPlan returns the trail and the plan.
func (l *Ledger) renderPlan(m Memory) string {
	if len(l.shadowed) == 0 {
		return ""
	}
	last := l.shadowed[len(l.shadowed)-1].Seq
	trail, _ := l.trail.render(conversation.Span{First: m.Summarised + 1, Last: last}, m.Trail)
	if m.Plan == 0 {
		return trail
	}
	return trail + l.plan.render(m.Plan, l.listInView(m.InView), l.hiddenTargets(last))
}

// listInView reports whether events spell out all of a newer to-do list.
func (l *Ledger) listInView(events []*conversation.Event) bool {
	for _, next := range slices.Backward(l.ahead) {
		for _, a := range next.facts.Settled {
			if a.Todos == nil {
				continue
			}
			return !slices.ContainsFunc(a.Todos, func(todo clients.Todo) bool {
				text := strings.Trim(quote(todo.Text), `"`)
				return todo.Open() && !slices.ContainsFunc(events, func(e *conversation.Event) bool { return strings.Contains(e.FullText(), text) })
			})
		}
	}
	return false
}

// renderWork returns the names and the text of files that neither the rest of
// the handoff nor the events in view show.
func (l *Ledger) renderWork(m Memory, rest string) string {
	if m.Names+m.Text <= 0 {
		return ""
	}
	f := l.focus(m.InView)
	text := l.snippets.render(m.Text, m.Room, f)
	for name := range namesIn(rest+text, false) {
		f.names[name] = true
	}
	return l.names.render(m.Names, f.names) + text
}

func (l *Ledger) focus(inView []*conversation.Event) focus {
	f := focus{lines: map[string]bool{}, names: map[string]bool{}, heat: map[string]float64{}, changed: map[string]conversation.Seq{}}
	for _, e := range inView {
		for name := range eventNames(e) {
			f.names[name] = true
		}
		for line := range strings.Lines(e.Text) {
			_, text := clients.Unnumbered(line)
			f.lines[strings.TrimSpace(text)] = true
		}
	}
	const recentEvents, heatFading, resultHeat = 8, 0.85, 0.5
	recent := slices.Concat(l.shadowed[max(0, len(l.shadowed)-recentEvents):], inView)
	for i, e := range recent {
		counts := map[string]bool{}
		for name := range eventNames(e) {
			counts[name] = true
		}
		heat := math.Pow(heatFading, float64(len(recent)-1-i)) * diluted(3*len(counts))
		if e.Role == conversation.Tool {
			heat *= resultHeat
		}
		for name := range counts {
			f.heat[name] += heat
		}
	}
	for _, next := range slices.Backward(l.ahead) {
		for _, a := range slices.Concat(next.facts.Started, next.facts.Settled) {
			if a.Sweeping && a.Outcome != clients.Refused {
				f.changed[""] = next.event.Seq
			}
			for _, file := range a.Files {
				if f.files = append(f.files, file.Path); file.Op != clients.Read {
					f.changed[file.Path] = next.event.Seq
				}
				if file.To != "" {
					f.changed[file.To] = next.event.Seq
				}
			}
		}
	}
	return f
}
