package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// A CallSorter tells which of a reply's tool calls each piece belongs to. The
// index should, but servers leave it out or give every call the same, and leave
// out the id, send it late or make up a new one for each piece.
type CallSorter struct{ calls []*sortedCall }

type sortedCall struct {
	index, id, name string
	arguments       wire.Pieces
}

// Place returns the position of a piece's call among those so far. A new call takes the next.
func (s *CallSorter) Place(piece wire.Object) int {
	kind, field := callShape(piece)
	index, id, name := piece.Get("index"), piece.Text("id"), piece.Object(kind).Text("name")
	arguments := wire.Arguments(piece.Object(kind).Get(field))
	at := s.nearest(index, id)
	if at < 0 || s.calls[at].isFollowedBy(id, name, arguments) {
		at, s.calls = len(s.calls), append(s.calls, &sortedCall{index: index})
	}
	c := s.calls[at]
	c.id, c.name = cmp.Or(c.id, id), cmp.Or(c.name, name)
	c.arguments.Add(wire.Marshal(arguments))
	return at
}

// nearest returns, of the calls that the index allows, the one with the id or else the newest, or -1.
func (s *CallSorter) nearest(index, id string) int {
	newest := -1
	for i, c := range slices.Backward(s.calls) {
		if index != "" && index != c.index {
			continue
		}
		if id == "" || id == c.id {
			return i
		}
		newest = max(newest, i)
	}
	return newest
}

// isFollowedBy reports whether a piece that could be c's begins another call.
func (c *sortedCall) isFollowedBy(id, name, arguments string) bool {
	otherID := id != "" && c.id != "" && id != c.id
	switch {
	case id != "" && id == c.id:
		return false
	case name == "":
		return otherID && c.whole()
	case otherID || c.name != "" && name != c.name:
		return true
	}
	return strings.HasPrefix(arguments, "{") && c.whole()
}

func (c *sortedCall) whole() bool { return wire.Check(c.arguments.Text()) == nil }
