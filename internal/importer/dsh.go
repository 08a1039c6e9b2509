package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dsh"
)

// newestDSHFormat is the latest whose shapes package dsh is known to read.
const newestDSHFormat = 4

// An id must be one plain word: it is printed in lists, and typed as an argument.
func usableID(id string) bool {
	return id != "" && utf8.RuneCountInString(id) <= 200 && !strings.ContainsFunc(id, func(r rune) bool { return unicode.In(r, unicode.C, unicode.Z) })
}

// A dshReader reads a DSH log. Its envelope is a Chat Completions body.
type dshReader struct {
	*transcript
	decoder dsh.Decoder
	next    conversation.Seq
}

func readDSH(t *transcript, text io.Reader) error {
	d := &dshReader{transcript: t}
	return t.eachRecord(text, func(record wire.Object) error {
		if t.session.ID == "" {
			return d.header(record)
		}
		return d.record(record)
	})
}

func (d *dshReader) header(record wire.Object) error {
	var h dsh.Header
	if err := wire.Unmarshal(record.String(), &h); err != nil {
		return err
	}
	if record.Text("type") != "session" || !usableID(h.ID) {
		return errors.New("a DSH log must open with a session header that has an id")
	}
	if h.Version > newestDSHFormat {
		d.warnf("the log has format %d, and Handoff knows formats up to %d: messages of a newer kind are skipped", h.Version, newestDSHFormat)
	}
	if err := d.noteMillis(record.Get("createdAt")); err != nil {
		return err
	}
	d.session = store.Session{ID: h.ID, Source: store.SourceDSH, Workspace: h.Cwd, Created: d.clock, Parent: h.ParentSession, Relation: store.Fork}
	if h.Origin == "subagent" {
		d.session.Relation = store.Subagent
	}
	return nil
}

func (d *dshReader) record(record wire.Object) error {
	kind, data := record.Text("type"), record.Object("data")
	// Seqs run without gaps, so a log that leaves them out still implies them.
	seq := d.next
	if written := cmp.Or(record.Get("seq"), record.Get("seq0")); written != "" {
		n, err := strconv.ParseInt(written, 10, 54) // JavaScript's safe integers
		if seq = conversation.Seq(n); err != nil || seq < d.next {
			return fmt.Errorf("the seq must be a whole number, %d or more", d.next)
		}
	}
	d.next = seq + 1
	if err := d.noteMillis(record.Get("time")); err != nil {
		return err
	}
	switch kind {
	case "text-chunks", "reasoning-chunks", "tool-call-chunks":
		d.next = seq + conversation.Seq(len(data.Array("texts"))+len(data.Array("args")))
	case "request/header":
		d.requestHeader(data.Object("header"))
	case "system/message":
		m, err := dsh.Read(cmp.Or(data.Get("message"), record.Get("data")))
		if err != nil {
			return err
		}
		d.setSystem(m.Text)
	}
	e, err := d.decoder.Event(dsh.Record{Type: kind, Seq: seq, Data: jsontext.Value(record.Get("data")), SurfaceOp: jsontext.Value(record.Get("surfaceOp"))})
	if e == nil {
		return err
	}
	return d.addNumbered(e)
}

func (d *dshReader) requestHeader(header wire.Object) {
	d.setText("model", header.Object("config").Text("model"))
	d.setSystem(header.Text("system"))
	d.fields = d.fields.Without("tools")
	if tools := header.Array("tools"); len(tools) > 0 {
		for i, schema := range tools {
			tools[i] = `{"type":"function","function":` + schema + "}"
		}
		d.fields = d.fields.With("tools", wire.Array(tools...))
	}
}

func (d *dshReader) setSystem(text string) {
	if text != "" {
		d.system = []string{d.dialect.Write(conversation.Content{Role: conversation.System, Text: text}).Raw}
	}
}
