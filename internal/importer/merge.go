package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

const (
	// batchBytes bounds a transaction, so that a gateway on the same folder
	// waits only briefly. An event counts for eventBytes besides its text.
	batchBytes, eventBytes = 2 << 20, 256
	// pageEvents is how many stored events are read at once.
	pageEvents = 128
)

// A merge compares a file's events with a stored session, and appends those that are new. At a
// difference it goes on in a fork, whose id is derived from the differing event, so that a later
// import finds the same fork.
type merge struct {
	store     *store.Store
	described store.Session
	envelope  store.Envelope
	progress  func(done int)
	// redactions make the file what the store has made of it.
	redactions *store.Redactions

	id     string // of the session being followed
	parent string // of a fork: the session that was followed before
	shared int    // events that the store already had
	added  int
	head   conversation.Seq      // of the last event that is in the store
	page   []*conversation.Event // stored events after head

	appending, created bool
	create             *store.Session
	batch              []*conversation.Event
	bytes              int
}

func (m *merge) take(ctx context.Context, e *conversation.Event) error {
	e, err := m.redactions.Masked(e)
	if err != nil {
		return err
	}
	for !m.appending {
		have, err := m.next(ctx)
		switch {
		case errors.Is(err, store.ErrNotFound):
			m.appending, m.created, m.create = true, true, m.newSession()
		case err != nil:
			return err
		case have == nil:
			m.appending = true
		case have.Seq == e.Seq && have.Kind == e.Kind && have.Hash == e.Hash:
			m.shared, m.head, m.page = m.shared+1, e.Seq, m.page[1:]
			return nil
		default:
			m.parent, m.page = m.id, nil
			m.id = deriveID(m.id, fmt.Sprint(e.Seq), string(e.Hash[:]))
		}
	}
	m.batch = append(m.batch, e)
	if m.bytes += len(e.Raw) + eventBytes; m.bytes < batchBytes {
		return nil
	}
	return m.flush(ctx)
}

// next returns the first stored event that the file has yet to match, or nil.
func (m *merge) next(ctx context.Context) (e *conversation.Event, err error) {
	if len(m.page) == 0 {
		from := m.head + 1
		if m.shared == 0 {
			from = 0 // DSH's seqs start at 0
		}
		m.page, err = m.store.From(ctx, m.id, from, pageEvents)
	}
	if len(m.page) == 0 {
		return nil, err
	}
	return m.page[0], nil
}

func (m *merge) newSession() *store.Session {
	s := m.described
	s.Parent, s.Relation = "", ""
	if m.id != s.ID { // DSH continues only the session that has its id, never a fork
		s.ID, s.Source = m.id, store.SourceImport
	}
	if m.shared > 0 {
		s.Parent, s.Relation, s.Inherits, s.ParentSeq, s.Head = m.parent, store.Fork, true, m.head, m.head
	}
	return &s
}

func (m *merge) flush(ctx context.Context) error {
	err := m.store.Append(ctx, m.id, store.Change{Create: m.create, Head: m.head, Events: m.batch, Envelope: &m.envelope})
	if errors.Is(err, store.ErrStale) {
		return fmt.Errorf("%w, because another process is writing to it; import the file again", err)
	} else if err != nil || len(m.batch) == 0 {
		return err
	}
	m.added, m.head = m.added+len(m.batch), m.batch[len(m.batch)-1].Seq
	m.create, m.batch, m.bytes = nil, nil, 0
	m.progress(m.shared + m.added)
	return nil
}

// finish stores what is left, and returns the session that holds the file.
func (m *merge) finish(ctx context.Context) (store.Session, error) {
	if len(m.batch) > 0 {
		if err := m.flush(ctx); err != nil {
			return store.Session{}, err
		}
	}
	s, err := m.store.Session(ctx, m.id)
	if err != nil || m.added > 0 || s.Head != m.head { // an older copy of the file has an older envelope
		return s, err
	}
	have, err := m.store.Envelope(ctx, m.id)
	if err == nil && (have == nil || *have != m.envelope) {
		err = m.flush(ctx)
	}
	return s, err
}
