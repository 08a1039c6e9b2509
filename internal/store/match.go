package store

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"

	"github.com/handoff/handoff/internal/conversation"
)

// A Match asks for the sessions that share part of a client's history.
type Match struct {
	// Prefix hashes are of the history, in its order.
	Prefixes  []conversation.PrefixHash
	Workspace string
	Owner     string
	// ClientID puts sessions with that id first.
	ClientID string
	// AnyOwner admits other owners' sessions, if they have the ClientID.
	AnyOwner bool
}

// admitted takes a Match's Workspace, Owner, ClientID and AnyOwner as ?2 to ?5.
const admitted = "s.workspace = ?2 AND (s.owner = ?3 OR ?5 AND ?4 != '' AND s.client_id = ?4)"

// Matching returns a few sessions that hold one of the prefix hashes, those that
// hold the latest first.
func (s *Store) Matching(ctx context.Context, m Match) ([]Session, error) {
	return s.db.reader(ctx).sessions(`JOIN (
			SELECT e.session, max(a.key) AS depth FROM json_each(?1) a CROSS JOIN events e ON e.anchor = a.value GROUP BY e.session
		) m ON m.session = s.key
		WHERE `+admitted+`
		ORDER BY m.depth DESC, s.client_id != ?4, s.updated DESC, s.key DESC LIMIT 6`,
		jsonList(m.Prefixes), m.Workspace, m.Owner, m.ClientID, m.AnyOwner)
}

// Replying returns a few sessions that hold a reply with one of the hashes,
// those that gave one most recently first. It ignores m.Prefixes.
func (s *Store) Replying(ctx context.Context, replies []conversation.Hash, m Match) ([]Session, error) {
	hashes := make([]string, len(replies))
	for i, hash := range replies {
		hashes[i] = hex.EncodeToString(hash[:])
	}
	return s.db.reader(ctx).sessions(`JOIN (
			SELECT e.session, min(a.key) AS age, max(e.id) AS newest
			FROM json_each(?1) a CROSS JOIN events e ON e.hash = unhex(a.value) AND e.origin = 'model' GROUP BY e.session
		) m ON m.session = s.key
		WHERE `+admitted+` AND (s.client_id = ?4 OR '' IN (s.client_id, ?4)) AND s.source = ?6
		ORDER BY m.age, m.newest DESC LIMIT 6`, jsonList(hashes), m.Workspace, m.Owner, m.ClientID, m.AnyOwner, SourceGateway)
}

// Owner returns the owner that a credential's hash stands for, and whether
// the store has met that credential before.
func (s *Store) Owner(ctx context.Context, credential string) (owner string, known bool, err error) {
	err = s.db.reader(ctx).one(`SELECT owner FROM aliases WHERE credential = ?1
		UNION ALL SELECT owner FROM sessions WHERE owner = ?1 LIMIT 1`, args(credential), &owner)
	if errors.Is(err, sql.ErrNoRows) {
		return credential, false, nil
	}
	return owner, err == nil, err
}

// Alias makes a new credential's hash stand for an owner.
func (s *Store) Alias(ctx context.Context, credential, owner string) error {
	return s.db.write(ctx, func(tx conn) error {
		return tx.exec("INSERT OR IGNORE INTO aliases (credential, owner) VALUES (?, ?)", credential, owner)
	})
}

// Predecessor returns the conversation that a client has most likely just
// compacted: its latest under that id that got past a first exchange.
func (s *Store) Predecessor(ctx context.Context, owner, workspace, clientID string) (session Session, found bool, err error) {
	return s.db.reader(ctx).firstSession(`WHERE s.owner = ? AND s.workspace = ? AND s.client_id = ? AND s.relation != ? AND s.head > 3
		ORDER BY s.updated DESC, s.key DESC LIMIT 1`, owner, workspace, clientID, Side)
}

func (c conn) firstSession(clauses string, values ...any) (session Session, found bool, err error) {
	sessions, err := c.sessions(clauses, values...)
	if len(sessions) == 0 {
		return Session{}, false, err
	}
	return sessions[0], true, err
}
