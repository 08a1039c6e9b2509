package store

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
)

// SurfacePage returns up to n events of a session's surface, starting with the
// one that stands for seq or the next after it. It reads no shadowed event.
func (s *Store) SurfacePage(ctx context.Context, id string, seq conversation.Seq, n int) (page conversation.Surface, err error) {
	edits, err := s.Edits(ctx, id)
	if err != nil {
		return nil, err
	}
	err = s.viewLog(ctx, id, math.MinInt64, func(tx conn, log []stretch) error {
		add := func(condition string, first, last conversation.Seq) error {
			found, err := s.within(tx, log, conversation.Span{First: first, Last: last}, condition, n-len(page))
			page = append(page, found...)
			return err
		}
		const original = "e.first IS NULL AND e.kind != '" + string(conversation.KindClientOnly) + "'"
		for _, e := range outermostFirst(edits) {
			if e.Replaces.Last < seq || len(page) == n {
				continue
			}
			if err := add(original, seq, e.Replaces.First-1); err != nil {
				return err
			}
			if err := add("e.kind != 'retraction'", e.Seq, e.Seq); err != nil {
				return err
			}
			seq = e.Replaces.Last + 1
		}
		return add(original, seq, math.MaxInt64)
	})
	return page, err
}

// outermostFirst orders edits by their spans, each before those that it covers.
func outermostFirst(edits conversation.Edits) conversation.Edits {
	return slices.SortedFunc(slices.Values(edits), func(a, b conversation.Edit) int {
		return cmp.Or(cmp.Compare(a.Replaces.First, b.Replaces.First), cmp.Compare(b.Replaces.Last, a.Replaces.Last), cmp.Compare(b.Seq, a.Seq))
	})
}
