package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// Logs that have a form of their own are stored in the Messages dialect, since that alone can say
// that a call failed. Their text is what the agent sends to a model, so that package clients reads
// it as it reads the agent's requests. A block that would be empty is "".

func entry(role, content string) string {
	return `{"role":` + wire.Marshal(role) + `,"content":` + content + "}"
}

func textBlock(text string) string {
	if text == "" {
		return ""
	}
	return wire.TextType("text").Part(text)
}

func thinkingBlock(text string) string {
	if text == "" {
		return ""
	}
	return `{"type":"thinking","thinking":` + wire.Marshal(text) + "}"
}

// mediaBlock spells a file whose data is in base64.
func mediaBlock(mediaType, data string) string {
	kind := "document"
	if strings.HasPrefix(mediaType, "image/") {
		kind = "image"
	}
	return fmt.Sprintf(`{"type":%q,"source":{"type":"base64","media_type":%s,"data":%s}}`, kind, wire.Marshal(mediaType), wire.Marshal(data))
}

func callBlock(id, tool, rawArguments string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`, wire.Marshal(id), wire.Marshal(tool), cmp.Or(rawArguments, "{}"))
}

func resultBlock(id string, failed bool, blocks ...string) string {
	return fmt.Sprintf(`{"type":"tool_result","tool_use_id":%s,"is_error":%t,"content":%s}`, wire.Marshal(id), failed, blockList(blocks))
}

func blockList(blocks []string) string {
	return wire.Array(slices.DeleteFunc(slices.Clone(blocks), func(block string) bool { return block == "" })...)
}

// A voice is who speaks in a message, and whether a model hears it.
type voice struct {
	role     string
	kind     conversation.Kind
	injected bool
}

var (
	// byUser covers tool results too, as in the dialect.
	byUser    = voice{"user", conversation.KindMessage, false}
	byProgram = voice{"user", conversation.KindMessage, true}
	byModel   = voice{"assistant", conversation.KindMessage, false}
	// byModelUnsent is for a reply that broke off, and that the agent leaves out of its requests.
	byModelUnsent = voice{"assistant", conversation.KindClientOnly, false}
)

// say adds a message, unless it has no blocks.
func (t *transcript) say(v voice, blocks ...string) error {
	content := blockList(blocks)
	if content == "[]" {
		return nil
	}
	return t.addRaw(v.kind, entry(v.role, content), v.injected)
}
