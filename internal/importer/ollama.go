package importer

import (
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/ollama"
)

// bodyDialect tells a body for Ollama's /api/chat from one for Chat Completions,
// by the first thing in it that only one of them has. It returns "" if there is
// none, or if the body is malformed, which reading it will show.
func bodyDialect(text io.Reader) string {
	limited := &limitedReader{text, maxRecord, errRecordSize}
	dec := newDecoder(limited)
	if dec.PeekKind() == '[' {
		return listDialect(dec, limited)
	}
	for _, err := dec.ReadToken(); err == nil && dec.PeekKind() == '"'; {
		switch name, _ := readString(dec); name { // an error recurs at the next read
		case "options", "think", "keep_alive", "format":
			return ollama.Name
		case "messages":
			if dialect := listDialect(dec, limited); dialect != "" {
				return dialect
			}
		default:
			err = dec.SkipValue()
		}
	}
	return ""
}

func listDialect(dec *jsontext.Decoder, limited *limitedReader) string {
	for _, err := dec.ReadToken(); err == nil && dec.PeekKind() == '{'; {
		var raw jsontext.Value
		raw, err = dec.ReadValue()
		if dialect := messageDialect(wire.Members(string(raw))); dialect != "" {
			return dialect
		}
		limited.left = maxRecord
	}
	_, _ = dec.ReadToken() // the end of the list
	return ""
}

func messageDialect(m wire.Object) string {
	if calls := m.Array("tool_calls"); len(calls) > 0 {
		call := wire.Members(calls[0])
		switch arguments := call.Object("function").Get("arguments"); {
		case wire.IsString(arguments):
			return chat.Name
		case arguments != "" && call.Get("type") == "":
			return ollama.Name
		}
	}
	images := m.Array("images")
	switch {
	case strings.HasPrefix(m.Get("content"), "["), m.Get("reasoning_content") != "":
		return chat.Name
	case m.Text("tool_name") != "", m.Text("thinking") != "", len(images) > 0 && wire.IsString(images[0]):
		return ollama.Name
	}
	return ""
}
