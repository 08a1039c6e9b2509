package history

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// The tools' names, which are those of DeepSeek Harness.
const (
	EventSearch   = "session_event_search"
	EventRead     = "session_event_read"
	SessionSearch = "session_search"
	EventTrace    = "session_event_trace"
	SessionTrace  = "session_trace"
)

// smallRoom is the room, in tokens, under which five tools cost too much.
const smallRoom = 12 << 10

// All returns the five tools. Every request pays for their schemas, so they
// advertise fewer arguments than Run accepts.
func All() []wire.Tool {
	return []wire.Tool{{
		Name:        EventSearch,
		Description: "Search this whole conversation, also the parts no longer shown. Give keywords, a phrase or a question.",
		Parameters:  `{"type":"object","properties":{"query":{"type":"string"},"session_id":{"type":"string"}},"required":["query"]}`,
	}, {
		Name:        EventRead,
		Description: "Read an earlier event exactly, from a character offset. Omit session_id for this conversation.",
		Parameters: `{"type":"object","properties":{"seq":{"type":"integer"},"offset":{"type":"integer"},` +
			`"session_id":{"type":"string"}},"required":["seq"]}`,
	}, {
		Name:        SessionSearch,
		Description: "Search the other sessions of this workspace. Returns the best event of each.",
		Parameters:  `{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`,
	}, {
		Name:        EventTrace,
		Description: "Show what replaced an event, what it replaced, and its tool call or result.",
		Parameters:  `{"type":"object","properties":{"seq":{"type":"integer"},"session_id":{"type":"string"}},"required":["seq"]}`,
	}, {
		Name:        SessionTrace,
		Description: "List a session's ancestors and descendants.",
		Parameters:  `{"type":"object","properties":{"session_id":{"type":"string"}}}`,
	}}
}

// Offered returns the tools to offer in a room of that many tokens: all five,
// or in a small room the first two, which search and read.
func Offered(room int) []wire.Tool {
	if room < smallRoom {
		return slices.Clip(All()[:2])
	}
	return All()
}

// isLookup reports whether name is one of the tools, with or without the
// prefix that an MCP client gives it, as in mcp__handoff__session_search.
func isLookup(name string) bool {
	for _, tool := range []string{EventSearch, EventRead, SessionSearch, EventTrace, SessionTrace} {
		if prefix, ok := strings.CutSuffix(name, tool); ok && (prefix == "" || strings.ContainsAny(prefix[len(prefix)-1:], "_-./:")) {
			return true
		}
	}
	return false
}
