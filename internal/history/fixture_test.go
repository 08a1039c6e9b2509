package history_test

import (
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dialects"
)

type (
	event = conversation.Event
	seq   = conversation.Seq
)

// A fixture is a store in a temporary folder. Event N happens N minutes after epoch.
type fixture struct {
	testing.TB
	*history.Tools
	store *store.Store
	dir   string
}

var epoch = time.Date(2026, 5, 1, 9, 0, 0, 0, time.UTC)

func newFixture(t testing.TB) *fixture {
	dir := t.TempDir()
	st, err := store.Open(t.Context(), dir, dialects.Read)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { st.Close() })
	return &fixture{t, history.New(st), st, dir}
}

func (f *fixture) create(s store.Session, events ...*event) {
	f.Helper()
	if s.Head = s.ParentSeq; s.Created.IsZero() {
		s.Created = epoch
	}
	if err := f.store.Append(f.Context(), s.ID, store.Change{Create: &s, Head: s.Head}); err != nil {
		f.Fatal(err)
	}
	f.add(s.ID, events...)
}

func (f *fixture) start(id string, events ...*event) { f.create(store.Session{ID: id}, events...) }

func (f *fixture) fork(id, parent string, at seq, events ...*event) {
	f.create(store.Session{ID: id, Parent: parent, Relation: store.Fork, Inherits: true, ParentSeq: at}, events...)
}

func (f *fixture) add(id string, events ...*event) {
	f.Helper()
	s, err := f.store.Session(f.Context(), id)
	if err != nil {
		f.Fatal(err)
	}
	for i, e := range events {
		e.Seq = s.Head + 1 + seq(i)
		e.Time = epoch.Add(time.Duration(e.Seq) * time.Minute)
	}
	if err := f.store.Append(f.Context(), id, store.Change{Head: s.Head, Events: events}); err != nil {
		f.Fatal(err)
	}
}

// run calls a tool from a session, and expects it to succeed.
func (f *fixture) run(session, tool, arguments string) string {
	f.Helper()
	text, failed := f.Run(f.Context(), history.Caller{Session: session}, tool, arguments)
	if failed {
		f.Fatalf("%s %s: %s", tool, arguments, text)
	}
	return text
}

// search looks in session s.
func (f *fixture) search(query string) []history.Hit {
	f.Helper()
	hits, err := f.Search(f.Context(), history.Search{Query: query, Scope: store.Scope{Sessions: []string{"s"}}})
	if err != nil {
		f.Fatal(err)
	}
	return hits
}

func seqsOf(hits []history.Hit) (seqs []seq) {
	for _, hit := range hits {
		seqs = append(seqs, hit.Seq)
	}
	return seqs
}

var hitLine = regexp.MustCompile(`(?m)^seq (\d+) \([^)]*\)(?: in session ([\w-]+))?`)

// hitsIn lists a result's hits as "SEQ" or "SESSION:SEQ".
func hitsIn(result string) (hits []string) {
	for _, m := range hitLine.FindAllStringSubmatch(result, -1) {
		if m[2] != "" {
			m[1] = m[2] + ":" + m[1]
		}
		hits = append(hits, m[1])
	}
	return hits
}

func message(c conversation.Content) *event {
	return conversation.NewEvent(conversation.KindMessage, conversation.Plain(c))
}

func user(text string) *event {
	return message(conversation.Content{Role: conversation.User, Text: text})
}

func reply(text string, calls ...conversation.Call) *event {
	return message(conversation.Content{Role: conversation.Assistant, Text: text, Calls: calls})
}

func call(id, name, arguments string) conversation.Call {
	return conversation.Call{ID: id, Name: name, Arguments: arguments}
}

func result(id, text string) *event {
	return message(conversation.Content{Role: conversation.Tool, CallID: id, Text: text})
}

func as(kind conversation.Kind, e *event) *event {
	e.Kind = kind
	return e
}

func edit(kind conversation.Kind, first, last seq, text string) *event {
	return conversation.NewEdit(kind, conversation.Span{First: first, Last: last}, user(text).Message)
}

func users(texts ...string) (events []*event) {
	for _, text := range texts {
		events = append(events, user(text))
	}
	return events
}

func numberedLines(n int) string {
	var text []byte
	for i := range n {
		text = append(strconv.AppendInt(append(text, "línea "...), int64(i), 10), " of the build log 构建\n"...)
	}
	return string(text)
}
