package importer

import (
	"cmp"

	"github.com/handoff/handoff/internal/wire"
)

// Gemini CLI and Qwen Code log content as the Gemini API has it.

// partsOf returns the parts of content, which may also be one part, or a string for one.
func partsOf(content string) (parts []wire.Object) {
	raws, err := wire.SplitArray(content)
	if err != nil {
		raws = []string{content}
	}
	for _, raw := range raws {
		if wire.IsString(raw) {
			raw = `{"text":` + raw + "}"
		}
		parts = append(parts, wire.Members(raw))
	}
	return parts
}

func partBlocks(parts []wire.Object) (blocks []string) {
	for _, part := range parts {
		blocks = append(blocks, partBlock(part))
	}
	return blocks
}

func partBlock(part wire.Object) string {
	if call := part.Object("functionCall"); call != nil {
		return callBlock(callID(call), call.Text("name"), call.Get("args"))
	}
	if result := part.Object("functionResponse"); result != nil {
		response := result.Object("response")
		said := cmp.Or(response.Get("error"), response.Get("output"), result.Get("response"))
		if wire.IsString(said) {
			said = wire.Unquote(said)
		}
		return resultBlock(callID(result), response.Get("error") != "", append([]string{textBlock(said)}, partBlocks(partsOf(result.Get("parts")))...)...)
	}
	if media := part.Object("inlineData"); media != nil {
		return mediaBlock(media.Text("mimeType"), media.Text("data"))
	}
	if part.Get("thought") == "true" {
		return thinkingBlock(part.Text("text"))
	}
	return textBlock(part.Text("text"))
}

// callID pairs a call with its result, by the tool's name where the API gave no id.
func callID(call wire.Object) string { return cmp.Or(call.Text("id"), call.Text("name")) }
