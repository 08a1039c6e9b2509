-- The search index. All of it is derived from the log.

CREATE TABLE segments (
  -- The segment covers the log's events with ids from first to last.
  first  INTEGER PRIMARY KEY,
  last   INTEGER NOT NULL,
  -- The size of those events in the log.
  bytes  INTEGER NOT NULL,
  blocks INTEGER NOT NULL,
  -- Tells whether the log is still the one that was indexed.
  seal   TEXT NOT NULL
) STRICT;
-- Blocks have checksums. The numbers of the other tables are repeated in an
-- index, so that SQLite's integrity check notices if one changes.
CREATE INDEX segments_again ON segments (last, bytes, blocks);

CREATE TABLE blocks (
  segment INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE,
  n       INTEGER NOT NULL,
  data    BLOB NOT NULL,
  PRIMARY KEY (segment, n)
) STRICT;

-- How much of each session a segment holds.
CREATE TABLE holdings (
  session INTEGER NOT NULL,
  segment INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE,
  events  INTEGER NOT NULL,
  terms   INTEGER NOT NULL,
  PRIMARY KEY (session, segment)
) STRICT, WITHOUT ROWID;
CREATE INDEX holdings_by_segment ON holdings (segment, events, terms);
