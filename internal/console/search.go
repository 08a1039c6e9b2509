package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/store"
)

const maxHits = 20

type searchPage struct {
	Query string
	// Within, if it has an id, is the only session searched.
	Within  store.Session
	Hits    []hit
	NoWords bool
}

// Full reports whether there may be more hits than are shown.
func (p searchPage) Full() bool { return len(p.Hits) == maxHits }

type hit struct {
	history.Hit
	Title  string
	Author phrase
	Runs   []run
}

// Link leads to the event, and says where in it to look for which words.
func (h hit) Link() string {
	query := url.Values{"seq": {sprint(h.Seq)}, "at": {sprint(h.Offset)}}
	for _, r := range h.Runs {
		if r.Matched && !slices.Contains(query["mark"], r.Text) {
			query.Add("mark", r.Text)
		}
	}
	return sessionPath(h.Session, "transcript") + "?" + query.Encode() + "#seq-" + sprint(h.Seq)
}

// passageOf returns the part of a text that a hit's link points to, or nil.
func passageOf(text string, link url.Values) (runs []run) {
	const length = 600 // characters
	characters := []rune(text)
	at, err := strconv.Atoi(link.Get("at"))
	if err != nil || at < 0 || at >= len(characters) {
		return nil
	}
	for rest := string(characters[at:min(at+length, len(characters))]); rest != ""; {
		start, word := len(rest), ""
		for _, mark := range link["mark"] {
			if i := strings.Index(rest, mark); mark != "" && i >= 0 && i < start {
				start, word = i, mark
			}
		}
		if runs = append(runs, run{rest[:start], false}); word != "" {
			runs = append(runs, run{word, true})
		}
		rest = rest[start+len(word):]
	}
	return runs
}

// A run is a part of a snippet.
type run struct {
	Text    string
	Matched bool
}

func (c *Console) search(w http.ResponseWriter, r *http.Request) (err error) {
	p := searchPage{Query: strings.TrimSpace(r.FormValue("q"))}
	if id := r.FormValue("session"); id != "" {
		if p.Within, err = c.Store.Session(r.Context(), id); err != nil {
			return err
		}
	}
	if p.Query != "" {
		p.Hits, err = c.find(r.Context(), p.Query, p.Within.ID)
		if p.NoWords = errors.Is(err, history.ErrNoWords); err != nil && !p.NoWords {
			return err
		}
	}
	return c.render(w, r, http.StatusOK, "search", p)
}

func (c *Console) find(ctx context.Context, query, within string) (hits []hit, err error) {
	scope := store.Scope{Sessions: []string{within}}
	if within == "" {
		if scope.Sessions, err = c.Store.SessionIDs(ctx); err != nil {
			return nil, err
		}
	}
	found, err := c.history.Search(ctx, history.Search{Query: query, Scope: scope, Limit: maxHits, SnippetTokens: 120})
	if err != nil {
		return nil, err
	}
	for _, h := range found {
		s, err := c.Store.Session(ctx, h.Session)
		if err != nil {
			return nil, err
		}
		hits = append(hits, hit{h, s.Title, authorOf(h.Kind, h.Role), runsOf(h.Snippet)})
	}
	return hits, nil
}

func runsOf(s history.Snippet) (runs []run) {
	text, at := []rune(s.Text), 0
	for _, match := range s.Matches {
		runs = append(runs, run{string(text[at:match[0]]), false}, run{string(text[match[0]:match[1]]), true})
		at = match[1]
	}
	return append(runs, run{string(text[at:]), false})
}
