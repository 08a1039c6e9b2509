package sidecar

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A route is what DSH knows of a model.
type route struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Window and OutputCap are 0 if DSH does not know them.
	Window    int `json:"window"`
	OutputCap int `json:"outputCap"`
	// Effort is the reasoning effort in force, one of Efforts.
	Effort  string   `json:"effort"`
	Efforts []string `json:"efforts"`
	// Adapter names the plugin that serves the provider, if DSH tells.
	Adapter string `json:"adapter"`
	// URL is the server's. It is empty for a provider's own public service, and
	// nil if DSH does not tell.
	URL *string `json:"url"`
}

// effortOff is DSH's name for no reasoning.
const effortOff = "off"

func (r route) thinking() bool        { return r.Effort != "" && r.Effort != effortOff }
func (r route) canStopThinking() bool { return slices.Contains(r.Efforts, effortOff) }
func (r route) name() routeName       { return routeName{r.Provider, r.Model} }

type routeName struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
}

// A dshRoute implements session.Route through DSH, which alone contacts servers.
type dshRoute struct {
	sidecar *sidecar
	session string
	route   route
}

func (r dshRoute) Window(context.Context) int                       { return r.sidecar.servers.window(r.route) }
func (r dshRoute) Recheck(ctx context.Context) int                  { return r.Window(ctx) }
func (r dshRoute) Lower(window int, _ string)                       { r.sidecar.servers.learn(r.route, window) }
func (r dshRoute) Count(context.Context, wire.Outgoing) (int, bool) { return 0, false }

func (r dshRoute) Summariser(p compact.Policy, _ *wire.ToolList, _ []wire.Tool) (_ compact.Model, exclusive bool, _ error) {
	m := &model{sidecar: r.sidecar, subject: r.session, session: r.session, route: r.route}
	if p.SummarizationModel != "" {
		m.route, m.separate = route{Provider: p.SummarizationProvider, Model: p.SummarizationModel}, true
	}
	return m, m.route.Provider == r.route.Provider && r.sidecar.servers.at(r.route.URL).Local(), nil
}

// Respell gives an excerpt the size that it will have in DSH, where it keeps its
// attachments. A reply stays whole: DSH ties each to the step that produced it.
func (r dshRoute) Respell(original *conversation.Message, short conversation.Content) *conversation.Message {
	if original.Role == conversation.Assistant {
		return original
	}
	short.Images = original.Images
	return conversation.Plain(short)
}
