package gateway

import (
	"context"
	"fmt"
	"net/http"

	"github.com/handoff/handoff/internal/conversation"
)

// countRoutes are the dialects' routes for counting a request, and the form of
// their answers.
var countRoutes = map[string]string{
	"/messages/count_tokens":  `{"input_tokens":%d}`,
	"/responses/input_tokens": `{"object":"response.input_tokens","input_tokens":%d}`,
}

// serveCount answers with the size that the request would have as the gateway
// sends it. It stores nothing and calls no model.
func (t *turn) serveCount(ctx context.Context, w http.ResponseWriter, form string) {
	size, err := t.count(ctx)
	if err != nil {
		writeError(w, t.target.Dialect, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, form, size)
}

func (t *turn) count(ctx context.Context) (int, error) {
	m, err := t.arrival.find(ctx)
	if err != nil {
		return 0, err
	}
	draft := t.gateway.sessions.group.Open(ctx, "")
	defer draft.Close()
	if m == nil {
		m = t.arrival.unmatched()
	} else {
		draft.Resume(m.session.Last(), m.view.latest)
		if t.directives, err = t.gateway.Store.Directives(ctx, m.info.ID); err != nil {
			return 0, err
		}
	}
	inherited, edits := m.view.inheritance(m.Last())
	log := conversation.NewLog(inherited)
	events, transcript, _ := m.extend(log.Head(), edits, true)
	log.Number(events...)
	log.Append(events...)
	t.place = &place{view: view{Snapshot: log.Snapshot()}, transcript: transcript}
	return draft.Count(ctx, t.request()), nil
}
