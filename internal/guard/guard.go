// Package guard decides who may use a listener. On loopback it keeps web pages
// out; anywhere else it demands a token.
package guard

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// ErrNoToken means that an address other than loopback was given no token.
var ErrNoToken = errors.New("other machines can reach this address, so it needs a token")

// A Guard stands before every route of a listener.
type Guard struct {
	loopback bool
	token    *token // nil if none is needed
}

// New returns the guard for an address. A secret, if given, is demanded on loopback too.
func New(addr net.Addr, secret string) (*Guard, error) {
	g := &Guard{loopback: isLoopback(addr.String())}
	if secret = strings.TrimSpace(secret); secret != "" {
		var err error
		g.token, err = newToken(secret)
		return g, err
	}
	if !g.loopback {
		return nil, ErrNoToken
	}
	return g, nil
}

// NeedsToken reports whether requests must bring the token.
func (g *Guard) NeedsToken() bool { return g.token != nil }

// Wrap returns a handler that passes on what the guard admits. Next never sees the token.
func (g *Guard) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.loopback && !isLoopback(r.Host): // a page can point its own name at 127.0.0.1
			refuse(w, http.StatusForbidden, "permission_error", "Handoff answers only to localhost or a loopback address in the Host header")
			return
		case fromAnotherSite(r):
			refuse(w, http.StatusForbidden, "permission_error", "Handoff does not answer requests from other web pages")
			return
		case g.token != nil:
			var found bool
			if r, found = g.token.take(r); !found && r.URL.Path != "/healthz" {
				w.Header().Set("WWW-Authenticate", `Basic realm="Handoff: give the token as the password", charset="UTF-8"`)
				if strings.Contains(r.Header.Get("Accept"), "text/html") { // under /t/TOKEN, a page could not load its styles
					http.Error(w, "Handoff needs its token. Reload this page, and give the token as the password, with any user name.", http.StatusUnauthorized)
					return
				}
				refuse(w, http.StatusUnauthorized, "authentication_error",
					"Handoff needs its token: start the base URL's path with /t/TOKEN, or send the header "+Header)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// isLoopback takes a host, with or without a port.
func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(name, "."), "localhost")
}

func fromAnotherSite(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		u, err := url.Parse(origin)
		return err != nil || u.Host == "" || !strings.EqualFold(u.Host, r.Host)
	}
	// Images, scripts and frames are fetched without an Origin. Following a link is fine.
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

// refuse writes an error in a form that the clients of every dialect can show.
func refuse(w http.ResponseWriter, status int, kind, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%q,"message":%q}}`+"\n", kind, message)
}
