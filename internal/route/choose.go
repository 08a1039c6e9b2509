package route

import (
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// For returns the target of a client's request r, whose body is request.
func (t Table) For(r *http.Request, d wire.Dialect, request *wire.Request) Target {
	unrouted := t.atDefault(r, d, request)
	u := t.serving(r, request.Model)
	if u == t.Default() {
		return unrouted
	}
	return Target{Upstream: u, Dialect: d, Path: d.Path(), Header: u.header(r.Header, d), Request: request, table: t, unrouted: new(unrouted)}
}

// atDefault keeps the client's header, prefix and query.
func (t Table) atDefault(r *http.Request, d wire.Dialect, request *wire.Request) Target {
	target := Target{Upstream: t.Default(), Dialect: d, Path: d.Path(), Header: r.Header.Clone(), Request: request, table: t}
	if prefix, _, _ := Split(r.URL.Path, d); prefix != "" {
		target.Path = target.Upstream.Relative(prefix + ownRoute(d))
	}
	if r.URL.RawQuery != "" {
		target.Path += "?" + r.URL.RawQuery
	}
	return target
}

// Split cuts a client's path around a dialect's route, if it holds that. A
// prefix such as /api/v1 is a service's own; a mere /v1 counts as none.
func Split(path string, d wire.Dialect) (prefix, rest string, ok bool) {
	i := strings.LastIndex(path, ownRoute(d))
	if i < 0 {
		return "", "", false
	}
	prefix, rest = path[:i], path[i+len(ownRoute(d)):]
	if prefix == "/v1" || prefix == "/v1/v1" {
		prefix = ""
	}
	return prefix, strings.TrimSuffix(rest, "/"), true
}

func ownRoute(d wire.Dialect) string { return strings.TrimPrefix(d.Path(), "/v1") }

// serving returns the upstream for a model. It asks the default only about a
// model that is listed elsewhere.
func (t Table) serving(r *http.Request, model string) *Upstream {
	u := t.Listing(model)
	if u == nil || u == t.Default() || t.Default().Serves(r.Context(), model, r.Header) {
		return t.Default()
	}
	return u
}

// Listing returns the upstream under which the configuration lists a model, or
// nil. Of several it takes the default, or else the first by name.
func (t Table) Listing(model string) *Upstream {
	if u := t.Default(); u != nil && slices.Contains(u.models, model) {
		return u
	}
	var first *Upstream
	for _, u := range t {
		if slices.Contains(u.models, model) && (first == nil || u.Name() < first.Name()) {
			first = u
		}
	}
	return first
}

// Routed returns the models that only upstreams other than the default list, in order.
func (t Table) Routed() []string {
	routed := map[string]bool{}
	for _, u := range t {
		for _, model := range u.models {
			if t.Listing(model) != t.Default() {
				routed[model] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(routed))
}

// harmlessHeaders are all that a client's request takes to an upstream other
// than the default. Any other header, like the query, may hold a credential.
var harmlessHeaders = []string{"Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta", "X-Session-Id"}

// header returns the header for a client's request that is routed to u. The key
// goes in the manner of both dialects, since servers differ in which they read.
func (u *Upstream) header(client http.Header, d wire.Dialect) http.Header {
	header := u.Target("").Header
	d.Authorize(header, os.Getenv(u.keyEnv))
	for _, name := range harmlessHeaders {
		if values := client.Values(name); len(values) > 0 {
			header[name] = slices.Clone(values)
		}
	}
	return header
}
