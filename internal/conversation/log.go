package conversation

import (
	"cmp"
	"slices"
)

// A Log holds a session's events in memory. The zero Log is empty. It is not
// safe for concurrent use, but its snapshots are.
type Log struct {
	events     []*Event
	history    []*Event
	transcript []*Event
	surface    Surface
}

// NewLog replays events, which must be in seq order.
func NewLog(events []*Event) *Log {
	l := new(Log)
	l.Append(events...)
	return l
}

// Append adds numbered events.
func (l *Log) Append(events ...*Event) {
	for _, e := range events {
		l.events = append(l.events, e)
		l.surface = l.surface.Apply(e)
		if e.Kind == KindMessage || e.Kind == KindLookup || e.Kind == KindBrief {
			l.history = append(l.history, e)
		}
		if e.Kind == KindMessage || e.Kind == KindClientOnly {
			l.transcript = append(l.transcript, e)
		}
		if e.Kind == KindRetraction {
			l.history, l.transcript = without(l.history, e.Replaces), without(l.transcript, e.Replaces)
		}
	}
}

func without(events []*Event, span Span) []*Event {
	return slices.DeleteFunc(slices.Clone(events), func(e *Event) bool { return span.Covers(e.Span()) })
}

// Sharing returns a log that uses the messages of others, which are in seq
// order, wherever they are spelt as its own, so that their text is held once.
func (l *Log) Sharing(others []*Event) *Log {
	events := slices.Clone(l.events)
	for i, e := range events {
		if other := Find(others, e.Seq); other != nil && other.Raw == e.Raw && other.Message != e.Message {
			events[i] = new(*e)
			events[i].Message = other.Message
		}
	}
	return NewLog(events)
}

// Number gives events the seqs that follow the head, without appending them.
func (l *Log) Number(events ...*Event) {
	for i, e := range events {
		e.Seq = l.Head() + 1 + Seq(i)
	}
}

// Head returns the newest seq, or 0 if the log is empty.
func (l *Log) Head() Seq {
	if len(l.events) == 0 {
		return 0
	}
	return l.events[len(l.events)-1].Seq
}

// Events returns every event.
func (l *Log) Events() []*Event { return slices.Clip(l.events) }

// Transcript returns the conversation as the client has it.
func (l *Log) Transcript() []*Event { return slices.Clip(l.transcript) }

// Snapshot returns the log as it is now. Later appends do not affect it.
func (l *Log) Snapshot() Snapshot {
	return Snapshot{Revision: l.Head(), History: slices.Clip(l.history), Surface: slices.Clip(l.surface)}
}

// UpTo returns the events that have the given seq or a lower one. They must
// be in seq order.
func UpTo(events []*Event, seq Seq) []*Event {
	n, _ := slices.BinarySearchFunc(events, seq+1, func(e *Event, seq Seq) int { return cmp.Compare(e.Seq, seq) })
	return events[:n:n]
}

// Find returns the event with the given seq, or nil. Events must be in seq order.
func Find(events []*Event, seq Seq) *Event {
	if head := UpTo(events, seq); len(head) > 0 && head[len(head)-1].Seq == seq {
		return head[len(head)-1]
	}
	return nil
}
