package main

import (
	"maps"
	"net/http"
	"regexp"

	"github.com/handoff/handoff/internal/launch"
	"github.com/handoff/handoff/internal/upstream"
)

// usualServers is where `run` and `doctor` look for a server when none is configured.
var usualServers = upstream.UsualURLs()

var credentialName = regexp.MustCompile(`(?i)auth|key|token|secret|cookie`)

func isCredential(name string, _ []string) bool { return credentialName.MatchString(name) }

// withoutKeys keeps an agent's credentials, wherever it got them, from a server
// that the user has not named. Requests get the placeholder of an agent that has
// no key, so that they may continue its sessions.
func withoutKeys(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		maps.DeleteFunc(r.Header, isCredential)
		query := r.URL.Query()
		maps.DeleteFunc(query, isCredential)
		r.URL.RawQuery = query.Encode()
		r.Header.Set("Authorization", "Bearer "+launch.NoKey)
		next.ServeHTTP(w, r)
	})
}
