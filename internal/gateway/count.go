package gateway

import (
	"context"
	"fmt"
	"net/http"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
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
	t.out.close()
	size, err := t.count(ctx)
	if err != nil {
		writeError(w, t.Dialect, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, form, size)
}

func (t *turn) count(ctx context.Context) (int, error) {
	t.window = t.Server.Window(ctx, t.Request.Model, t.Header).Tokens
	m, err := t.find(ctx)
	if err != nil {
		return 0, err
	}
	draft, unknown := &session{log: new(conversation.Log)}, t.Request.Messages
	if m != nil {
		inherited, edits := inheritance(m.session.log, m.Last())
		draft.last, t.transcript, unknown = m.session.last, m.Shared, m.New
		m.session.unlock()
		draft.log.Append(inherited...)
		draft.log.Number(edits...)
		draft.log.Append(edits...)
	}
	added := t.newEvents(unknown)
	draft.log.Number(added...)
	draft.log.Append(added...)
	t.session, t.transcript = draft, append(t.transcript, added...)

	in, err := t.measure(ctx)
	if err != nil {
		return 0, err
	}
	size, counted := t.Server.Count(ctx, t.Path, t.Header, []byte(t.encode(in, wire.Outgoing{}).String()))
	if !counted {
		size = in.Meter.Tokens(in.Estimate())
	}
	// Past the trigger, a conversation would be compacted before it was sent.
	if b := in.Budget(); t.window > 0 && t.policy.Auto && size >= b.Trigger && in.Surface.Unanswered() > 0 {
		size = b.Fixed + b.Target
	}
	return size, nil
}
