package importer

import (
	"cmp"
	"errors"
	"io"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A bodyReader reads a request body of any dialect, or its messages alone.
type bodyReader struct {
	*transcript
	// run is the items of a Responses reply so far. Together they are one event, as in the gateway.
	run      []string
	runBytes int
}

func readBody(t *transcript, text io.Reader) error {
	b := bodyReader{transcript: t}
	fields, err := t.eachMessage(text, t.file.format.list(), b.message)
	if err != nil {
		return err
	}
	if fields != nil {
		t.fields = fields
	}
	return b.endRun()
}

func (b *bodyReader) message(raw string) error {
	r, err := b.parse(raw)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // without its place in a list of one
	}
	if len(r.Messages) == 1 && r.Messages[0].Raw == wire.Array(raw) {
		if b.run, b.runBytes = append(b.run, raw), b.runBytes+len(raw); b.runBytes > maxRecord {
			return errRecordSize
		}
		return nil
	}
	if err := b.endRun(); err != nil {
		return err
	}
	return b.addParsed(conversation.KindMessage, r, false)
}

func (b *bodyReader) endRun() error {
	if b.run == nil {
		return nil
	}
	r, err := b.parse(b.run...)
	if err != nil {
		return err
	}
	b.run, b.runBytes = nil, 0
	return b.addParsed(conversation.KindMessage, r, false)
}

// readPrompt reads a Responses body whose input is a string.
func readPrompt(t *transcript, text io.Reader) error {
	s := newStream(text)
	body, err := s.ReadValue()
	if t.fields = wire.Members(wire.Compact(string(body))); err == nil {
		err = s.end()
	}
	if err != nil {
		return t.file.locate(s.Decoder, err)
	}
	return t.addRaw(conversation.KindMessage, entry("user", t.fields.Get("input")), false)
}
