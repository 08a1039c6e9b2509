package document

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// nameList ranks names by how recently and how often they were used.
type nameList struct {
	uses  map[string]*use
	clock int // counts events
}

// A use holds a name's two scores, as they were at the event that last had it.
// One fades within a few steps, and one over a whole task.
type use struct {
	brief, lasting float64
	at, size       int
	// around is where the name first stood, until secret has been worked out from it.
	around string
	secret bool
}

// isSecret reports whether the name stood where a password or key does.
func (u *use) isSecret(name string) bool {
	if u.around != "" {
		u.secret, u.around = clients.IsSecret(name, u.around), ""
	}
	return u.secret
}

// How names are scored. The figures were tuned on recorded conversations.
const (
	briefFading, lastingFading = 0.95, 0.995 // for each event
	lastingWeight              = 0.1
	// A name that the agent or the user wrote counts for more than one in a result.
	writtenWeight = 4
	repeatWeight  = 0.3
)

// diluted returns the weight of one among n things that came together.
func diluted(n int) float64 { return 1 / math.Cbrt(1+float64(n)/30) }

// maxNames is far more than any handoff lists. It bounds the cost of endless sessions.
const maxNames = 6000

func (u *use) fadeTo(clock int) {
	age := float64(clock - u.at)
	u.brief, u.lasting, u.at = u.brief*math.Pow(briefFading, age), u.lasting*math.Pow(lastingFading, age), clock
}

func (u *use) score() float64 { return u.brief + lastingWeight*u.lasting }

// eventNames yields the names in an event's text and calls, as namesIn does.
func eventNames(e *conversation.Event) iter.Seq2[string, string] {
	const most = 1 << 18 // bytes of each text: more than a window shows of it
	start := func(text string) string { return clients.WithoutPrivateKeys(text[:min(len(text), most)]) }
	return func(yield func(name, around string) bool) {
		for name, around := range namesIn(start(e.Text), false) {
			if !yield(name, around) {
				return
			}
		}
		for _, call := range e.Calls {
			for name, around := range namesIn(start(call.Arguments), true) {
				if !yield(name, around) {
					return
				}
			}
		}
	}
}

func (l *nameList) add(e *conversation.Event, facts clients.Facts) {
	if l.clock++; l.uses == nil {
		l.uses = map[string]*use{}
	}
	weight := 1.0
	if e.Role == conversation.Assistant || facts.Words != "" {
		weight = writtenWeight
	} else if e.Role != conversation.Tool && facts.Settled == nil {
		return // the program's own text
	}
	counts := map[string]int{}
	for name, around := range eventNames(e) {
		if counts[name]++; l.uses[name] == nil {
			l.uses[name] = &use{at: l.clock, size: tokens.Estimate(" " + name), around: around}
		}
	}
	weight *= diluted(len(counts))
	for name, n := range counts {
		u := l.uses[name]
		u.fadeTo(l.clock)
		gain := weight * (1 + repeatWeight*math.Log(float64(n)))
		u.brief, u.lasting = u.brief+gain, u.lasting+gain
	}
	if len(l.uses) > maxNames {
		for _, name := range l.ranked()[maxNames/2:] {
			delete(l.uses, name)
		}
	}
}

// ranked returns the names, those that promise most for their size first.
func (l *nameList) ranked() []string {
	type entry struct {
		name  string
		worth float64
	}
	entries := make([]entry, 0, len(l.uses))
	for name, u := range l.uses {
		now := *u
		now.fadeTo(l.clock)
		entries = append(entries, entry{name, now.score() / float64(u.size)})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.worth, a.worth), cmp.Compare(a.name, b.name)) })
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.name
	}
	return names
}

// render lists the best names that are not in view.
func (l *nameList) render(budget int, inView map[string]bool) string {
	const heading = "Names seen earlier"
	budget -= tokens.Estimate(heading) + 4
	listed := map[string]bool{}
	for _, name := range l.ranked() {
		if inView[name] || l.uses[name].isSecret(name) {
			continue
		}
		if budget -= l.uses[name].size; budget < 0 {
			break
		}
		listed[name] = true
	}
	if len(listed) == 0 {
		return ""
	}
	return section(heading, strings.Join(slices.Sorted(maps.Keys(listed)), " ")+"\n")
}
