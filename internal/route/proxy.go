package route

import (
	"net/http/httputil"
)

// Proxy returns a handler that passes a request on to a path of u, as it is.
// The caller may set its ErrorLog and ErrorHandler.
func (u *Upstream) Proxy(path string) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL, p.Out.Host = u.URL(path), ""
			p.Out.URL.RawQuery = p.In.URL.RawQuery
		},
		Transport: u.Transport(),
	}
}
