package console

import (
	"net/http"
	"slices"
	"sort"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

const (
	barsPerChart = 120
	// leastSlots keeps the first few bars from filling the chart.
	leastSlots = 24
)

// A chart shows the context's size at each call of the model.
type chart struct {
	Bars              []bar
	Windows, Triggers []level
	Handoffs, Relays  []marker
	// Prompt and Cached are sums over the bars.
	Prompt, Cached int
	Pager          pager
}

type bar struct {
	Turn, Tokens, Cached int
	Seq                  conversation.Seq
	X, Width             share
	Height, CachedHeight share
}

// A level is a limit that held for some calls.
type level struct {
	Tokens      int
	From, To, Y share
}

// A marker stands between two calls.
type marker struct {
	X      share
	Link   string
	Number int
}

func (c *Console) chart(r *http.Request, s heading, handoffs []conversation.Seq) (chart, error) {
	ch := chart{Pager: newPager(r, "turns", s.Requests, barsPerChart)}
	// The call before the first tells which handoffs belong to an earlier page.
	skipped := s.Requests - ch.Pager.end
	lead := min(skipped, 1)
	calls, err := c.Store.RequestPage(r.Context(), s.ID, skipped-lead, lead+ch.Pager.end-ch.Pager.first)
	if err != nil || len(calls) <= lead {
		return ch, err
	}
	before := store.Request{Seq: s.ParentSeq}
	if lead > 0 {
		before, calls = calls[0], calls[1:]
	}
	slots := max(len(calls), leastSlots)
	ch.draw(calls, skipped, slots)

	// mark places something before the first call that followed it.
	mark := func(markers *[]marker, m marker, followed func(store.Request) bool) {
		at := sort.Search(len(calls), func(i int) bool { return followed(calls[i]) })
		if !followed(before) && (at < len(calls) || ch.Pager.Number == 1) {
			m.X = shareOf(at, slots)
			*markers = append(*markers, m)
		}
	}
	first, _ := slices.BinarySearch(handoffs, before.Seq)
	for i, seq := range handoffs[first:] {
		mark(&ch.Handoffs, marker{Link: eventPath(s.ID, seq), Number: first + i + 1}, func(t store.Request) bool { return t.Seq >= seq })
	}
	if s.Relation == store.Relay && skipped == 0 {
		ch.Relays = append(ch.Relays, marker{Link: sessionPath(s.Parent, "overview")})
	}
	for _, child := range s.NewestChildren {
		if child.Relation == store.Relay {
			mark(&ch.Relays, marker{Link: sessionPath(child.ID, "overview")}, func(t store.Request) bool { return t.Time.After(child.Created) })
		}
	}
	return ch, nil
}

func (ch *chart) draw(calls []store.Request, skipped, slots int) {
	top, slot := 0, shareOf(1, slots)
	for _, t := range calls {
		top = max(top, t.Window, promptSize(t))
	}
	for i, t := range calls {
		x, size := shareOf(i, slots), promptSize(t)
		cached := min(t.Usage.Cached, size)
		ch.Bars = append(ch.Bars, bar{
			Turn: skipped + i + 1, Tokens: size, Cached: cached, Seq: t.Seq,
			X: x + slot/8, Width: slot * 3 / 4, Height: shareOf(size, top), CachedHeight: shareOf(cached, top),
		})
		ch.Prompt, ch.Cached = ch.Prompt+size, ch.Cached+cached
		ch.Windows = extend(ch.Windows, level{t.Window, x, 100, 100 - shareOf(t.Window, top)})
		ch.Triggers = extend(ch.Triggers, level{t.Trigger, x, 100, 100 - shareOf(t.Trigger, top)})
	}
}

// extend starts a new level, unless the limit is unknown or has hardly moved:
// calibration shifts the trigger a little at every call.
func extend(levels []level, next level) []level {
	if next.Tokens == 0 {
		return levels
	}
	if len(levels) > 0 {
		last := &levels[len(levels)-1]
		if max(last.Y-next.Y, next.Y-last.Y) < 1 {
			last.Tokens = next.Tokens
			return levels
		}
		last.To = next.From
	}
	return append(levels, next)
}

// Y is where the bar starts, from the top.
func (b bar) Y() share { return 100 - b.Height }

// CachedY is where its cached part starts.
func (b bar) CachedY() share { return 100 - b.CachedHeight }

// Middle is where the bar's label goes.
func (b bar) Middle() share { return b.X + b.Width/2 }

// Ticks returns the bars that get a label on the axis.
func (ch chart) Ticks() []bar {
	step := 5
	for len(ch.Bars) > 7*step {
		step *= 2
	}
	return slices.DeleteFunc(slices.Clone(ch.Bars), func(b bar) bool { return b.Turn%step != 0 && b.Turn != 1 })
}
