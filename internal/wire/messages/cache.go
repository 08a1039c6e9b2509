package messages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// maxMarkers is how many cache_control markers a request may have in all.
const maxMarkers = 4

const markerField = "cache_control"

// placeMarkers keeps the cache markers of the pieces useful and valid. Stored
// events have the marker that they first came with, so there may be too many,
// and the client's own may be shadowed or no longer at the end.
func placeMarkers(pieces []piece, r *wire.Request, out wire.Outgoing) {
	var wanted []int
	if model := lastMarker(r.Messages, out.Messages); model != "" && (out.Turn || out.Summary) && !endsAsSent(r, out) {
		wanted = addMarkers(pieces, model, out.Summary)
	}
	held := make([][]string, len(pieces))
	total := 0
	for i, p := range pieces {
		if !p.clean {
			held[i] = markers(p.raw)
			total += len(held[i])
		}
	}
	if total == 0 {
		return
	}
	fixed := slices.Concat(markers(r.Fields.Get("tools")), markers(r.Fields.Get("system")))
	automatic := r.Fields.Get(markerField)
	left := maxMarkers - len(fixed) - len(r.Fields.Has(markerField))

	// Each piece keeps its last few: first those that are wanted, then the newest.
	keep := make([]int, len(pieces))
	for _, i := range wanted {
		if left > 0 {
			keep[i], left = 1, left-1
		}
	}
	for i := range slices.Backward(pieces) {
		more := max(0, min(left, len(held[i])-keep[i]))
		keep[i], left = keep[i]+more, left-more
	}

	// Markers of an hour must come before those of five minutes.
	short := slices.ContainsFunc(fixed, func(m string) bool { return !isLong(m) })
	long := isLong(automatic)
	for i, was := range slices.Backward(held) {
		now := make([]string, len(was))
		for j := len(was) - 1; j >= len(was)-keep[i]; j-- {
			long = !short && (long || isLong(was[j]))
			now[j] = withLife(was[j], long)
		}
		if !slices.Equal(was, now) {
			pieces[i].raw = remark(pieces[i].raw, func(string) (next string) {
				next, now = now[0], now[1:]
				return next
			})
		}
	}
}

func isLong(marker string) bool { return wire.Members(marker).Text("ttl") == "1h" }

func withLife(marker string, long bool) string {
	switch {
	case long == isLong(marker):
		return marker
	case long:
		return wire.Members(marker).With("ttl", `"1h"`).String()
	default:
		return wire.Members(marker).Without("ttl").String()
	}
}

// lastMarker returns the newest marker of the first list that has any.
func lastMarker(lists ...[]*conversation.Message) string {
	for _, list := range lists {
		for _, m := range slices.Backward(list) {
			if m.Clean {
				continue
			}
			if found := markers(m.Raw); len(found) > 0 {
				return found[len(found)-1]
			}
		}
	}
	return ""
}

// endsAsSent reports whether out ends as the client's list does, as far back
// as its newest marker. If so, the client's markers need no help.
func endsAsSent(r *wire.Request, out wire.Outgoing) bool {
	for back := 1; back <= min(len(r.Messages), len(out.Messages)); back++ {
		sent := r.Messages[len(r.Messages)-back].Raw
		if sent != out.Messages[len(out.Messages)-back].Raw {
			break
		}
		if len(markers(sent)) > 0 {
			return true
		}
	}
	return false
}

// addMarkers marks the end of this request, and that of the one before, which
// may be further back than the server looks. It returns their positions.
func addMarkers(pieces []piece, marker string, summary bool) (marked []int) {
	end := len(pieces)
	if summary && end > 0 && pieces[end-1].ours {
		end-- // no later request repeats the instruction
	}
	reply := end - 1
	for reply >= 0 && pieces[reply].role != conversation.Assistant {
		reply--
	}
	for _, end := range []int{end, reply} {
		for i := end - 1; i >= 0 && !slices.Contains(marked, i); i-- {
			if raw := mark(pieces[i].raw, marker); raw != "" {
				pieces[i].raw, pieces[i].clean, marked = raw, false, append(marked, i)
				break
			}
		}
	}
	return marked
}

// mark returns an event with a marker on the last block that can have one, or
// "" if none can.
func mark(raw, marker string) string {
	e := splitEvent(raw)
	if e.entry.Text("clear_at") == "next_user_message" { // a system message for one turn takes no marker
		return ""
	}
	blocks := e.blocks()
	for i, rawBlock := range slices.Backward(blocks) {
		if block := wire.Members(rawBlock); block != nil && !isThinking(block) && !isEmptyText(block) {
			blocks[i] = block.With(markerField, cmp.Or(block.Get(markerField), marker)).String()
			return e.with(wire.Array(blocks...))
		}
	}
	return ""
}

// markers returns the markers in a message, a block, or an array of blocks or tools.
func markers(raw string) (found []string) {
	remark(raw, func(marker string) string {
		found = append(found, marker)
		return marker
	})
	return found
}

// remark replaces each marker that markers finds, in order. An empty one is removed.
func remark(raw string, replace func(marker string) string) string {
	if !strings.Contains(raw, `_control"`) { // a search is fastest if it starts with a rare byte
		return raw
	}
	if blocks := wire.Elements(raw); blocks != nil {
		changed := false
		for i, was := range blocks {
			blocks[i] = remark(was, replace)
			changed = changed || blocks[i] != was
		}
		if changed {
			return wire.Array(blocks...)
		}
		return raw
	}
	o := wire.Members(raw)
	if content := remark(o.Get("content"), replace); content != o.Get("content") {
		o = o.With("content", content)
		raw = o.String()
	}
	if was := o.Get(markerField); was != "" {
		switch now := replace(was); now {
		case was:
		case "":
			return o.Without(markerField).String()
		default:
			return o.With(markerField, now).String()
		}
	}
	return raw
}
