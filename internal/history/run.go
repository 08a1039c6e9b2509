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
	"github.com/handoff/handoff/internal/search/lookup"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
)

// A Caller says who asks, and so what they may see.
type Caller struct {
	// Session is the default session_id. If it is empty, the default is the
	// most recently used conversation that the caller may see.
	Session   string
	Workspace string
	Owner     string
	// Personal admits the sessions that have no owner: those imported, and those of DSH.
	Personal bool
	// AnyOwner admits every owner's sessions.
	AnyOwner bool
	// Before, if not 0, is the first seq of the step that makes the call. A search of Session stops short of it.
	Before conversation.Seq
	// Tokens is about how many a result may take. 0 means a default.
	Tokens int
}

// A call is one use of a tool.
type call struct {
	*Tools
	Caller
	args *arguments
	// earlier is the sessions whose task the caller's has taken over, whoever's they were.
	earlier []string
}

func (c call) sees(s store.Session) bool {
	return s.Workspace == c.Workspace && (c.AnyOwner || s.Owner == c.Owner || c.Personal && s.Owner == "") || slices.Contains(c.earlier, s.ID)
}

const (
	noHits       = "Nothing matches. Try fewer or other words."
	noHitsWithin = "Nothing matches within those filters. Leave them out, or try other words."
	// moreHits keeps a model from taking a list that was cut for all there is.
	moreHits = "[… more events match; narrow the search to see them …]"
	// searchTokens bounds a list of hits even in a large room: reading one is the next step.
	searchTokens = 1500
)

// errNoSession is the same for a missing session and for another owner's, so that ids cannot be probed.
var errNoSession = errors.New("no such session: omit session_id, or take one from " + lookup.SessionSearch)

// Run answers a model's call of one of the tools. A failure is a result too,
// which tells the model what to change.
func (t *Tools) Run(ctx context.Context, c Caller, name, arguments string) (text string, failed bool) {
	if c.Tokens <= 0 {
		c.Tokens = ResultTokens(0)
	}
	earlier, err := t.store.Earlier(ctx, c.Session)
	if err == nil {
		text, err = call{t, c, parseArguments(arguments), earlier}.run(ctx, name)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = errNoSession
	}
	if err != nil {
		return "Error: " + err.Error() + ".", true
	}
	return text, false
}

func (c call) run(ctx context.Context, name string) (string, error) {
	switch name {
	case lookup.EventSearch:
		return c.searchEvents(ctx)
	case lookup.SessionSearch:
		return c.searchSessions(ctx)
	case lookup.EventRead:
		return c.read(ctx)
	case lookup.EventTrace:
		return c.traceEvent(ctx)
	case lookup.SessionTrace:
		return c.traceSession(ctx)
	}
	return "", fmt.Errorf("there is no such tool: use %s or %s", lookup.EventSearch, lookup.EventRead)
}

// visible returns the sessions that the caller may see, the most recently used first.
func (c call) visible(ctx context.Context) ([]store.Session, error) {
	sessions, err := c.store.SessionsIn(ctx, c.Workspace)
	if err != nil {
		return nil, err
	}
	for _, id := range c.earlier {
		if s, err := c.store.Session(ctx, id); err != nil {
			return nil, err
		} else if s.Workspace != c.Workspace {
			sessions = append(sessions, s)
		}
	}
	return slices.DeleteFunc(sessions, func(s store.Session) bool { return !c.sees(s) }), nil
}

// errEmptyWorkspace names the workspace, since an MCP client may start its server in any folder.
func (c call) errEmptyWorkspace() error {
	return fmt.Errorf("workspace %q has no stored sessions yet", c.Workspace)
}

// target returns the session that the call is about, or the first mistake in
// the arguments that have been read.
func (c call) target(ctx context.Context) (store.Session, error) {
	id := cmp.Or(c.args.text("session_id"), c.Session)
	if c.args.err != nil {
		return store.Session{}, c.args.err
	}
	if id == "" {
		sessions, err := c.visible(ctx)
		if len(sessions) == 0 {
			return store.Session{}, cmp.Or(err, c.errEmptyWorkspace())
		}
		// A client's side request, such as for a title, may be newer than the conversation that asks.
		i := slices.IndexFunc(sessions, func(s store.Session) bool { return s.Relation != store.Side })
		return sessions[max(i, 0)], err
	}
	s, err := c.store.Session(ctx, id)
	if err == nil && !c.sees(s) {
		return store.Session{}, errNoSession
	}
	return s, err
}

