package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/relay"
)

// Source says which host keeps a session. The values are stored.
type Source string

// SourceGateway marks the sessions of `handoff serve`.
const SourceGateway Source = "gateway"

// Relation says how a session came from its parent. The values are stored.
type Relation string

// The relations.
const (
	// Fork is a conversation whose past was edited.
	Fork Relation = "fork"
	// Side is a request that a client made about a conversation, beside it.
	Side Relation = "side"
	// Continuation is what a client went on with after its own compaction.
	Continuation Relation = "continuation"
	// Relay is a fresh agent that took a task over.
	Relay Relation = "relay"
)

// A Session describes one log.
type Session struct {
	ID string `json:"id"`
	// Owner is the hash of a gateway credential, or empty for the person who has
	// the data folder.
	Owner string `json:"owner,omitempty"`
	// Workspace is a canonical directory or a name.
	Workspace string `json:"workspace"`
	Source    Source `json:"source"`
	// Agent names the program that held the conversation, as `handoff run` does: claude, codex, dsh
	// and so on. It is empty if that is unknown.
	Agent string `json:"agent,omitempty"`
	// ClientID is the id that the agent gave the session, if any.
	ClientID string `json:"clientId,omitempty"`
	Title    string `json:"title"`

	Parent   string   `json:"parent,omitempty"`
	Relation Relation `json:"relation,omitempty"`
	// Inherits is set if the log begins with the parent's events up to ParentSeq.
	Inherits  bool             `json:"-"`
	ParentSeq conversation.Seq `json:"parentSeq,omitzero"`

	// Head is the newest seq.
	Head    conversation.Seq `json:"head"`
	Created time.Time        `json:"created"`
	Updated time.Time        `json:"updated"`
	// CompactRequested asks for a handoff at the next request, whose summary is to keep CompactFocus.
	// If none came of that, CompactFailure is the error code until the next handoff.
	CompactFocus, CompactFailure string      `json:"-"`
	CompactRequested             bool        `json:"-"`
	Relay                        relay.State `json:"-"`
}

// Compactable reports whether a host would see a request to compact the session.
func (s Session) Compactable() bool { return s.Source == SourceGateway || s.Source == SourceDSH }

// NewID returns a fresh session id.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

const selectSessions = `SELECT s.id, s.owner, s.workspace, s.source, s.agent, s.client_id, s.title, coalesce(p.id, ''), s.relation,
	s.parent_seq IS NOT NULL, coalesce(s.parent_seq, 0), s.head, s.created, s.updated, s.compact_requested, s.compact_focus, s.compact_failure,
	s.billed, s.relay_base, s.relay_failures, s.relay_due
	FROM sessions s LEFT JOIN sessions p ON p.key = s.parent `

func (c conn) sessions(clauses string, values ...any) ([]Session, error) {
	var found []Session
	err := c.each(selectSessions+clauses, values, func(rows *sql.Rows) error {
		var s Session
		var created, updated int64
		err := rows.Scan(&s.ID, &s.Owner, &s.Workspace, &s.Source, &s.Agent, &s.ClientID, &s.Title, &s.Parent, &s.Relation,
			&s.Inherits, &s.ParentSeq, &s.Head, &created, &updated, &s.CompactRequested, &s.CompactFocus, &s.CompactFailure,
			&s.Relay.Billed, &s.Relay.Base, &s.Relay.Failures, &s.Relay.Due)
		s.Created, s.Updated = time.UnixMilli(created), time.UnixMilli(updated)
		found = append(found, s)
		return err
	})
	return found, err
}

// key returns a session's row, or ErrNotFound.
func (c conn) key(id string) (key int64, head conversation.Seq, err error) {
	err = c.one("SELECT key, head FROM sessions WHERE id = ?", args(id), &key, &head)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w: %q", ErrNotFound, id)
	}
	return key, head, err
}

func (c conn) create(s *Session) error {
	var parent, parentSeq any
	if s.Parent != "" {
		key, _, err := c.key(s.Parent)
		if err != nil {
			return err
		}
		parent = key
	}
	if s.Inherits {
		parentSeq = s.ParentSeq
	}
	return c.exec(`INSERT INTO sessions (id, owner, workspace, source, agent, client_id, title, parent, parent_seq, relation, head, created, updated, billed, relay_base)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, s.ID, s.Owner, s.Workspace, s.Source, s.Agent, s.ClientID, s.Title,
		parent, parentSeq, s.Relation, s.Head, s.Created.UnixMilli(), s.Created.UnixMilli(), s.Relay.Billed, s.Relay.Base)
}

// Session returns the session with exactly that id.
func (s *Store) Session(ctx context.Context, id string) (Session, error) {
	found, err := s.visible(ctx, "s.id = ?2", id)
	if err != nil {
		return Session{}, err
	}
	if len(found) == 0 {
		return Session{}, fmt.Errorf("%w: %q", ErrNotFound, id)
	}
	return found[0], nil
}

// Resolve returns the session that a person means by an id, by the start of
// one or, failing that, by "last".
func (s *Store) Resolve(ctx context.Context, prefix string) (Session, error) {
	found, err := s.visible(ctx, "?2 != '' AND lower(substr(s.id, 1, length(?2))) = lower(?2) ORDER BY s.id != ?2 LIMIT 2", prefix)
	if err == nil && len(found) == 0 && strings.EqualFold(prefix, "last") {
		found, err = s.visible(ctx, "TRUE ORDER BY s.updated DESC, s.key DESC LIMIT 1")
	}
	switch {
	case err != nil:
		return Session{}, err
	case len(found) == 0:
		return Session{}, fmt.Errorf("%w: %q", ErrNotFound, prefix)
	case len(found) > 1 && found[0].ID != prefix:
		return Session{}, fmt.Errorf("%q starts several session ids, such as %s and %s", prefix, found[0].ID, found[1].ID)
	}
	return found[0], nil
}

// Sessions returns every session, the most recently used first.
func (s *Store) Sessions(ctx context.Context) ([]Session, error) {
	return s.visible(ctx, "TRUE ORDER BY s.updated DESC, s.key DESC")
}

// SessionsIn returns the sessions of a workspace, the most recently used first.
func (s *Store) SessionsIn(ctx context.Context, workspace string) ([]Session, error) {
	return s.visible(ctx, "s.workspace = ?2 ORDER BY s.updated DESC, s.key DESC", workspace)
}

// Handoffs returns how many handoffs each session has made, by id.
func (s *Store) Handoffs(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	err := s.db.reader(ctx).each(`SELECT s.id, count(*) FROM events e JOIN sessions s ON s.key = e.session
		WHERE e.first IS NOT NULL AND e.kind = 'handoff' GROUP BY e.session`, nil, func(rows *sql.Rows) error {
		var id string
		var n int
		err := rows.Scan(&id, &n)
		counts[id] = n
		return err
	})
	return counts, err
}
