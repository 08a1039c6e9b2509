package importer

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A bodyReader reads a body for Chat Completions or Ollama, or its messages alone.
type bodyReader struct {
	*transcript
	dec *jsontext.Decoder
	// limited bounds each message.
	limited *limitedReader
}

func readBody(t *transcript, text io.Reader) error {
	b := bodyReader{transcript: t, limited: &limitedReader{text, maxRecord, errRecordSize}}
	b.dec = newDecoder(b.limited)
	read := b.readObject
	if b.dec.PeekKind() == '[' {
		read = b.readMessages
	}
	err := read()
	if err == nil {
		if _, err = b.dec.ReadToken(); err == nil {
			err = errors.New("more JSON follows the conversation; save each in its own file")
		} else if err == io.EOF { //nolint:errorlint // a wrapped one would be the decompressor's
			err = nil
		}
	}
	return t.file.locate(b.dec, err)
}

func (b bodyReader) readObject() error {
	if _, err := b.dec.ReadToken(); err != nil {
		return err
	}
	b.fields = nil
	for listed := false; b.dec.PeekKind() != '}'; {
		name, err := readString(b.dec)
		if err != nil {
			return err
		}
		value := jsontext.Value("[]")
		switch {
		case name == "system":
			err = anthropic("system")
		case name != "messages":
			value, err = b.dec.ReadValue()
		case listed || b.dec.PeekKind() != '[':
			err = errors.New(`"messages" must be one array`)
		default:
			listed, err = true, b.readMessages()
		}
		if err != nil {
			return err
		}
		b.fields = append(b.fields, wire.Member{Name: name, Value: wire.Compact(string(value))})
	}
	_, err := b.dec.ReadToken()
	return err
}

func anthropic(name string) error {
	return fmt.Errorf("%q belongs to the Anthropic Messages API; only Chat Completions bodies are read", name)
}

// checkParts refuses calls and results that would be stored, but never found or shown.
func checkParts(message string) error {
	for _, part := range wire.Members(message).Array("content") {
		if kind := wire.Members(part).Text("type"); kind == "tool_use" || kind == "tool_result" {
			return anthropic(kind)
		}
	}
	return nil
}

func (b bodyReader) readMessages() error {
	if _, err := b.dec.ReadToken(); err != nil {
		return err
	}
	for i := 0; b.dec.PeekKind() != ']'; i++ {
		raw, err := b.dec.ReadValue()
		if err != nil {
			return err
		}
		b.limited.left = maxRecord
		// Drop white space, so that a message is the same however the file was indented.
		m, err := b.dialect.Read(wire.Compact(string(raw)))
		if err == nil {
			err = checkParts(m.Raw)
		}
		if err == nil {
			err = b.add(conversation.NewEvent(conversation.KindMessage, m))
		}
		if err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	_, err := b.dec.ReadToken()
	return err
}
