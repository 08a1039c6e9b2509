package upstream

import (
	"errors"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// versionSuffix matches the end of a base that names its API version.
	versionSuffix = regexp.MustCompile(`(?i)/v\d+[a-z0-9]*(/openai)?$`)
	// deploymentSuffix matches the end of Azure's and Vertex's bases, which take no /v1.
	deploymentSuffix = regexp.MustCompile(`/openai/deployments/[^/]+$|/locations/[^/]+/endpoints/[^/]+$`)
	// datedVersion matches an api-version of Azure's older API, which has no /v1.
	datedVersion = regexp.MustCompile(`^\d{4}-`)
	// endpointSuffix matches an endpoint that was pasted in place of its base.
	endpointSuffix = regexp.MustCompile(`/(chat/completions|messages|responses)$`)
	// apiRoute matches what clients send when their base URL lacks /v1.
	apiRoute = regexp.MustCompile(`^/(chat|completions|embeddings|messages|responses|models|audio|images|files|moderations)(/|$)`)
)

// An address is a server's base URL, taken apart.
type address struct {
	base url.URL // without user or query, so that it can be printed
	root string  // the prefix of native routes, such as /props
	api  string  // the prefix that stands for /v1

	user  *url.Userinfo
	query string
}

// ValidURL reports whether [New] takes raw for a server's URL.
func ValidURL(raw string) bool {
	_, err := parseAddress(raw)
	return err == nil
}

// parseAddress never quotes raw in an error: it may hold a password.
func parseAddress(raw string) (address, error) {
	const example = ", as in http://127.0.0.1:8080/v1"
	raw = strings.TrimSpace(raw)
	if scheme, _, _ := strings.Cut(strings.ToLower(raw), "://"); scheme != "http" && scheme != "https" {
		return address{}, errors.New("upstream URL must start with http:// or https://" + example)
	}
	u, err := url.Parse(raw)
	if err != nil {
		return address{}, errors.New("upstream URL is malformed: check its host, port and %-escapes" + example)
	}
	if u.Hostname() == "" {
		return address{}, errors.New("upstream URL needs a host" + example)
	}
	if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil && u.Port() != "" {
		return address{}, errors.New("upstream URL has a port above 65535")
	}

	prefix := endpointSuffix.ReplaceAllString(strings.TrimRight(u.Path, "/"), "")
	a := address{
		base:  url.URL{Scheme: u.Scheme, Host: u.Host, Path: prefix},
		root:  versionSuffix.ReplaceAllString(prefix, ""),
		api:   prefix,
		user:  u.User,
		query: u.RawQuery,
	}
	versioned := a.root != prefix || deploymentSuffix.MatchString(prefix) || datedVersion.MatchString(u.Query().Get("api-version"))
	if !versioned || strings.HasSuffix(prefix, "/V1") {
		a.api = a.root + "/v1"
	}
	return a, nil
}

func (a address) String() string { return a.base.String() }

// local goes by the host as written, so that the answer never depends on DNS.
func (a address) local() bool {
	host := strings.TrimSuffix(strings.ToLower(a.base.Hostname()), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap()
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsLinkLocalUnicast() || ip.IsUnspecified()
	}
	return host == "localhost" || slices.Contains([]string{".localhost", ".local", ".internal"}, path.Ext(host))
}

// resolve maps a client's path, which may end in a query, to the server's URL.
func (a address) resolve(target string) *url.URL {
	route, query, _ := strings.Cut(target, "?")
	u := a.base
	u.RawQuery = query

	clean := path.Clean("/" + route) // dot segments must not leave the prefix
	switch {
	case clean == "/v1" || strings.HasPrefix(clean, "/v1/"):
		u.Path = a.api + strings.TrimPrefix(clean, "/v1")
	case clean == "/models/load" || clean == "/models/unload": // llama.cpp's own
		u.Path = a.root + clean
	case apiRoute.MatchString(clean):
		u.Path = a.api + clean
	default:
		u.Path = a.root + clean
	}
	return &u
}

// withQuery returns the base's query, and what a client's adds to it.
func (a address) withQuery(client string) string {
	own, _ := url.ParseQuery(a.query) // what cannot be read replaces nothing
	added := slices.DeleteFunc(strings.Split(client, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return own.Has(name)
	})
	return strings.Trim(a.query+"&"+strings.Join(added, "&"), "&")
}

// Relative returns a client's path without the prefix that the base URL has
// too, so that /api/v1/models is not sent to /api/api/v1/models.
func (s *Server) Relative(clientPath string) string {
	if route, ok := strings.CutPrefix(clientPath, s.address.api+"/"); ok {
		return "/v1/" + route
	}
	return clientPath
}
