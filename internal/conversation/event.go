package conversation

import "time"

// Seq numbers an event within its session. It never changes, since handoffs
// cite it. Seqs rise but may have gaps.
type Seq int64

// A Span is an inclusive range of seqs.
type Span struct{ First, Last Seq }

// Covers reports whether all of other lies within s.
func (s Span) Covers(other Span) bool { return s.First <= other.First && other.Last <= s.Last }

// Kind says what an event does to the surface. The values are stored.
type Kind string

// The kinds of event.
const (
	// KindMessage is a message or tool result that client and model both see.
	KindMessage Kind = "message"
	// KindLookup is part of a hidden round: the client never sees it.
	KindLookup Kind = "lookup"
	// KindBrief is the continuation prompt that opens the log of an agent that took another's
	// task over. The client never sees it.
	KindBrief Kind = "brief"
	// KindClientOnly is in the client's history, but is kept from the model.
	KindClientOnly Kind = "aside"
	// KindHandoff shadows its span with a Context Handoff.
	KindHandoff Kind = "handoff"
	// KindExcerpt shadows one oversized event with a short form of it.
	KindExcerpt Kind = "excerpt"
	// KindRetraction withdraws its span: a reply or request that the client
	// did not go on from.
	KindRetraction Kind = "retraction"
)

// Origin says who wrote an event. The values are stored.
type Origin string

// The origins.
const (
	FromHuman   Origin = "human"
	FromClient  Origin = "injected"
	FromModel   Origin = "model"
	FromTool    Origin = "tool"
	FromHandoff Origin = "ours"
)

// An Event is one entry of a session's log. It is immutable once appended.
type Event struct {
	*Message
	Seq    Seq
	Kind   Kind
	Origin Origin
	Time   time.Time
	// Replaces spans the original events that a handoff or excerpt shadows, or
	// that a retraction withdraws.
	Replaces Span
	// PrefixHash, if not 0, lets a host find the session from a client's history.
	PrefixHash PrefixHash
	// Checkpoint is set on handoffs that Handoff made.
	Checkpoint *Checkpoint
}

// A Checkpoint records how a handoff was made. Its text is the event's.
type Checkpoint struct {
	// Through is the newest event that the summary's writer saw.
	Through Seq
	// Window is the context window that the handoff was sized for.
	Window int
	// Summary holds the model's sections, for later handoffs to keep.
	Summary string
	Method  Method
	// Before and After are the request's size in tokens.
	Before, After int
	Obeys         Stamp
}

// A Method says who wrote a handoff. The values are in logs and metrics.
type Method string

// The methods.
const (
	// Summarised handoffs have new sections from the model.
	Summarised Method = "summarised"
	// Trailed handoffs needed none: they keep the last, and add the steps since.
	Trailed Method = "trail"
	// Mechanical handoffs wanted new sections, and could not have them.
	Mechanical Method = "mechanical"
	// Amended handoffs are the one before, written again to obey a directive.
	Amended Method = "amended"
)

// NewEvent returns an event, not yet numbered, for a message of a client or model.
func NewEvent(kind Kind, m *Message) *Event {
	return &Event{Message: m, Kind: kind, Origin: m.Origin()}
}

// NewEdit returns a handoff, excerpt or retraction, not yet numbered.
func NewEdit(kind Kind, replaces Span, m *Message) *Event {
	return &Event{Message: m, Kind: kind, Origin: FromHandoff, Replaces: replaces}
}

// IsEdit reports whether e stands for other events instead of for itself.
func (e *Event) IsEdit() bool {
	return e.Kind == KindHandoff || e.Kind == KindExcerpt || e.Kind == KindRetraction
}

// Shadows reports whether e changes how the conversation is shown, and not what it is.
func (e *Event) Shadows() bool { return e.Kind == KindHandoff || e.Kind == KindExcerpt }

// Span returns the original events that e stands for.
func (e *Event) Span() Span {
	if e.IsEdit() {
		return e.Replaces
	}
	return Span{e.Seq, e.Seq}
}
