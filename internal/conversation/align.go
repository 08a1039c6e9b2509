package conversation

import "encoding/binary"

// A PrefixHash stands for a history up to one of its messages. It ignores volatile messages
// and the text of tool results, which clients rewrite, so it only finds
// candidates: Align decides. Prefix hashes are stored.
type PrefixHash int64

// Next returns the prefix hash of the history after m.
func (a PrefixHash) Next(m *Message) PrefixHash {
	if m.Volatile {
		return a
	}
	const prime = 1099511628211 // FNV's
	word := uint64(1)
	if m.Role != Tool {
		word = binary.LittleEndian.Uint64(m.Hash[:])
	}
	mixed := (uint64(a) ^ word) * prime
	return PrefixHash(mixed ^ mixed>>29)
}

// An Alignment relates a client's history to a session's transcript.
type Alignment struct {
	// Shared is the history's known part, in the client's present spelling and
	// under the session's seqs. A volatile message that is new there borrows the seq of the
	// event after it.
	Shared []*Event
	// New is the rest of the history.
	New []*Message
	// Displaced is the rest of the transcript, which the client did not send.
	Displaced []*Event
}

// Align finds how far a client's history agrees with a transcript.
func Align(transcript []*Event, history []*Message) Alignment {
	a := Alignment{Shared: make([]*Event, 0, len(history)), New: history, Displaced: transcript}
	for {
		stored, sent := leadingVolatile(a.Displaced, func(e *Event) bool { return e.Volatile }),
			leadingVolatile(a.New, func(m *Message) bool { return m.Volatile })
		if stored == len(a.Displaced) || sent == len(a.New) || !a.Displaced[stored].Same(a.New[sent]) {
			break
		}
		next := 0
		for _, m := range a.New[:sent] {
			if a.share(a.Displaced[next], m); !m.IsLive() {
				next = min(next+1, stored)
			}
		}
		a.share(a.Displaced[stored], a.New[sent])
		a.Displaced, a.New = a.Displaced[stored+1:], a.New[sent+1:]
	}
	// Volatile messages at the end are shared only if they are unchanged, as in a retry.
	for len(a.Displaced) > 0 && len(a.New) > 0 && a.New[0].Volatile && !a.New[0].IsLive() && a.Displaced[0].Hash == a.New[0].Hash {
		a.share(a.Displaced[0], a.New[0])
		a.Displaced, a.New = a.Displaced[1:], a.New[1:]
	}
	return a
}

func leadingVolatile[T any](list []T, volatile func(T) bool) int {
	n := 0
	for n < len(list) && volatile(list[n]) {
		n++
	}
	return n
}

func (a *Alignment) share(e *Event, m *Message) {
	if e.Message != m && (e.Hash == m.Hash || !m.Blanked()) {
		respelt := *e
		respelt.Message = m
		e = &respelt
	}
	a.Shared = append(a.Shared, e)
}

// Last returns the seq of the last shared event, or 0.
func (a Alignment) Last() Seq {
	if len(a.Shared) == 0 {
		return 0
	}
	return a.Shared[len(a.Shared)-1].Seq
}

// Respelt returns the surface with each of the client's messages as it is in
// current, the client's present history. Volatile messages that it has dropped are left out.
func (s Surface) Respelt(current []*Event) Surface {
	out := make(Surface, 0, len(s))
	next := 0 // both lists are in seq order
	for _, e := range s {
		if e.Kind != KindMessage || len(current) == 0 || e.Seq > current[len(current)-1].Seq {
			out = append(out, e)
			continue
		}
		for ; next < len(current) && current[next].Seq <= e.Seq; next++ {
			if current[next].Seq == e.Seq {
				out = append(out, current[next])
			}
		}
	}
	return out
}
