package route

import (
	"net/http"
	"net/http/httputil"

	"github.com/handoff/handoff/internal/wire"
)

// Proxy returns a handler that passes a request on to a path of u, as it is.
// The caller may set its ErrorLog and ErrorHandler.
func (u *Upstream) Proxy(path string) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL, p.Out.Host = u.URL(u.Relative(path)), ""
			p.Out.URL.RawQuery = p.In.URL.RawQuery
		},
		Transport: u.Transport(),
	}
}

// ProxyFor is like [Upstream.Proxy] for the upstream that serves a model. The
// default gets r as it is; another gets it at apiPath, with its own key.
func (t Table) ProxyFor(r *http.Request, d wire.Dialect, model, apiPath string) *httputil.ReverseProxy {
	u := t.serving(r, model)
	if u == t.Default() {
		return u.Proxy(r.URL.Path)
	}
	return &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL, p.Out.Host = u.URL(apiPath), ""
			p.Out.Header, p.Out.Trailer = u.header(p.In.Header, d), nil
		},
		Transport: u.Transport(),
	}
}
