package gateway

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

// A Takeover has an agent's first conversation go on with a stored session's task. That is a relay
// to another client: the successor's log is its own, and opens with the continuation prompt, which
// the client never sees. It is written at the first request, since only that shows how much of the
// window the agent leaves.
type Takeover struct {
	From store.Session

	begin  sync.Once
	demand compact.Demand
	done   chan struct{}
	// brief and err are set once done is closed.
	brief *conversation.Message
	err   error

	mu        sync.Mutex
	successor string
	// answered is set once the successor has had a reply. Until then, the client may start anew.
	answered bool
}

// Opening is a first message for a successor that is given none. It is not taken for the user's.
const Opening = "Take the task over from the earlier agent, and go on with what is pending."

// Successor returns the id of the session that has taken over, or "".
func (o *Takeover) Successor() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.successor
}

// wants reports whether a request, whose match may be nil, is to begin the successor.
func (o *Takeover) wants(a *arrival, m *match) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	// Another takeover's session may have the same opening.
	return !o.answered && a.mayBeMain() && (m == nil || !m.established() && m.info.ID != o.successor)
}

// mayBeMain reports whether a request may be a turn of an agent's own work. A known agent's request
// for a title has neither its tools nor its usual system text.
func (a *arrival) mayBeMain() bool {
	return !a.sideRequest && !a.subagent &&
		(len(a.request.Tools.Names) > 0 || a.introduced() != "" || clients.Identify(a.userAgent) == "")
}

func (o *Takeover) entered(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.successor = id
}

// replied notes a reply in a session. O may be nil.
func (o *Takeover) replied(id string) {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.answered = o.answered || id == o.successor
}

// takeOver stores the request in a new session that succeeds o's.
func (t *turn) takeOver(ctx context.Context, o *Takeover) error {
	g, a := t.gateway, t.arrival
	o.begin.Do(func() {
		o.done = make(chan struct{})
		to, policy, target := t.successor(ctx), t.config.Relay, t.target
		to.Opening, to.Shell = a.history, g.Shell
		g.background.Go(func() { // a client that tires of waiting finds it done when it asks again
			defer close(o.done)
			target.Header = withoutSessionHeaders(target.Header)
			var model compact.Model
			if model, o.err = target.Briefer(policy); o.err == nil {
				o.brief, o.err = g.sessions.group.BriefAnother(g.sessions.ctx, g.Store, o.From.ID, policy, to, model, &o.demand)
			}
		})
	})
	if err := o.demand.Await(ctx, o.done); err != nil {
		return err
	} else if o.err != nil {
		return &problem{http.StatusInternalServerError, "takeover_failed", "cannot take session " + o.From.ID + " over: " + o.err.Error()}
	}
	in, p := a.open(), &place{arrival: a}
	child := in.change.Create
	child.Parent, child.Relation, child.Title = o.From.ID, store.Relay, o.From.Title
	brief := &conversation.Event{Message: o.brief, Kind: conversation.KindBrief, Origin: conversation.FromHandoff}
	in.change.Events, p.transcript, p.prefix = a.unmatched().extend(0, []*conversation.Event{brief}, p.hearsPerson())
	if i := slices.IndexFunc(in.change.Events, func(e *conversation.Event) bool { return strings.Trim(e.Words, `"`) == Opening }); i >= 0 {
		in.change.Events[i].Origin = conversation.FromHandoff
	}
	if err := p.admit(ctx, in); err != nil {
		return err
	}
	if err := carryWorkspacePins(ctx, g.Store, o.From.ID, child.ID); err != nil {
		return err
	}
	t.place = p
	o.entered(child.ID)
	g.Log.Info("relay", "session", o.From.ID, "child", child.ID)
	g.Metrics.Relay()
	return nil
}

// carryWorkspacePins gives a successor the pins that it lacks, which are those of another workspace.
func carryWorkspacePins(ctx context.Context, st *store.Store, from, to string) error {
	old, err := st.Directives(ctx, from)
	if err != nil {
		return err
	}
	own, err := st.Directives(ctx, to)
	for _, pin := range old.Pins {
		if err == nil && !slices.ContainsFunc(own.Pins, func(p conversation.Pin) bool { return p.Text == pin.Text }) {
			_, err = st.Pin(ctx, to, conversation.Pin{Text: pin.Text})
		}
	}
	return err
}
