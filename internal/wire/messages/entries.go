package messages

import (
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A piece is an event on its way into a request.
type piece struct {
	from *conversation.Message
	raw  string
	role conversation.Role
	// ours is set for text that Handoff wrote for this request.
	ours bool
	// joins is set if the piece follows one that was dropped, and so must join
	// an entry of its role in place of opening one.
	joins bool
	// clean is set if the piece is known to have no cache marker or empty text.
	clean bool
}

// outgoing returns the events as the server is to see them.
func outgoing(out wire.Outgoing, staleReplies int) []piece {
	pieces := make([]piece, 0, len(out.Messages))
	gap, unpaired := false, unpairedServerTools(out)
	for i, m := range out.Messages {
		spelled := wire.Spelled(Dialect{}, m)
		p := piece{from: m, raw: spelled.Raw, role: m.Role, ours: m.Raw == "", joins: gap, clean: spelled.Clean}
		if m.Role == conversation.Assistant {
			p.raw = pruning{signed: i < out.Carried || staleReplies > 0, emptyText: !p.clean && (out.Turn || out.Summary), unpaired: unpaired}.apply(p.raw)
			staleReplies--
		}
		if gap = p.raw == ""; gap {
			continue
		}
		if n := len(pieces); n > 0 && p.ours && p.role == conversation.User {
			last := &pieces[n-1]
			if last.role == conversation.Tool && out.SelfHosted {
				last.raw = extendResult(last.raw, "\n\n"+m.Text)
				continue
			}
			// Only the model may speak after a system message.
			if last.role == conversation.System && i == len(out.Messages)-1 && i >= out.Carried {
				p.role = conversation.System
			}
		}
		pieces = append(pieces, p)
	}
	if out.Carried > 0 {
		return systemAfterOpening(pieces)
	}
	return pieces
}

func extendResult(raw, text string) string {
	e := splitEvent(raw)
	result := wire.Members(e.blocks()[0])
	return e.with(wire.Array(result.With("content", textType.Surround("", result.Get("content"), text)).String()))
}

// systemAfterOpening moves the system messages that a handoff has left at the
// head of the list to where the API takes them: after a user entry.
func systemAfterOpening(pieces []piece) []piece {
	user := slices.IndexFunc(pieces, func(p piece) bool { return p.role != conversation.System })
	if user <= 0 {
		return pieces
	}
	end := user
	for end < len(pieces) && pieces[end].entryRole() == conversation.User {
		end++
	}
	return slices.Concat(pieces[user:end], pieces[:user], pieces[end:])
}

func (p piece) entryRole() conversation.Role {
	if p.role == conversation.Tool {
		return conversation.User
	}
	return p.role
}

func (p piece) is(m *conversation.Message) bool { return p.raw == m.Raw }

func (p piece) opens() bool { return !p.ours && !p.joins && !isBare(p.raw) }

// joinEntries joins neighbours of one role, except where the client itself sent
// two entries in a row. An entry that is still as the client sent it is not rebuilt.
func joinEntries(pieces []piece, sent []*wire.Item) []string {
	entries, opens := make([]string, 0, len(pieces)), make(map[*conversation.Message]*wire.Item, len(sent))
	for _, entry := range sent {
		opens[entry.Messages[0]] = entry
	}
	for len(pieces) > 0 {
		n, opened := 1, pieces[0].opens()
		for ; n < len(pieces) && pieces[n].entryRole() == pieces[0].entryRole() && (!opened || !pieces[n].opens()); n++ {
			opened = opened || pieces[n].opens()
		}
		if entry := opens[pieces[0].from]; entry != nil && slices.EqualFunc(pieces[:n], entry.Messages, piece.is) {
			entries = append(entries, entry.Raw)
		} else {
			entries = append(entries, joinEntry(pieces[:n]))
		}
		pieces = pieces[n:]
	}
	return entries
}

func joinEntry(pieces []piece) string {
	if len(pieces) == 1 && !isBare(pieces[0].raw) {
		return pieces[0].raw
	}
	var entry wire.Object
	var results, others []string
	for _, p := range pieces {
		e := splitEvent(p.raw)
		if entry == nil {
			entry = e.entry
		}
		if p.role == conversation.Tool {
			results = append(results, e.blocks()...)
		} else {
			others = append(others, e.blocks()...)
		}
	}
	if entry == nil {
		entry = wire.Members(userEntry("[]"))
	}
	return entry.Splice("content", append(results, others...)).String()
}
