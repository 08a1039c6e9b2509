package console

import (
	"context"
	"math"
	"net/http"
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

const (
	handoffsPerPage = 5
	maxAttempts     = 12
	maxChildren     = 12
)

// A heading is the data at the top of each of a session's pages.
type heading struct {
	outline
	NewestChildren []store.Session
}

func (c *Console) heading(r *http.Request) (h heading, err error) {
	ctx, id := r.Context(), r.PathValue("id")
	s, err := c.Store.Session(ctx, id)
	if err != nil {
		return h, err
	}
	if h.outline, err = c.outline(ctx, s); err != nil {
		return h, err
	}
	h.NewestChildren, err = c.Store.NewestChildren(ctx, id, maxChildren)
	return h, err
}

type overviewPage struct {
	heading
	Chart chart
	// Recent is a page of handoffs, the newest first.
	Recent []handoff
	// Pending is the summary calls since the newest handoff.
	Pending attempts
	Pager   pager
}

// A handoff comes with the summary calls that led to it.
type handoff struct {
	*conversation.Event
	Number   int
	InForce  bool
	Attempts attempts
	// Changes are those since the handoff before.
	Changes []*change
}

func (c *Console) overview(w http.ResponseWriter, r *http.Request) (err error) {
	var p overviewPage
	if p.heading, err = c.heading(r); err != nil {
		return err
	}
	edits, err := c.Store.Edits(r.Context(), p.ID)
	if err != nil {
		return err
	}
	var seqs []conversation.Seq // of the handoffs
	for _, e := range edits {
		if e.Kind == conversation.KindHandoff {
			seqs = append(seqs, e.Seq)
		}
	}
	if p.Chart, err = c.chart(r, p.heading, seqs); err != nil {
		return err
	}
	p.Pager = newPager(r, "page", len(seqs), handoffsPerPage)
	for n := len(seqs) - p.Pager.first; n > len(seqs)-p.Pager.end; n-- {
		h, err := c.handoff(r.Context(), p.ID, seqs[:n], edits)
		if err != nil {
			return err
		}
		p.Recent = append(p.Recent, h)
	}
	if p.Pending, err = c.Store.AttemptsWithin(r.Context(), p.ID, conversation.Span{First: newest(seqs), Last: math.MaxInt64}, maxAttempts); err != nil {
		return err
	}
	return c.render(w, r, http.StatusOK, "overview", p)
}

// handoff reads the last of seqs.
func (c *Console) handoff(ctx context.Context, id string, seqs []conversation.Seq, edits conversation.Edits) (h handoff, err error) {
	seq := newest(seqs)
	if h.Event, err = c.event(ctx, id, seq); err != nil {
		return h, err
	}
	visibility, _ := edits.Visibility(h.Seq, h.Kind)
	h.Number, h.InForce = len(seqs), visibility == conversation.Current
	if len(seqs) > 1 {
		before, err := c.event(ctx, id, seqs[len(seqs)-2])
		if err != nil {
			return h, err
		}
		h.Changes = changes(before.Text, h.Text)
	}
	h.Attempts, err = c.Store.AttemptsWithin(ctx, id, conversation.Span{First: newest(seqs[:len(seqs)-1]), Last: seq - 1}, maxAttempts)
	return h, err
}

func newest(seqs []conversation.Seq) conversation.Seq {
	if len(seqs) == 0 {
		return 0
	}
	return seqs[len(seqs)-1]
}

type attempts []compact.Attempt

// Failed reports whether any of them did.
func (all attempts) Failed() bool {
	return slices.ContainsFunc(all, func(a compact.Attempt) bool { return a.Code != "" })
}
