package console

import (
	"net/http"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/session"
)

type contextPage struct {
	heading
	// Preamble is nil after the first page.
	Preamble *session.Preview
	// Pins are those that no handoff shows yet, and Pending is set if the handoff is to be amended.
	Pins    []conversation.Pin
	Pending bool
	Entries []entry
	Later   string
}

// currentContext shows what the model sees now.
func (c *Console) currentContext(w http.ResponseWriter, r *http.Request) (err error) {
	var p contextPage
	if p.heading, err = c.heading(r); err != nil {
		return err
	}
	from, later := parseSeq(r.FormValue("from"))
	if !later {
		fixed, err := session.LoadPreview(r.Context(), c.Store, p.ID, c.Settings.Config().Tools)
		if err != nil {
			return err
		}
		p.Preamble = &fixed
	}
	surface, err := c.Store.SurfacePage(r.Context(), p.ID, from, eventsPerPage+1)
	if err != nil {
		return err
	}
	if !later {
		directives, err := c.Store.Directives(r.Context(), p.ID)
		if err != nil {
			return err
		}
		if p.Pending = directives.Outdate(surface); p.Pending || surface.Checkpoint() == nil {
			p.Pins = directives.Pins
		}
	}
	if len(surface) > eventsPerPage {
		surface, p.Later = surface[:eventsPerPage], "?from="+sprint(surface[eventsPerPage].Span().First)
	}
	for _, e := range surface {
		if !isBlank(e) {
			p.Entries = append(p.Entries, newEntry(e, false))
		}
	}
	return c.render(w, r, http.StatusOK, "context", p)
}
