package gateway

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// modelRoutes ask a model for something other than a turn. Only these follow
// their model to another upstream, whose key must not serve to manage it.
var modelRoutes = []string{"/completions", "/embeddings", "/responses/compact"}

// serveOther passes on a request that is for no dialect's route.
func (g *Gateway) serveOther(w http.ResponseWriter, r *http.Request) {
	u := g.Routes.Default()
	api := apiRoute(u.Relative(r.URL.Path))
	fields, err := g.peek(r)
	switch {
	case err != nil:
		writeError(w, u.Dialect, err)
		return
	case r.Method == http.MethodGet && api == "/models" && len(g.Routes.Routed()) > 0:
		g.serveModels(w, r)
		return
	case slices.Contains(modelRoutes, api):
		g.passThrough(w, r, g.Routes.ProxyFor(r, u.Dialect, fields.Text("model"), "/v1"+api), u.Dialect)
		return
	case looksLikeConversation(fields):
		g.unfollowed.Do(func() {
			// The path is the client's to choose, and its start may hold a key.
			g.Log.Warn("a conversation passes through uncompacted, because Handoff does not know its route",
				"route", "…"+r.URL.Path[strings.LastIndex(r.URL.Path, "/"):])
		})
	}
	g.passThrough(w, r, u.Proxy(r.URL.Path), u.Dialect)
}

func (g *Gateway) passThrough(w http.ResponseWriter, r *http.Request, proxy *httputil.ReverseProxy, d wire.Dialect) {
	proxy.ErrorLog = slog.NewLogLogger(g.Log.Handler(), slog.LevelDebug)
	if proxy.ErrorHandler == nil {
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) { writeError(w, d, upstreamProblem(err)) }
	}
	proxy.ServeHTTP(w, r)
}

// peek returns the fields of a POST's JSON body, if it has one, and leaves it, masked, to be read again.
func (g *Gateway) peek(r *http.Request) (wire.Object, error) {
	if r.Method != http.MethodPost {
		return nil, nil
	}
	secrets, err := g.Store.Redactions(r.Context())
	if err != nil {
		return nil, err
	}
	most, kind := int64(16<<20), r.Header.Get("Content-Type")
	if secrets.Set != nil { // a client's own compaction holds its whole history, and curl calls JSON a form
		most, kind = int64(g.Config().Clients.MaxRequestBytes()+headroom), ""
	}
	if r.ContentLength > most || kind != "" && !strings.Contains(kind, "json") {
		return nil, nil
	}
	start, _ := io.ReadAll(io.LimitReader(r.Body, most)) // the proxy meets an error again
	body := string(start)
	defer func() { r.Body = io.NopCloser(io.MultiReader(strings.NewReader(body), r.Body)) }()
	if wire.Check(body) != nil {
		return nil, nil
	}
	if body = secrets.JSON(body); r.ContentLength > 0 {
		r.ContentLength += int64(len(body) - len(start))
	}
	return wire.Members(body), nil
}

// looksLikeConversation reports whether some field is a list of things with roles.
func looksLikeConversation(fields wire.Object) bool {
	hasRole := func(item string) bool { return wire.Members(item).Text("role") != "" }
	return slices.ContainsFunc(fields, func(m wire.Member) bool {
		return slices.ContainsFunc(wire.Elements(m.Value), hasRole)
	})
}
