package importer

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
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

	events        int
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

// add takes the next message of a file that has no seqs.
func (t *transcript) add(e *conversation.Event) error {
	if t.events == 0 && e.Role == conversation.System {
		if t.systemBytes += len(e.Raw); t.systemBytes > maxRecord {
			return errRecordSize
		}
		t.system = append(t.system, e.Raw)
		return nil
	}
	e.Seq = conversation.Seq(t.events + 1)
	return t.addNumbered(e)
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
	return t.emit(e)
}

// addRaw takes one element of the dialect's list of messages, which may hold
// several events. If injected is set, no person wrote it, whatever it says.
func (t *transcript) addRaw(kind conversation.Kind, raw string, injected bool) error {
	list := t.file.format.list
	r, err := t.dialect.Parse(wire.Object{{Name: list}}.Splice(list, []string{raw}).String(), nil)
	if err != nil {
		return err
	}
	for _, m := range slices.Concat(r.System, r.Messages) {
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

func (t *transcript) warnf(format string, args ...any) {
	t.warnings = append(t.warnings, t.file.path+": "+fmt.Sprintf(format, args...))
}

func (t *transcript) finish() (err error) {
	t.session.Title = cmp.Or(t.session.Title, t.titler.Title(), t.fallbackTitle)
	t.session.Source = cmp.Or(t.session.Source, store.SourceImport)
	list := t.file.format.list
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

// sessionID returns the stored id of a session that its client knows by name.
func (t *transcript) sessionID(name string) string {
	if name == "" {
		return ""
	}
	return deriveID(t.file.format.name, name)
}

// deriveID returns an id that looks like store.NewID's, but is the same each time.
func deriveID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:12])
}
