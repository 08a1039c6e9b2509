package guard

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"regexp"
	"strings"
)

// Header carries the token beside the upstream's own key.
const Header = "X-Handoff-Token"

// A token must stand in a URL's path as it is.
var wellFormed = regexp.MustCompile(`^[\w-]{16,}$`)

// A token is the secret's hash, so that comparing tells nothing of its length.
type token [sha256.Size]byte

func newToken(secret string) (*token, error) {
	if !wellFormed.MatchString(secret) {
		return nil, errors.New("the token must be 16 or more letters, digits, - or _; `openssl rand -hex 16` makes one")
	}
	return new(token(sha256.Sum256([]byte(secret)))), nil
}

func (t *token) is(text string) bool {
	sum := sha256.Sum256([]byte(text))
	return subtle.ConstantTimeCompare(t[:], sum[:]) == 1
}

// take returns a copy of r with the token removed from its path and headers, and reports whether r had it.
func (t *token) take(r *http.Request) (_ *http.Request, found bool) {
	r = r.Clone(r.Context())
	if rest, ok := strings.CutPrefix(r.URL.Path, "/t/"); ok {
		given, path, _ := strings.Cut(rest, "/")
		found = t.is(given)
		r.URL.Path, r.URL.RawPath = "/"+path, strings.TrimPrefix(r.URL.RawPath, "/t/"+given)
		r.RequestURI = r.URL.RequestURI()
	}
	if user, password, ok := r.BasicAuth(); ok && (t.is(password) || t.is(user)) {
		r.Header.Del("Authorization")
		found = true
	}
	for _, name := range []string{Header, "Authorization", "X-Api-Key", "Api-Key"} {
		if words := strings.Fields(r.Header.Get(name)); len(words) > 0 && t.is(words[len(words)-1]) {
			r.Header.Del(name)
			found = true
		}
	}
	r.Header.Del(Header)
	r.Header.Del("Referer") // the page may have had the token in its address
	return r, found
}
