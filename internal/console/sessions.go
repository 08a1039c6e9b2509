package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/handoff/handoff/internal/store"
)

const sessionsPerPage = 25

// An outline is a session with its size.
type outline struct {
	store.Session
	store.Size
	// Last is the latest call of the model, or nil.
	Last *store.Request
	// RequestMB is empty unless the latest request was near LimitMB.
	RequestMB string
	LimitMB   int
}

func (c *Console) outline(ctx context.Context, s store.Session) (o outline, err error) {
	o.Session = s
	if o.Size, err = c.Store.Size(ctx, s.ID); err == nil {
		o.Last, err = c.Store.LastRequest(ctx, s.ID)
	}
	if clients := c.Settings.Config().Clients; o.Last != nil && clients.NearLimit(o.Last.Bytes) {
		o.RequestMB, o.LimitMB = fmt.Sprintf("%.1f", float64(o.Last.Bytes)/(1<<20)), clients.MaxRequestMB
	}
	return o, err
}

// Context is the size of the latest request, or what a handoff has left of it since.
func (o outline) Context() int { return cmp.Or(o.Compacted, promptSize(*o.Last)) }

// Fullness is how much of the window the latest request took.
func (o outline) Fullness() share { return min(100, shareOf(o.Context(), o.Last.Window)) }

// promptSize prefers the server's count, which not all servers give.
func promptSize(r store.Request) int { return cmp.Or(r.Usage.Prompt, r.Estimate) }

type sessionsPage struct {
	Workspaces []store.WorkspaceCount
	// Filtered is set if only the sessions of Workspace are shown.
	Filtered  bool
	Workspace string
	Total     int
	Sessions  []outline
	Pager     pager
	// BaseURL is for an agent, and is empty if there is no gateway.
	BaseURL string
}

func (c *Console) sessions(w http.ResponseWriter, r *http.Request) (err error) {
	ctx := r.Context()
	p := sessionsPage{Filtered: r.URL.Query().Has("workspace"), Workspace: r.FormValue("workspace"), BaseURL: c.baseURL(r)}
	if p.Workspaces, err = c.Store.Workspaces(ctx); err != nil {
		return err
	}
	matching := 0
	for _, workspace := range p.Workspaces {
		if p.Total += workspace.Sessions; !p.Filtered || workspace.Name == p.Workspace {
			matching += workspace.Sessions
		}
	}
	var only *string
	if p.Filtered {
		only = &p.Workspace
	}
	p.Pager = newPager(r, "page", matching, sessionsPerPage)
	sessions, err := c.Store.SessionPage(ctx, only, p.Pager.first, sessionsPerPage)
	if err != nil {
		return err
	}
	for _, s := range sessions {
		o, err := c.outline(ctx, s)
		if err != nil {
			return err
		}
		p.Sessions = append(p.Sessions, o)
	}
	return c.render(w, r, http.StatusOK, "sessions", p)
}

func (c *Console) baseURL(r *http.Request) string {
	switch {
	case c.Gateway == nil:
		return ""
	case c.NeedsToken:
		return "http://" + r.Host + "/t/TOKEN/v1"
	default:
		return "http://" + r.Host + "/v1"
	}
}
