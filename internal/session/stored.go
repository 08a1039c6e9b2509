package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/export"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/shorten"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// Latest is what the store keeps of a session's latest request.
type Latest struct {
	Dialect wire.Dialect
	// Body has the model, system text and tools, and no messages.
	Body *wire.Request
	// Record is zero if no model has answered in the session.
	Record store.Request
}

// LoadLatest reads a stored session's latest request.
func LoadLatest(ctx context.Context, st *store.Store, id string) (l Latest, err error) {
	envelope, err := st.Envelope(ctx, id)
	if err != nil {
		return l, err
	}
	if l.Dialect, l.Body, err = export.Open(envelope); err != nil {
		return l, err
	}
	record, err := st.LastRequest(ctx, id)
	if record != nil {
		l.Record = *record
	}
	return l, err
}

// Model names the session's latest model, if it has one.
func (l Latest) Model() string { return cmp.Or(l.Record.Model, l.Body.Model) }

// request describes one like the latest on a log, and names its tools.
func (l Latest) request(log *conversation.Log, tools shorten.Policy) (r Request, names []string) {
	last := l.Record
	r = Request{Envelope: EnvelopeOf(last.Provider, l.Body), Log: log.Snapshot(), Transcript: log.Transcript()}
	r.Shown = r.show(new(shorten.Cache), tools, last.Window, r.Log.History, last.HistoryTools > 0)
	names = slices.Clone(r.Shown.Names)
	for _, tool := range firstTools(last.HistoryTools) {
		if !slices.Contains(names, tool.Name) { // DSH lists them among its own
			r.HistoryTools, names = append(r.HistoryTools, tool), append(names, tool.Name)
		}
	}
	return r, names
}

// A Stored session is one as the store had it at one moment, for a person to see and steer.
type Stored struct {
	store  *store.Store
	id     string
	latest Latest
	events []*conversation.Event
	// next is a request like the latest, with those tools, and in is the engine's view of it.
	next      Request
	toolNames []string
	in        compact.Input
}

// Load reads a stored session. A window of 0 means that of its latest request.
func Load(ctx context.Context, st *store.Store, cfg *config.Config, id string, window int) (s *Stored, err error) {
	s = &Stored{store: st, id: id}
	if s.latest, err = LoadLatest(ctx, st, id); err != nil {
		return nil, err
	}
	if s.events, err = st.Events(ctx, id); err != nil {
		return nil, err
	}
	last := &s.latest.Record
	last.Window = cmp.Or(window, last.Window)
	s.next, s.toolNames = s.latest.request(conversation.NewLog(s.events), cfg.Tools)
	s.next.Policy = cfg.Policy(last.Provider, s.latest.Model())
	if s.next.Directives, err = st.Directives(ctx, id); err != nil {
		return nil, err
	}
	if s.next.Predecessors, err = LoadPredecessors(ctx, st, id); err != nil {
		return nil, err
	}
	s.in = s.next.input(last.Window, meterOf(*last))
	return s, nil
}

// Expect gives the output cap and the reasoning of the next request, for a host
// whose stored requests do not have them.
func (s *Stored) Expect(outputCap int, thinking bool) {
	s.next.OutputCap, s.next.Thinking = outputCap, thinking
	s.in = s.next.input(s.in.Window, s.in.Meter)
}

// ID returns the session's id.
func (s *Stored) ID() string { return s.id }

// Next returns a request like the session's latest, on its log as it is now, but without a route.
func (s *Stored) Next() (Request, Latest) { return s.next, s.latest }

// A Preview is what each of a session's requests carries besides the surface.
type Preview struct {
	Instructions []string
	Tools        []string
	// Limits is the engine's measure of it. Its window may be 0.
	compact.Limits
}

