package route

import (
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/translate"
)

// A parcel is a request as the server gets it.
type parcel struct {
	path   string
	header http.Header
	body   wire.Body
	bridge translate.Bridge // nil unless it is translated
}

// pack spells a request in d. One that cannot be is refused with a *Refusal.
func (t Target) pack(d wire.Dialect, out wire.Outgoing) (parcel, error) {
	return t.packOver(translate.Between(t.Dialect.Name(), d.Name()), d, out)
}

func (t Target) packOver(bridge translate.Bridge, d wire.Dialect, out wire.Outgoing) (parcel, error) {
	body := t.encode(out)
	if bridge == nil {
		return parcel{path: t.Path, header: t.Header, body: body}, nil
	}
	translated, dropped, err := bridge.Request(body.String())
	if err != nil {
		message := "handoff: cannot translate the request for a server that speaks " + d.Name() + ": " + err.Error()
		return parcel{}, &Refusal{
			Status: http.StatusBadRequest,
			Header: http.Header{"Content-Type": {"application/json"}},
			Body:   []byte(t.Dialect.ErrorBody(http.StatusBadRequest, "untranslatable", message)),
		}
	}
	tr := &t.Upstream.translation
	if fresh := tr.unwarned(dropped); fresh != nil {
		tr.log.Warn("translation leaves out what the server's dialect cannot express", "upstream", t.Upstream.Name(), "dropped", strings.Join(fresh, ", "))
	}
	path := d.Path()
	if d.Name() == hub.Name() {
		path, translated = t.hubPath(), t.withHubControls(translated, out)
	}
	return parcel{path: path, header: headerFor(d, t.Header), body: wire.Body{translated}, bridge: bridge}, nil
}

// hubPath keeps a service's own prefix, such as /api/v1. The query belongs to the client's dialect.
func (t Target) hubPath() string {
	path := t.route()
	if path == t.Dialect.Path() {
		return hub.Path()
	}
	return strings.TrimSuffix(path, ownRoute(t.Dialect)) + ownRoute(hub)
}

// headerFor returns a client's header as a server of dialect d expects it.
func headerFor(d wire.Dialect, client http.Header) http.Header {
	h := client.Clone()
	for _, name := range []string{"X-Api-Key", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta"} {
		h.Del(name)
	}
	if h.Get("Authorization") == "" {
		d.Authorize(h, client.Get("X-Api-Key"))
	}
	h.Set("Content-Type", "application/json")
	return h
}
