package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/shorten"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
)

// ShowTools returns e with the client's tools as the model is to see them, in a
// window that may be 0. The events are the session's history, and offered says
// whether history tools will be added.
//
// Tools open the cached prefix. So the choice rests only on what the prefix
// opens with, not on later instructions or on what the server has counted, and
// any process makes it alike at any turn.
func (g *Group) ShowTools(e Envelope, p shorten.Policy, window int, events []*conversation.Event, offered bool) Envelope {
	e.Shown = e.show(&g.forms, p, window, events, offered)
	before, after := e.Declared.Tokens, e.Shown.Tokens
	if after != before && g.models.first(e.Model, fmt.Sprint("tools ", before, after)) {
		g.Log.Info("shorter tools", "model", e.Model, "window", window, "shortened", e.Shown.Cut(),
			"dropped", len(e.Declared.Names)-len(e.Shown.Names), "before", before, "after", after, "saved", before-after)
	}
	return e
}

func (e Envelope) show(forms *shorten.Cache, p shorten.Policy, window int, events []*conversation.Event, offered bool) shorten.List {
	// A server refuses to choose a tool that it does not have.
	p.Drop = slices.DeleteFunc(slices.Clone(p.Drop), func(name string) bool { return strings.Contains(e.ToolChoice, `"`+name+`"`) })
	if reply := slices.IndexFunc(events, func(e *conversation.Event) bool { return e.IsReply() }); reply >= 0 {
		events = events[:reply]
	}
	text := e.System + conversation.Snapshot{Standing: conversation.StandingIn(events)}.Fixed()
	return forms.Fit(&e.Declared, p, window, func(tools int) int {
		if offered {
			tools += sizeOf(history.Offered(window - text - tools))
		}
		return text + tools
	})
}

// advise adds to a [compact.TooLargeError] what the user can do about it.
func (r Request) advise(err error, meter tokens.Meter) error {
	if e, ok := errors.AsType[*compact.TooLargeError](err); ok {
		e.Costliest = costliest(r.Shown.Raw, meter)
		if r.Remedy != nil {
			e.Remedy = r.Remedy()
		}
	}
	return err
}

// costliest lists the largest tools and namespaces of a raw list, with their sizes.
func costliest(list string, meter tokens.Meter) string {
	const most = 3
	var tools []wire.Tool
	for _, raw := range wire.Elements(list) {
		tools = append(tools, wire.Tool{Name: wire.ToolName(wire.Members(raw)), Tokens: tokens.Estimate(wire.Compact(raw))})
	}
	slices.SortStableFunc(tools, func(a, b wire.Tool) int { return cmp.Compare(b.Tokens, a.Tokens) })
	var named []string
	for _, tool := range tools[:min(most, len(tools))] {
		named = append(named, fmt.Sprintf("%.64s %d", tool.Name, meter.Tokens(tool.Tokens)))
	}
	return strings.Join(named, ", ")
}