// LoadPreview describes a stored session's fixed prompt. It reads only the
// start of the log, so it lacks instructions that came much later.
func LoadPreview(ctx context.Context, st *store.Store, id string, tools shorten.Policy) (p Preview, err error) {
	const openingEvents = 30
	latest, err := LoadLatest(ctx, st, id)
	if err != nil {
		return p, err
	}
	opening, err := st.From(ctx, id, 0, openingEvents)
	if err != nil {
		return p, err
	}
	r, names := latest.request(conversation.NewLog(opening), tools)
	in := r.input(latest.Record.Window, meterOf(latest.Record))
	p.Tools = names
	p.Limits = in.Budget().Limits
	for _, m := range latest.Body.System {
		p.Instructions = append(p.Instructions, m.Text)
	}
	// Those that no handoff has shadowed are still on the surface.
	surface, err := st.SurfacePage(ctx, id, 0, 1)
	for _, instruction := range in.Standing {
		if h := surface.Handoff(); h != nil && instruction.Seq <= h.Replaces.Last {
			p.Instructions = append(p.Instructions, instruction.Message.Text)
		}
	}
	return p, err
}

// LoadBrief returns a stored session as the subject of a brief, with the
// sessions whose relays led to it, for an agent with the window that it last had.
func LoadBrief(ctx context.Context, st *store.Store, id string) (relay.Input, error) {
	events, err := st.Events(ctx, id)
	if err != nil {
		return relay.Input{}, err
	}
	in := BriefOn(id, events)
	if last, err := st.LastRequest(ctx, id); err != nil {
		return in, err
	} else if last != nil {
		in.Limits.Window = last.Window
	}
	if in.Directives, err = st.Directives(ctx, id); err != nil {
		return in, err
	}
	in.Predecessors, err = LoadPredecessors(ctx, st, id)
	return in, err
}

// LoadPredecessors returns the sessions, oldest first, whose relays led to a
// stored one but whose logs it does not share.
func LoadPredecessors(ctx context.Context, st *store.Store, id string) (found []document.Predecessor, err error) {
	ids, err := st.Predecessors(ctx, id)
	for _, id := range ids {
		events, err := st.Events(ctx, id)
		if err != nil {
			return nil, err
		}
		found = append(found, document.NewPredecessor(id, conversation.NewLog(events).Snapshot().History))
	}
	return found, err
}

// BriefOn returns a log as the subject of a brief.
func BriefOn(id string, events []*conversation.Event) relay.Input {
	return relay.Input{Snapshot: conversation.NewLog(events).Snapshot(), SessionID: id}
}

// A Successor is the agent that a relay starts.
type Successor struct {
	// Envelope and Window are what its requests will have.
	Envelope
	Window int
	// OwnLog is set if its log does not begin with the relayed session's.
	OwnLog bool
	// Opening is the messages of its first request, if those are known.
	Opening []*conversation.Message
	// Shell is set if its shell, if it has one, can search the history.
	Shell bool
}

// describe tells a brief whom it is for.
func (to Successor) describe(in *relay.Input) {
	var opening []*conversation.Event
	for _, m := range to.Opening {
		opening = append(opening, conversation.NewEvent(conversation.KindMessage, m))
	}
	in.Limits = compact.Limits{Window: to.Window, Fixed: to.System + to.allTools() + fixedIn(opening)}
	in.Readable, in.Shell, in.OwnLog = len(to.HistoryTools) > 0, to.Shell, to.OwnLog
}

// Brief writes the continuation prompt for a relay of the stored session. The
// demand may be nil.
func (s *Session) Brief(ctx context.Context, st *store.Store, p relay.Policy, c relay.Crossing, to Successor, model compact.Model, demand *compact.Demand) (relay.Brief, error) {
	in, err := LoadBrief(ctx, st, s.id)
	if err != nil {
		return relay.Brief{}, err
	}
	in.Reason, in.Model, in.Demand = c.String(), model, demand
	to.describe(&in)
	brief, err := p.Brief(ctx, in)
	s.group.Report("brief", s.id, brief.Attempt)
	return brief, err
}