func (c call) searchEvents(ctx context.Context) (string, error) {
	c.args.require("query", `"words"`)
	s := Search{Query: c.args.text("query"), Filter: c.args.filter("")}
	session, err := c.target(ctx)
	if err != nil {
		return "", err
	}
	s.Scope = store.Scope{Sessions: []string{session.ID}, Asker: c.Session, Before: cmp.Or(c.Before, math.MaxInt64)}
	if c.args.text("session_id") == "" && s.Seqs == (Range{}) { // small models seldom name a session
		s.Sessions = append(s.Sessions, c.earlier...)
	}
	return c.search(ctx, s)
}

func (c call) searchSessions(ctx context.Context) (string, error) {
	c.args.require("query", `"words"`)
	s := Search{Query: c.args.text("query"), Filter: c.args.filter("event_"), OnePerSession: true}
	ids, created := c.args.list("session_ids"), c.args.times("created_at")
	parents, roots := c.args.list("parent_session_ids"), c.args.flag("include_root_sessions")
	for _, state := range c.args.list("availability") {
		// Every session is stored and can be taken up again, so each is both.
		if state = strings.ToLower(state); state != "live" && state != "persisted" {
			c.args.want("availability", "a list of live or persisted")
		}
	}
	sessions, err := c.visible(ctx)
	if err = cmp.Or(c.args.err, err); err != nil {
		return "", err
	}
	if len(sessions) == 0 {
		return "", c.errEmptyWorkspace()
	}
	// Before is 0, so all of the caller's events are left out, even where a fork inherits them.
	s.Scope = store.Scope{Asker: c.Session}
	for _, session := range sessions {
		byParent := len(parents) == 0 && !roots || slices.Contains(parents, session.Parent) || roots && session.Parent == ""
		if session.ID != c.Session && byParent && created.has(session.Created.UnixMilli()) && (len(ids) == 0 || slices.Contains(ids, session.ID)) {
			s.Sessions = append(s.Sessions, session.ID)
		}
	}
	return c.search(ctx, s)
}

func (c call) search(ctx context.Context, s Search) (string, error) {
	list, err := c.list(ctx, s, c.Session, c.Tokens)
	if list == "" && s.narrows() {
		return noHitsWithin, err
	}
	return cmp.Or(list, noHits), err
}

// list shows as many hits as fit in a number of tokens, or nothing if there are none.
// Hits outside the asker's own session name theirs.
func (t *Tools) list(ctx context.Context, s Search, own string, size int) (string, error) {
	left, limit := min(size, searchTokens), min(cmp.Or(s.Limit, DefaultLimit), searchTokens)
	s.SnippetTokens = max(leastPage, min(defaultSnippetTokens, left/2))
	s.Limit, left = limit+1, left-tokens.Estimate(moreHits)
	hits, err := t.Search(ctx, s)
	if err != nil {
		return "", err
	}
	var shown []string
	for i, hit := range hits {
		text := hit.Format(hit.Session != own)
		if left -= tokens.Estimate(text) + 1; left < 0 && i > 0 || i == limit {
			shown = append(shown, moreHits)
			break
		}
		shown = append(shown, text)
	}
	return strings.Join(shown, "\n"), nil
}

func (c call) seq() conversation.Seq {
	c.args.require("seq", "12")
	if n := c.args.number("seq"); n != nil {
		return conversation.Seq(*n)
	}
	return 0
}

func (c call) read(ctx context.Context) (string, error) {
	r := Read{Seq: c.seq(), Offset: c.args.count("offset"), Before: c.args.count("before"), After: c.args.count("after"), Tokens: c.Tokens}
	session, err := c.target(ctx)
	if err != nil {
		return "", err
	}
	r.Session = session.ID
	page, err := c.Read(ctx, r)
	return page.Format(session.ID != c.Session), err
}

func (c call) traceEvent(ctx context.Context) (string, error) {
	seq := c.seq()
	session, err := c.target(ctx)
	if err != nil {
		return "", err
	}
	trace, err := c.Trace(ctx, session.ID, seq)
	return c.fit(trace.String()), err
}

func (c call) traceSession(ctx context.Context) (string, error) {
	session, err := c.target(ctx)
	if err != nil {
		return "", err
	}
	others, err := c.visible(ctx)
	return c.fit(FamilyOf(session, others).String()), err
}

// fit drops the lines of a list that the caller has no room for.
func (c call) fit(text string) string {
	const noteTokens = 12
	if tokens.Estimate(text) <= c.Tokens {
		return text
	}
	head := tokens.Head(text, max(leastPage, c.Tokens-noteTokens))
	if end := strings.LastIndexByte(head, '\n'); end > 0 {
		head = head[:end]
	}
	return fmt.Sprintf("%s\n[… %d more lines …]", head, strings.Count(text[len(head):], "\n"))
}
