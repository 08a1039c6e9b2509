package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/search/index"
	"github.com/handoff/handoff/internal/search/lookup"
)

// segmentBytes is how much of the log a full segment covers. It bounds the
// memory and time of one step of indexing.
const segmentBytes = 4 << 20

// An extent is the range of event ids that a segment covers.
type extent struct {
	first, last, bytes int64
	seal               string
}

// CatchUp brings the search index up to date. Every search does so too: call
// it in the background, or after an import, so that no search has to wait.
func (s *Store) CatchUp(ctx context.Context) error {
	err := s.withIndex(ctx, func(db *database) error {
		if err := s.dropStale(ctx, db); err != nil { // in case a process died before it scrubbed
			return err
		}
		return s.catchUp(ctx, db)
	})
	if err != nil {
		return fmt.Errorf("update the search index: %w", err)
	}
	return nil
}

// catchUp indexes the events that were in the log when it was called.
func (s *Store) catchUp(ctx context.Context, db *database) error {
	log := s.db.reader(ctx)
	var newest int64
	if err := log.one("SELECT coalesce(max(id), 0) FROM events", nil, &newest); err != nil {
		return err
	}
	for segment := new(index.Builder); ; segment.Reset() {
		have, err := s.extents(ctx, db)
		if err != nil {
			return err
		}
		next, ok, err := log.nextExtent(have, newest)
		if err != nil || !ok {
			return err
		}
		// Building takes long, so it holds no lock, and another process may be first.
		if err := s.build(log, &next, segment); err != nil {
			return err
		}
		err = db.write(ctx, func(tx conn) error {
			now, err := tx.extents()
			if err != nil || !slices.Equal(now, have) {
				return err
			}
			if gone, err := log.deleted(slices.Collect(maps.Keys(segment.Sessions()))); err != nil || len(gone) > 0 {
				return err
			}
			if seal, err := log.seal(next); err != nil || seal != next.seal {
				return err
			}
			return tx.putSegment(next, segment)
		})
		if err != nil {
			return err
		}
	}
}

// extents returns what is indexed, after dropping the segments that came from
// another log, as when handoff.db is restored from a backup.
func (s *Store) extents(ctx context.Context, db *database) ([]extent, error) {
	have, err := db.reader(ctx).extents()
	for ; err == nil && len(have) > 0; have = have[:len(have)-1] {
		newest := have[len(have)-1]
		if seal, err := s.db.reader(ctx).seal(newest); err != nil || seal == newest.seal {
			return have, err
		}
		err = db.write(ctx, func(tx conn) error { return tx.exec("DELETE FROM segments WHERE first = ?", newest.first) })
	}
	return nil, err
}

func (c conn) extents() (all []extent, err error) {
	err = c.each("SELECT first, last, bytes, seal FROM segments ORDER BY first", nil, func(rows *sql.Rows) error {
		var e extent
		err := rows.Scan(&e.first, &e.last, &e.bytes, &e.seal)
		all = append(all, e)
		return err
	})
	return all, err
}

// seal returns a fingerprint of an extent's events. It differs if the log has been replaced, or
// one of them rewritten.
func (c conn) seal(x extent) (seal string, err error) {
	err = c.one(`SELECT concat_ws(' ',
		(SELECT concat_ws(' ', id, session, time, hex(hash)) FROM events WHERE id <= ?2 ORDER BY id DESC LIMIT 1),
		(SELECT nullif(count(*), 0) FROM rewrites WHERE event BETWEEN ?1 AND ?2))`, args(x.first, x.last), &seal)
	return seal, err
}

// nextExtent returns the first range of ids, up to newest, that is not indexed. A range at the end
// also covers the small segments just before it, which are rebuilt as one, so that segments stay
// few.
func (c conn) nextExtent(have []extent, newest int64) (next extent, ok bool, err error) {
	next = extent{first: 1, last: newest}
	for _, e := range have {
		if e.first > next.first {
			next.last = e.first - 1
			return next, true, nil
		}
		next.first = e.last + 1
	}
	if next.first > newest {
		return next, false, nil
	}
	var bytes int64
	err = c.one("SELECT coalesce(sum(size), 0) FROM (SELECT length(raw) AS size FROM events WHERE id >= ? LIMIT 4096)", args(next.first), &bytes)
	for _, e := range slices.Backward(have) {
		if e.bytes > 2*bytes || e.bytes+bytes > segmentBytes {
			break
		}
		next.first, bytes = e.first, bytes+e.bytes
	}
	return next, true, err
}

// build indexes an extent, or as much of it as fills a segment, and updates x to match.
func (s *Store) build(log conn, x *extent, segment *index.Builder) error {
	var entries []entry
	err := s.db.view(log.ctx, func(tx conn) (err error) { // the seal must be that of the text
		entries, err = tx.entries(x)
		return err
	})
	if err != nil {
		return err
	}
	// Reading messages is a third of the work, so it runs beside the rest.
	var adding sync.WaitGroup
	defer adding.Wait()
	read := make(chan entry, len(entries))
	defer close(read)
	adding.Go(func() {
		for e := range read {
			segment.Add(e.doc, e.text)
		}
	})
	calls := callNames{s, log, knownCalls{}}
	for _, entry := range entries {
		e := conversation.Event{Seq: entry.doc.Seq, Kind: entry.kind}
		if e.Message, err = s.message(entry.dialect, entry.raw); err != nil {
			continue // one damaged event must not stop all searches; reading it says what is wrong
		}
		tool, err := calls.follow(entry.doc.Session, &e)
		if err != nil {
			return err
		}
		if entry.doc.Type = index.TypeOf(&e); entry.doc.Type != 0 && !lookup.Is(tool) {
			entry.text = lookup.ViewOf(e.Content).Text
			read <- entry
		}
	}
	return nil
}

