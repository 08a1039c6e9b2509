package gateway

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

const (
	maxModelList = 16 << 20
	// modelEntry has the fields that OpenAI's and Anthropic's clients look for.
	modelEntry = `{"id":%[1]s,"object":"model","created":0,"owned_by":%[2]s,"type":"model","display_name":%[1]s,"created_at":"1970-01-01T00:00:00Z"}`
)

var errNoModelList = errors.New("the server gave no model list")

// serveModels answers with the default upstream's list and the models that are
// routed elsewhere. Those can be used even if the default gives no list.
func (g *Gateway) serveModels(w http.ResponseWriter, r *http.Request) {
	r = r.Clone(r.Context())
	r.Header.Del("Accept-Encoding")
	r.Header.Del("If-None-Match")
	proxy := g.Routes.Default().Proxy(r.URL.Path)
	proxy.ModifyResponse = g.extendModelList
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, g.withRouted(wire.Members(`{"object":"list","has_more":false}`)))
	}
	g.passThrough(w, r, proxy, g.Routes.Default().Dialect)
}

func (g *Gateway) extendModelList(resp *http.Response) error {
	if resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden {
		return nil // the client must hear that its key is wrong
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxModelList))
	_ = resp.Body.Close()
	body := string(data)
	if err != nil || resp.StatusCode != http.StatusOK || wire.Check(body) != nil {
		return errNoModelList
	}
	if list := wire.Members(body); list.Get("has_more") != "true" { // they belong on the last page
		body = g.withRouted(list)
	}
	resp.Body, resp.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	resp.Header.Set("Content-Length", strconv.Itoa(len(body)))
	resp.Header.Del("Etag")
	return nil
}

func (g *Gateway) withRouted(list wire.Object) string {
	entries := list.Array("data")
	for _, model := range g.Routes.Routed() {
		if !slices.ContainsFunc(entries, func(entry string) bool { return wire.Members(entry).Text("id") == model }) {
			entries = append(entries, fmt.Sprintf(modelEntry, wire.Marshal(model), wire.Marshal(g.Routes.Listing(model).Name())))
		}
	}
	return list.With("data", wire.Array(entries...)).String()
}
