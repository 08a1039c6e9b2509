package history

import (
	"slices"

	"github.com/handoff/handoff/internal/search/lookup"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
)

// smallRoom is the room, in tokens, under which five tools cost too much.
const smallRoom = 12 << 10

// Every request pays for these schemas, so they advertise fewer arguments than Run accepts.
var schemas = sized([]wire.Tool{{
	Name:        lookup.EventSearch,
	Description: "Search this whole conversation, also the parts no longer shown. Give keywords, a phrase or a question.",
	Parameters: `{"type":"object","properties":{"query":{"type":"string"},"seq_from":{"type":"integer"},"seq_to":{"type":"integer"},` +
		`"session_id":{"type":"string"}},"required":["query"]}`,
}, {
	Name:        lookup.EventRead,
	Description: "Read an earlier event exactly, from a character offset. before and after add neighbours. Omit session_id for this conversation.",
	Parameters: `{"type":"object","properties":{"seq":{"type":"integer"},"offset":{"type":"integer"},` +
		`"before":{"type":"integer"},"after":{"type":"integer"},"session_id":{"type":"string"}},"required":["seq"]}`,
}, {
	Name:        lookup.SessionSearch,
	Description: "Search the other sessions of this workspace. Returns the best event of each.",
	Parameters:  `{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`,
}, {
	Name:        lookup.EventTrace,
	Description: "Show what replaced an event, what it replaced, and its tool call or result.",
	Parameters:  `{"type":"object","properties":{"seq":{"type":"integer"},"session_id":{"type":"string"}},"required":["seq"]}`,
}, {
	Name:        lookup.SessionTrace,
	Description: "List a session's ancestors and descendants.",
	Parameters:  `{"type":"object","properties":{"session_id":{"type":"string"}}}`,
}})

func sized(tools []wire.Tool) []wire.Tool {
	for i, t := range tools {
		tools[i].Tokens = tokens.Tool(t.Name, t.Description, t.Parameters)
	}
	return tools
}

// All returns the five tools.
func All() []wire.Tool { return slices.Clone(schemas) }

// Offered returns the tools to offer in a room of that many tokens: all five,
// or in a small room the first two, which search and read.
func Offered(room int) []wire.Tool {
	if room < smallRoom {
		return slices.Clip(All()[:2])
	}
	return All()
}