// An entry is an event on its way from the log to the index.
type entry struct {
	doc                index.Doc
	kind               conversation.Kind
	dialect, raw, text string
}

// entries fetches a segment's worth of events at once: for as long as a query
// is open, SQLite cannot reuse its write-ahead log.
func (c conn) entries(x *extent) (all []entry, err error) {
	full := errors.New("the segment is full")
	err = c.each("SELECT id, session, seq, kind, time, dialect, raw FROM events WHERE id BETWEEN ? AND ? AND session NOT IN discarded ORDER BY id", args(x.first, x.last), func(rows *sql.Rows) error {
		var id int64
		var e entry
		if err := rows.Scan(&id, &e.doc.Session, &e.doc.Seq, &e.kind, &e.doc.Millis, &e.dialect, &e.raw); err != nil {
			return err
		}
		if x.bytes >= segmentBytes {
			x.last = id - 1
			return full
		}
		all, x.bytes = append(all, e), x.bytes+int64(len(e.raw))
		return nil
	})
	if err != nil && !errors.Is(err, full) {
		return nil, err
	}
	x.seal, err = c.seal(*x)
	return all, err
}

// callNames finds the tool that gave a result.
type callNames struct {
	store *Store
	log   conn
	known knownCalls
}

// follow takes a session's next event, and names the tool if it is a result.
func (n callNames) follow(session int64, e *conversation.Event) (tool string, err error) {
	for _, call := range e.Calls {
		n.known[callKey{session, call.ID}] = e
	}
	if e.Role != conversation.Tool {
		return "", nil
	}
	caller, err := n.store.callOf(n.log, session, e, n.known)
	if errors.Is(err, errUnreadable) {
		return "", nil
	} else if caller == nil {
		return "", err
	}
	n.known[callKey{session, e.CallID}] = caller // spares this session's forks the same walk
	call, _ := callIn(caller, e)
	return call.Name, nil
}

func (c conn) putSegment(x extent, segment *index.Builder) error {
	if err := c.exec("DELETE FROM segments WHERE first BETWEEN ? AND ?", x.first, x.last); err != nil {
		return err
	}
	blocks := segment.Blocks()
	if err := c.exec("INSERT INTO segments (first, last, bytes, blocks, seal) VALUES (?, ?, ?, ?, ?)", x.first, x.last, x.bytes, len(blocks), x.seal); err != nil {
		return err
	}
	for n, block := range blocks {
		if err := c.exec("INSERT INTO blocks (segment, n, data) VALUES (?, ?, ?)", x.first, n, block); err != nil {
			return err
		}
	}
	for session, held := range segment.Sessions() {
		if err := c.exec("INSERT INTO holdings (session, segment, events, terms) VALUES (?, ?, ?, ?)", session, x.first, held.Events, held.Terms); err != nil {
			return err
		}
	}
	return nil
}

// dropStale drops every segment that holds part of a deleted session, or an event since rewritten.
// The next catch-up indexes again what else they held.
func (s *Store) dropStale(ctx context.Context, db *database) error {
	var stale []int64
	// The write lock waits for a segment that was checked before the log changed, and is being stored.
	err := db.write(ctx, func(tx conn) (err error) {
		stale, err = staleSegments(tx, s.db.reader(ctx))
		return err
	})
	if err != nil {
		return err
	}
	slices.Sort(stale)
	slices.Reverse(stale) // from the end of the file, so that fewer pages have to move
	return db.inBatches(ctx, stale, 1, func(tx conn, first int64) error {
		if err := tx.exec("DELETE FROM segments WHERE first = ?", first); err != nil {
			return err
		}
		return tx.giveBack()
	})
}

func staleSegments(index, log conn) ([]int64, error) {
	held, err := column[int64](index, "SELECT DISTINCT session FROM holdings")
	if err != nil {
		return nil, err
	}
	gone, err := log.deleted(held)
	if err != nil {
		return nil, err
	}
	stale, err := column[int64](index, "SELECT DISTINCT segment FROM holdings WHERE session IN (SELECT value FROM json_each(?))", jsonList(gone))
	if err != nil {
		return nil, err
	}
	all, err := index.extents()
	for _, x := range all {
		if seal, err := log.seal(x); err != nil {
			return nil, err
		} else if seal != x.seal && !slices.Contains(stale, x.first) {
			stale = append(stale, x.first)
		}
	}
	return stale, err
}

// deleted returns those of the session keys that the log no longer has.
func (c conn) deleted(keys []int64) ([]int64, error) {
	return column[int64](c, "SELECT value FROM json_each(?) a WHERE NOT EXISTS (SELECT 1 FROM sessions s WHERE s.key = a.value)", jsonList(keys))
}
