package conversation

// Visibility says whether the model sees an event.
type Visibility string

// The visibilities.
const (
	// Current events are in the model's context.
	Current Visibility = "current"
	// Shadowed events have a handoff or an excerpt in their place.
	Shadowed Visibility = "shadowed"
	// LogOnly events were retracted, or never meant for the model.
	LogOnly Visibility = "log-only"
)

// An Edit is a handoff, excerpt or retraction, without its text.
type Edit struct {
	Seq      Seq
	Kind     Kind
	Replaces Span
}

// Edits are those of one session, in seq order.
type Edits []Edit

// EditsOf returns the edits in a log.
func EditsOf(log []*Event) (edits Edits) {
	for _, e := range log {
		if e.IsEdit() {
			edits = append(edits, Edit{e.Seq, e.Kind, e.Replaces})
		}
	}
	return edits
}

// Over returns the edits that cover an event: the one that replaced it, and
// each that replaced that one in turn.
func (edits Edits) Over(seq Seq) Edits {
	var over Edits
	span := Span{seq, seq}
	for _, e := range edits {
		if e.Seq == seq {
			span = e.Replaces
		} else if e.Seq > seq && e.Replaces.Covers(span) {
			over = append(over, e)
		}
	}
	return over
}

// Visibility returns whether the model sees an event and, if it is shadowed,
// the edit that first replaced it.
func (edits Edits) Visibility(seq Seq, kind Kind) (_ Visibility, by Seq) {
	if kind == KindClientOnly || kind == KindRetraction {
		return LogOnly, 0
	}
	over := edits.Over(seq)
	for _, e := range over {
		if e.Kind == KindRetraction {
			return LogOnly, 0
		}
	}
	if len(over) > 0 {
		return Shadowed, over[0].Seq
	}
	return Current, 0
}
