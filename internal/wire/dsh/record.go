package dsh

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A Header describes a session. It is the first line of a log.
type Header struct {
	// Version is the log's format. Migrating a log can renumber its seqs.
	Version   int    `json:"version"`
	ID        string `json:"id"`
	CreatedAt int64  `json:"createdAt"` // in Unix milliseconds
	Cwd       string `json:"cwd"`
	// ParentSession started this one if Origin is "subagent", and otherwise was
	// forked to make it. A fork's log repeats what it inherited.
	ParentSession string `json:"parentSession"`
	Origin        string `json:"origin"`
}

// A Record is one entry of a log. SurfaceOp says what it shadows. Its
// sourceEventSeqs are not read, since they also list what it was made from.
type Record struct {
	Type      string           `json:"type"`
	Seq       conversation.Seq `json:"seq"`
	Time      int64            `json:"time"` // in Unix milliseconds
	Data      jsontext.Value   `json:"data"`
	SurfaceOp jsontext.Value   `json:"surfaceOp"`
}

// A Decoder turns the records of one session, taken in order, into events. The
// zero Decoder starts at the beginning of a log.
type Decoder struct {
	// replaced holds the original seqs that each replacement stands for.
	replaced map[conversation.Seq]conversation.Span
}

// Resume returns a Decoder for the records that follow events.
func Resume(events []*conversation.Event) *Decoder {
	d := new(Decoder)
	for _, e := range events {
		if e.IsEdit() {
			d.remember(e.Seq, e.Replaces)
		}
	}
	return d
}

// Event returns a record's event, under the record's seq, which may be 0. It
// returns nil for all but user messages, replies and tool results, and for an
// empty reply, which DSH sends to no model. Errors quote no conversation text.
func (d *Decoder) Event(r Record) (*conversation.Event, error) {
	span, replaces, err := d.span(r)
	if err != nil {
		return nil, fmt.Errorf("seq %d: surfaceOp: %w", r.Seq, err)
	}
	if replaces {
		d.remember(r.Seq, span)
	}
	raw := string(r.Data)
	switch r.Type {
	case "user/message":
	case "assistant/message", "tool/result":
		data, _ := wire.SplitObject(raw)
		raw = strings.Clone(data.Get("message")) // the rest, such as a reply's stream, can be far larger
	default:
		return nil, nil
	}
	fields, _ := wire.SplitObject(raw)
	m, err := message(raw, fields)
	if err != nil {
		return nil, fmt.Errorf("seq %d: %w", r.Seq, err)
	}
	e := conversation.NewEvent(conversation.KindMessage, m)
	switch {
	case replaces && m.Role == conversation.User && (isCheckpoint(fields) || span.First != span.Last):
		e = conversation.NewEdit(conversation.KindHandoff, span, m)
	case replaces:
		e = conversation.NewEdit(conversation.KindExcerpt, span, m)
	case m.Role == conversation.Assistant && len(fields.Array("content")) == 0:
		return nil, nil
	case m.Role == conversation.User && !byHuman(fields):
		e.Origin = conversation.FromClient
	}
	e.Seq, e.Time = r.Seq, time.UnixMilli(r.Time)
	return e, nil
}

// span returns the original seqs that a record replaces. DSH names the first
// and last node on its surface, and either may itself be a replacement.
func (d *Decoder) span(r Record) (span conversation.Span, replaces bool, err error) {
	if r.SurfaceOp.Kind() != '{' {
		return span, false, nil
	}
	var op struct {
		Start    *conversation.Seq `json:"start"`
		End      *conversation.Seq `json:"end"`
		StartSeq *conversation.Seq `json:"startSeq"`
		EndSeq   *conversation.Seq `json:"endSeq"`
	}
	if err := wire.Unmarshal(string(r.SurfaceOp), &op); err != nil {
		return span, false, err
	}
	start, end := cmp.Or(op.StartSeq, op.Start), cmp.Or(op.EndSeq, op.End)
	if start == nil || end == nil {
		return span, false, errors.New("it names no range")
	}
	span = conversation.Span{First: d.standsFor(*start).First, Last: d.standsFor(*end).Last}
	if span.First < 0 || span.First > span.Last || span.Last >= r.Seq {
		return span, false, fmt.Errorf("%d to %d is not a range of earlier events", *start, *end)
	}
	return span, true, nil
}

func (d *Decoder) standsFor(node conversation.Seq) conversation.Span {
	if span, ok := d.replaced[node]; ok {
		return span
	}
	return conversation.Span{First: node, Last: node}
}

func (d *Decoder) remember(seq conversation.Seq, span conversation.Span) {
	if d.replaced == nil {
		d.replaced = map[conversation.Seq]conversation.Span{}
	}
	d.replaced[seq] = span
}
