// Package index is the format and the ranking of the search index. The index is
// a series of immutable segments, each an inverted index of a few thousand
// events, cut into blocks for the store to keep.
//
// SQLite's FTS5 is not used: it takes 160 ms to rank one common word in 100,000
// events, and cannot credit an event for its neighbours.
package index

import (
	"errors"

	"github.com/handoff/handoff/internal/conversation"
)

// Version changes with the format, and with the terms that an event gives. An
// index of another version is rebuilt.
const Version = 4

// ErrDamaged means that a block is not as it was written.
var ErrDamaged = errors.New("the search index is damaged")

// A Doc is what ranking and filters know of an event.
type Doc struct {
	// Session is the store's key for the session that holds the event.
	Session int64
	Seq     conversation.Seq
	Millis  int64
	// Length counts its terms.
	Length int32
	Type   Type
}

// Type is a set of the things that an event is.
type Type uint8

// The types. A reply that calls a tool is both Assistant and Call.
const (
	System Type = 1 << iota
	User
	Assistant
	Call
	Result
	Handoff
	ClientOnly
)

// TypeOf returns the type of an event, or 0 if it is never a hit: a hidden
// round, an excerpt or a retraction only repeats or withdraws other events.
func TypeOf(e *conversation.Event) Type {
	var t Type
	switch e.Kind {
	case conversation.KindHandoff:
		return Handoff
	case conversation.KindClientOnly:
		t = ClientOnly
	case conversation.KindMessage:
	default:
		return 0
	}
	if len(e.Calls) > 0 {
		t |= Call
	}
	switch e.Role {
	case conversation.User:
		return t | User
	case conversation.Assistant:
		return t | Assistant
	case conversation.Tool:
		return t | Result
	default:
		return t | System
	}
}

// Totals measure a set of events.
type Totals struct{ Events, Terms int }
