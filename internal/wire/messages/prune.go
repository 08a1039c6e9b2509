package messages

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A pruning names the blocks of an assistant entry that the API would refuse.
type pruning struct {
	// signed thinking is bound to a history that is no longer sent. The
	// request's thinking settings can stay: the API documents that a tool loop
	// which has lost its thinking block goes on without thinking, and without error.
	signed bool
	// emptyText blocks are left by heartbeats.
	emptyText bool
	// unpaired has the ids of server tools whose use or result stands alone.
	unpaired map[string]bool
}

// apply returns the entry without those blocks, or "" if nothing remains.
func (p pruning) apply(raw string) string {
	if len(p.unpaired) == 0 && (!p.signed || !strings.Contains(raw, `thinking"`)) && (!p.emptyText || !strings.Contains(raw, `""`)) {
		return raw
	}
	e := splitEvent(raw)
	blocks := e.blocks()
	kept := slices.DeleteFunc(blocks, func(raw string) bool {
		block := wire.Members(raw)
		id, _ := serverTool(block)
		return p.signed && isSigned(block) || p.emptyText && isEmptyText(block) || p.unpaired[id]
	})
	switch len(kept) {
	case 0:
		return ""
	case len(blocks):
		return raw
	}
	return e.with(wire.Array(kept...))
}

func isEmptyText(block wire.Object) bool {
	return block.Get("text") == `""` && block.Text("type") == "text"
}

// noSignature matches what servers that sign nothing put in its place. DeepSeek
// gives the reply's UUID, and refuses a tool loop that has lost its thinking.
var noSignature = regexp.MustCompile(`^$|^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func isSigned(block wire.Object) bool {
	return isThinking(block) && !noSignature.MatchString(block.Text("signature")+block.Text("data"))
}

// serverTool returns the id in a server tool's use or result, and which it is.
func serverTool(block wire.Object) (id string, isUse bool) {
	switch kind := block.Text("type"); {
	case strings.HasSuffix(kind, "_tool_use"):
		return block.Text("id"), true
	case strings.HasSuffix(kind, "_tool_result"):
		return block.Text("tool_use_id"), false
	default:
		return "", false
	}
}

// unpairedServerTools finds the pairs that Handoff has broken. A server tool
// that is used beside a client's has its result in the next reply, so a handoff
// may shadow the use alone, and a summary's instruction may come before the result.
func unpairedServerTools(out wire.Outgoing) map[string]bool {
	if out.Carried <= 0 && !out.Summary {
		return nil
	}
	unpaired, open := map[string]bool{}, map[string]bool{}
	for _, m := range out.Messages {
		if m.Role != conversation.Assistant || m.Dialect != Name || !strings.Contains(m.Raw, `_tool_`) {
			continue
		}
		for _, raw := range splitEvent(m.Raw).blocks() {
			switch id, isUse := serverTool(wire.Members(raw)); {
			case id == "":
			case isUse:
				open[id] = true
			case open[id]:
				delete(open, id)
			default:
				unpaired[id] = true
			}
		}
	}
	if out.Summary {
		maps.Copy(unpaired, open)
	}
	return unpaired
}
