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

// window returns the window for a session's next request.
func (sc *sidecar) window(s *session, in compact.Input) int {
	own, slack := s.envelope.route, 0
	if own.Adapter == clampingAdapter {
		characters := s.envelope.characters
		for _, e := range in.Surface {
			characters += utf8.RuneCountInString(e.FullText()) + utf8.RuneCountInString(e.Reasoning)
		}
		slack = in.Meter.Tokens(in.Estimate()) - characters/clampCharacters
	}
	return own.usable(sc.servers.window(own), slack)
}
