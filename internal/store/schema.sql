-- Format 1. Times are Unix milliseconds.

CREATE TABLE sessions (
  key        INTEGER PRIMARY KEY AUTOINCREMENT,
  id         TEXT NOT NULL UNIQUE,
  owner      TEXT NOT NULL,
  workspace  TEXT NOT NULL,
  source     TEXT NOT NULL,
  client_id  TEXT NOT NULL,
  title      TEXT NOT NULL,
  -- A child's log begins with its parent's events up to parent_seq, if that is not NULL.
  parent     INTEGER REFERENCES sessions,
  parent_seq INTEGER,
  relation   TEXT NOT NULL,
  head       INTEGER NOT NULL,
  envelope   BLOB REFERENCES envelopes,
  created    INTEGER NOT NULL,
  updated    INTEGER NOT NULL,
  compact_requested INTEGER NOT NULL DEFAULT 0,
  -- The relay's state.
  billed         INTEGER NOT NULL DEFAULT 0,
  relay_base     INTEGER NOT NULL DEFAULT 0,
  relay_failures INTEGER NOT NULL DEFAULT 0,
  relay_due      INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE INDEX sessions_by_owner ON sessions (owner, workspace);

CREATE TABLE events (
  -- Rises with every append and is never reused, so that derived data can follow it.
  id      INTEGER PRIMARY KEY AUTOINCREMENT,
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  seq     INTEGER NOT NULL,
  kind    TEXT NOT NULL,
  origin  TEXT NOT NULL,
  time    INTEGER NOT NULL,
  -- The seqs that a handoff, excerpt or retraction replaces.
  first   INTEGER,
  last    INTEGER,
  anchor  INTEGER,
  hash    BLOB NOT NULL,
  -- With an empty dialect, raw is Handoff's own JSON for a message.
  dialect TEXT NOT NULL,
  raw     BLOB NOT NULL,
  UNIQUE (session, seq)
) STRICT;
CREATE INDEX events_by_anchor ON events (anchor) WHERE anchor IS NOT NULL;
CREATE INDEX events_that_replace ON events (session, seq, kind, first, last) WHERE first IS NOT NULL;

CREATE TABLE checkpoints (
  session    INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  seq        INTEGER NOT NULL,
  through    INTEGER NOT NULL,
  window     INTEGER NOT NULL,
  mechanical INTEGER NOT NULL,
  before     INTEGER NOT NULL,
  after      INTEGER NOT NULL,
  summary    TEXT NOT NULL,
  PRIMARY KEY (session, seq)
) STRICT;

-- A request body that holds the model, system text and tools, and no conversation.
CREATE TABLE envelopes (
  hash    BLOB PRIMARY KEY,
  dialect TEXT NOT NULL,
  body    BLOB NOT NULL
) STRICT;

CREATE TABLE requests (
  id       INTEGER PRIMARY KEY,
  session  INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  seq      INTEGER NOT NULL,
  time     INTEGER NOT NULL,
  provider TEXT NOT NULL,
  model    TEXT NOT NULL,
  envelope BLOB REFERENCES envelopes,
  history_tools INTEGER NOT NULL,
  window   INTEGER NOT NULL,
  trigger  INTEGER NOT NULL,
  estimate INTEGER NOT NULL,
  prompt   INTEGER NOT NULL,
  cached   INTEGER NOT NULL,
  output   INTEGER NOT NULL
) STRICT;
CREATE INDEX requests_by_session ON requests (session);

-- Summary calls. Diagnostics are JSON, free of conversation text.
CREATE TABLE attempts (
  id          INTEGER PRIMARY KEY,
  session     INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  seq         INTEGER NOT NULL,
  time        INTEGER NOT NULL,
  millis      INTEGER NOT NULL,
  diagnostics TEXT NOT NULL
) STRICT;
CREATE INDEX attempts_by_session ON attempts (session);

-- Hashes of credentials that stand for an owner other than themselves.
CREATE TABLE aliases (
  credential TEXT PRIMARY KEY,
  owner      TEXT NOT NULL
) STRICT;
