package sidecar

import (
	"unicode/utf8"

	"github.com/handoff/handoff/internal/compact"
)

// DSH's adapter for generic servers lowers every output cap to the window less
// a reserve and a quarter of the prompt's characters, down to one token if need
// be. A request that fits the server can thus have no room for a reply.
const (
	clampingAdapter = "llm-pi-ai"
	clampReserve    = 4096
	clampCharacters = 4
)

// usable returns how much of a window a route lets prompt and reply take. Slack
// is how many tokens more the prompt has than the adapter reckons.
func (r route) usable(window, slack int) int {
	if r.Adapter != clampingAdapter || window == 0 {
		return window
	}
	// One odd message, which will be excerpted, must not take the whole window.
	slack = max(slack, -r.Window/8)
	return max(1, min(window, r.Window-clampReserve+slack))
}

// usable returns how much of a window a session's next request and its reply may take.
func (e envelope) usable(window int, in compact.Input) int {
	if e.route.Adapter != clampingAdapter {
		return window
	}
	characters := e.characters
	for _, event := range in.Surface {
		characters += utf8.RuneCountInString(event.FullText()) + utf8.RuneCountInString(event.Reasoning)
	}
	return e.route.usable(window, in.Meter.Tokens(in.Estimate())-characters/clampCharacters)
}
