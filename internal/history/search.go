package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/search/index"
	"github.com/handoff/handoff/internal/search/lookup"
	"github.com/handoff/handoff/internal/search/terms"
	"github.com/handoff/handoff/internal/store"
)

// DefaultLimit is how many hits a search returns unless told otherwise.
const DefaultLimit = 10

// ErrNoWords means that a query holds nothing to search for.
var ErrNoWords = errors.New("the query has no words: give at least one word or number")

// A Search asks for the events that best match a query.
type Search struct {
	Query string
	store.Scope
	Filter
	// OnePerSession keeps only the best event of each session.
	OnePerSession bool
	// Limit bounds the hits, and SnippetTokens each snippet. 0 means a default.
	Limit, SnippetTokens int
}

// A Filter narrows a search. The zero Filter admits everything.
type Filter struct {
	Seqs Range
	// Millis bounds the event's Unix time.
	Millis       Range
	Types        index.Type
	Visibilities []conversation.Visibility
}

func (f Filter) narrows() bool {
	return f.Seqs != Range{} || f.Millis != Range{} || f.Types != 0 || len(f.Visibilities) > 0
}

// A Range is inclusive. A nil end is open.
type Range struct{ From, To *int64 }

func (r Range) has(n int64) bool {
	return (r.From == nil || *r.From <= n) && (r.To == nil || n <= *r.To)
}

// A Hit is an event that a search found.
type Hit struct {
	Ref
	// Score orders hits, after Exact. It compares only within one search.
	Score float64 `json:"score"`
	// Exact is set if the event has the query as a phrase.
	Exact bool `json:"exact"`
	Snippet
}

// Format shows a hit. The snippet is indented, so that no line of it can pass for another hit.
func (h Hit) Format(withSession bool) string {
	head := h.String()
	if withSession {
		head += " in session " + h.Session
	}
	if h.Offset > 0 {
		head += fmt.Sprintf(" at offset %d", h.Offset)
	}
	if len(h.Matches) == 0 {
		head += ", next to a match"
	}
	return head + "\n  " + strings.ReplaceAll(h.Text, "\n", "\n  ")
}

// Search returns the best hits, best first.
func (t *Tools) Search(ctx context.Context, s Search) ([]Hit, error) {
	query := terms.Parse(s.Query)
	if len(query.Words) == 0 {
		return nil, ErrNoWords
	}
	ranking, err := t.store.Rank(ctx, query, s.Scope)
	if err != nil {
		return nil, err
	}
	edits := editCache{t.store, ranking, map[editSource]conversation.Edits{}}
	best, err := s.choose(ctx, ranking, edits)
	if err != nil {
		return nil, err
	}
	hits := make([]Hit, len(best))
	snipper := newSnipper(ranking.Words, query.Phrase, cmp.Or(s.SnippetTokens, defaultSnippetTokens))
	for i, found := range best {
		session := ranking.Session(found.Doc)
		e, err := t.event(ctx, session, found.Seq)
		if err != nil {
			return nil, err
		}
		made, err := edits.around(ctx, found.Doc)
		if err != nil {
			return nil, err
		}
		hits[i] = Hit{refTo(session, e, made), math.Round(found.Score*1e4) / 1e4, found.Exact, snipper.snip(lookup.ViewOf(e.Content))}
	}
	return hits, nil
}

// choose returns the best events that pass the filter. It keeps a short sorted list, since a
// common word can match most of a large session.
func (s Search) choose(ctx context.Context, ranking *store.Ranking, edits editCache) ([]index.Scored, error) {
	var best []index.Scored
	limit := cmp.Or(max(s.Limit, 0), DefaultLimit)
	for found := range ranking.Found() {
		if len(best) == limit && index.Compare(found, best[limit-1]) >= 0 ||
			!s.Seqs.has(int64(found.Seq)) || !s.Millis.has(found.Millis) || s.Types != 0 && s.Types&found.Type == 0 {
			continue
		}
		session, rival := ranking.Session(found.Doc), -1
		if s.OnePerSession {
			rival = slices.IndexFunc(best, func(b index.Scored) bool { return ranking.Session(b.Doc) == session })
		}
		if rival >= 0 && index.Compare(found, best[rival]) >= 0 {
			continue
		}
		if len(s.Visibilities) > 0 {
			visibility, err := edits.visibility(ctx, found.Doc)
			if err != nil {
				return nil, err
			} else if !slices.Contains(s.Visibilities, visibility) {
				continue
			}
		}
		if rival >= 0 {
			best = slices.Delete(best, rival, rival+1)
		}
		at, _ := slices.BinarySearchFunc(best, found, index.Compare)
		best = slices.Insert(best, at, found)
		best = best[:min(len(best), limit)]
	}
	return best, nil
}

// An editCache reads each session's edits once in a search.
type editCache struct {
	store   *store.Store
	ranking *store.Ranking
	known   map[editSource]conversation.Edits
}

type editSource struct {
	session       string
	withInherited bool
}

// around returns edits that include all those that cover an event. It reads a session's ancestry
// only for an inherited event, or a search of a chain of forks would read the chain for each.
func (c editCache) around(ctx context.Context, doc index.Doc) (conversation.Edits, error) {
	source := editSource{c.ranking.Session(doc), c.ranking.Inherited(doc)}
	if edits, ok := c.known[source]; ok {
		return edits, nil
	}
	read := c.store.OwnEdits
	if source.withInherited {
		read = c.store.Edits
	}
	edits, err := read(ctx, source.session)
	c.known[source] = edits
	return edits, err
}

func (c editCache) visibility(ctx context.Context, doc index.Doc) (conversation.Visibility, error) {
	kind := conversation.KindMessage
	if doc.Type&index.ClientOnly != 0 {
		kind = conversation.KindClientOnly
	}
	edits, err := c.around(ctx, doc)
	visibility, _ := edits.Visibility(doc.Seq, kind)
	return visibility, err
}
