package importer

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// A transcript gathers what one reading of a file finds. It passes events on
// and keeps none.
type transcript struct {
	file    *file
	dialect wire.Dialect
	emit    func(*conversation.Event) error

	// session has what the file says of itself, with its cwd for a workspace.
	// A file that names no session leaves the id empty.
	session store.Session
	// fields and system, the raw leading system messages, make up request.
	fields   wire.Object
	system   []string
	request  *wire.Request
	warnings []string

	events, results int
	// unknown counts the messages and parts that a reader passed over for want of knowing their kind.
	unknown       int
	sawOutput     bool // in any result
	firstHash     conversation.Hash
	clock         time.Time // of the latest record that has a time
	systemBytes   int
	titler        document.Titler
	fallbackTitle string // for a session in which no person speaks
}

// noteTime notes a record's time, if it has one.
func (t *transcript) noteTime(stamp string) {
	if at, err := time.Parse(time.RFC3339, stamp); err == nil {
		t.clock = at
	}
}

// noteMillis does the same for milliseconds since 1970. It refuses a time that JSON cannot
// encode, since that would break `sessions --json`.
func (t *transcript) noteMillis(raw string) error {
	millis, _ := strconv.ParseInt(raw, 10, 64) // 0 if it has none
	if millis >= time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli() {
		return errors.New("the time must be in milliseconds since 1970")
	}
	if millis > 0 {
		t.clock = time.UnixMilli(millis)
	}
	return nil
}

// add takes the next event of a file that has no seqs.
func (t *transcript) add(e *conversation.Event) error {
	e.Seq = conversation.Seq(t.events + 1)
	return t.addNumbered(e)
}

// rewind withdraws all but the first so many events, as the user did. They can still be searched.
func (t *transcript) rewind(kept int) error {
	if kept >= t.events {
		return nil
	}
	span := conversation.Span{First: conversation.Seq(kept + 1), Last: conversation.Seq(t.events)}
	return t.add(conversation.NewEdit(conversation.KindRetraction, span, conversation.Plain(conversation.Content{Role: conversation.System})))
}

func (t *transcript) addNumbered(e *conversation.Event) error {
	e.Time = t.clock
	if t.events++; t.events == 1 {
		t.firstHash = e.Hash
		if t.session.Created.IsZero() {
			t.session.Created = e.Time
		}
	}
	if t.titler.Add(e); t.fallbackTitle == "" && e.Role == conversation.User {
		t.fallbackTitle = document.Line(e.Text, document.TitleTokens)
	}
	if e.Role == conversation.Tool {
		t.results++
		t.sawOutput = t.sawOutput || e.Text != "" || e.Images > 0
	}
	return t.emit(e)
}

// parse reads elements of the dialect's list of messages.
func (t *transcript) parse(elements ...string) (*wire.Request, error) {
	list := t.file.format.list()
	return t.dialect.Parse(wire.Object{{Name: list}}.Splice(list, elements).String(), nil)
}

// addRaw takes one element of the dialect's list of messages, which may hold
// several events. If injected is set, no person wrote it, whatever it says.
func (t *transcript) addRaw(kind conversation.Kind, raw string, injected bool) error {
	r, err := t.parse(raw)
	if err != nil {
		return err
	}
	return t.addParsed(kind, r, injected)
}

func (t *transcript) addParsed(kind conversation.Kind, r *wire.Request, injected bool) error {
	for i, m := range slices.Concat(r.System, r.Messages) {
		if t.events == 0 && i < len(r.System) {
			if t.systemBytes += len(m.Raw); t.systemBytes > maxRecord {
				return errRecordSize
			}
			t.system = append(t.system, m.Raw)
			continue
		}
		e := conversation.NewEvent(kind, m)
		if injected && e.Origin == conversation.FromHuman {
			e.Origin = conversation.FromClient
		}
		if err := t.add(e); err != nil {
			return err
		}
	}
	return nil
}

// setText sets a field of the envelope, unless text is empty.
func (t *transcript) setText(name, text string) {
	if text != "" && text != t.fields.Text(name) {
		t.fields = t.fields.With(name, wire.Marshal(text))
	}
}

// skip passes over a message or part. Unless its kind is one of those known to say nothing, the user is told.
func (t *transcript) skip(kind string, silent ...string) {
	if !slices.Contains(silent, kind) {
		t.unknown++
	}
}

func (t *transcript) warnf(format string, args ...any) {
	t.warnings = append(t.warnings, t.file.path+": "+fmt.Sprintf(format, args...))
}

func (t *transcript) finish() (err error) {
	t.session.Title = cmp.Or(t.session.Title, t.titler.Title(), t.fallbackTitle)
	t.session.Source = cmp.Or(t.session.Source, store.SourceImport)
	if t.unknown > 0 {
		t.warnf("skipped messages or parts of a kind that Handoff does not know: %d", t.unknown)
	}
	if t.results > 1 && !t.sawOutput {
		t.warnf("none of its %d tool results has text that Handoff can read", t.results)
	}
	list := t.file.format.list()
	t.request, err = t.dialect.Parse(t.fields.With(list, "[]").Splice(list, t.system).String(), nil)
	if err != nil {
		return err
	}
	t.session.Agent = t.file.format.agent
	for _, m := range t.request.System {
		t.session.Agent = cmp.Or(t.session.Agent, clients.Identify(m.Text))
	}
	return nil
}

// envelope keeps max_tokens in any dialect: a Messages body of plain text passes for
// Chat Completions, and without it would not be exported as it came.
func (t *transcript) envelope() string {
	body := t.dialect.Envelope(t.request)
	if limit := t.fields.Get("max_tokens"); limit != "" {
		return wire.Members(body).With("max_tokens", limit).String()
	}
	return body
}

// identify notes the names that the client gave the session, and its parent if it has one.
func (t *transcript) identify(name, parent string, relation store.Relation) {
	s := &t.session
	s.ID, s.ClientID, s.Parent, s.Relation = t.sessionID(name), name, t.sessionID(parent), relation
}

// sessionID returns the stored id of a session that its client knows by name.
func (t *transcript) sessionID(name string) string {
	if name == "" {
		return ""
	}
	return deriveID(t.file.format.agent, name)
}

// deriveID returns an id that looks like store.NewID's, but is the same each time.
func deriveID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:12])
}
