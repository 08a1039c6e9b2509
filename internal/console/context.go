package console

import (
	"context"
	"net/http"
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/export"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
)

// openingEvents is how far into a session standing instructions are looked for.
const openingEvents = 30

// A preamble is what each of a session's requests carries besides the surface.
type preamble struct {
	Instructions []string
	Tools        []string
	// Limits is the engine's own measure of it. Its window may be 0.
	compact.Limits
}

// preamble takes the latest call of the model, which may be nil.
func (c *Console) preamble(ctx context.Context, id string, last *store.Request) (p preamble, err error) {
	envelope, err := c.Store.Envelope(ctx, id)
	if err != nil {
		return p, err
	}
	var own route.Target
	if own.Dialect, own.Request, err = export.Open(envelope); err != nil {
		return p, err
	}
	opening, err := c.Store.From(ctx, id, 0, openingEvents)
	if err != nil {
		return p, err
	}
	if last == nil {
		last = new(store.Request)
	}
	own.Tools = history.All()[:min(last.HistoryTools, len(history.All()))]
	standing := conversation.StandingIn(conversation.NewLog(opening).Transcript())
	in, err := route.Table{}.Input(compact.DefaultPolicy(), own, conversation.Snapshot{Standing: standing})
	in.Window, in.Meter = last.Window, in.Meter.Observe(last.Estimate, last.Usage.Prompt)
	in.Thinking = in.Thinking || slices.ContainsFunc(opening, func(e *conversation.Event) bool { return e.Reasoning != "" })

	p.Limits, p.Tools = in.Budget().Limits, slices.Clone(own.Request.Tools.Names)
	for _, tool := range own.Tools {
		p.Tools = append(p.Tools, tool.Name)
	}
	for _, m := range own.Request.System {
		p.Instructions = append(p.Instructions, m.Text)
	}
	for _, instruction := range standing {
		p.Instructions = append(p.Instructions, instruction.Message.Text)
	}
	return p, err
}

type contextPage struct {
	heading
	// Preamble is nil after the first page.
	Preamble *preamble
	Entries  []entry
	Later    string
}

// currentContext shows what the model sees now.
func (c *Console) currentContext(w http.ResponseWriter, r *http.Request) (err error) {
	var p contextPage
	if p.heading, err = c.heading(r); err != nil {
		return err
	}
	from, later := parseSeq(r.FormValue("from"))
	if !later {
		fixed, err := c.preamble(r.Context(), p.ID, p.Last)
		if err != nil {
			return err
		}
		p.Preamble = &fixed
	}
	surface, err := c.Store.SurfacePage(r.Context(), p.ID, from, eventsPerPage+1)
	if err != nil {
		return err
	}
	if len(surface) > eventsPerPage {
		surface, p.Later = surface[:eventsPerPage], "?from="+sprint(surface[eventsPerPage].Span().First)
	}
	for _, e := range surface {
		p.Entries = append(p.Entries, newEntry(e, false))
	}
	return c.render(w, r, http.StatusOK, "context", p)
}
