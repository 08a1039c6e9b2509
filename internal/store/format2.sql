-- Format 2.

-- A client that rewrites its past is known by its newest replies.
CREATE INDEX replies_by_hash ON events (hash) WHERE origin = 'model';

-- An envelope is dropped once nothing refers to it. Only requests stored in format 1 refer to one.
CREATE INDEX sessions_by_envelope ON sessions (envelope) WHERE envelope IS NOT NULL;
CREATE INDEX requests_by_envelope ON requests (envelope) WHERE envelope IS NOT NULL;

-- Who wrote a handoff, unless it is mechanical, and the stamp of the directives that it obeys.
ALTER TABLE checkpoints ADD COLUMN method TEXT NOT NULL DEFAULT 'summarised';
ALTER TABLE checkpoints ADD COLUMN amendment INTEGER NOT NULL DEFAULT 0;
ALTER TABLE checkpoints ADD COLUMN pins INTEGER NOT NULL DEFAULT 0;

-- What a requested handoff is to keep, and the error code if the last request came to nothing.
ALTER TABLE sessions ADD COLUMN compact_focus TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN compact_failure TEXT NOT NULL DEFAULT '';

-- A pin is a workspace's, or else that of the sessions in pinned. It goes with the last of them.
CREATE TABLE pins (
  id        INTEGER PRIMARY KEY AUTOINCREMENT,
  workspace TEXT,
  text      TEXT NOT NULL,
  time      INTEGER NOT NULL
) STRICT;
CREATE INDEX pins_by_workspace ON pins (workspace) WHERE workspace IS NOT NULL;

CREATE TABLE pinned (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  pin     INTEGER NOT NULL REFERENCES pins ON DELETE CASCADE,
  PRIMARY KEY (session, pin)
) STRICT, WITHOUT ROWID;
CREATE INDEX pinned_by_pin ON pinned (pin);

CREATE TRIGGER drop_unused_pin AFTER DELETE ON pinned BEGIN
  DELETE FROM pins WHERE id = old.pin AND NOT EXISTS (SELECT 1 FROM pinned WHERE pin = old.pin);
END;

-- Each edit or undo, with the sections that it put in force.
CREATE TABLE amendments (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  n       INTEGER NOT NULL,
  undo    INTEGER NOT NULL,
  summary TEXT NOT NULL,
  through INTEGER NOT NULL,
  asked   INTEGER NOT NULL,
  time    INTEGER NOT NULL,
  PRIMARY KEY (session, n)
) STRICT;

-- A child has its parent's pins, and the amendments to the part of the log that it inherits.
CREATE TRIGGER inherit_directives AFTER INSERT ON sessions WHEN new.parent IS NOT NULL BEGIN
  INSERT OR IGNORE INTO pinned SELECT new.key, pin FROM pinned WHERE session = new.parent;
  INSERT OR IGNORE INTO amendments SELECT new.key, n, undo, summary, through, asked, time FROM amendments
    WHERE session = new.parent AND through <= new.parent_seq AND new.relation != 'continuation';
END;
CREATE TRIGGER adopt_pins AFTER UPDATE OF parent ON sessions BEGIN
  INSERT OR IGNORE INTO pinned SELECT new.key, pin FROM pinned WHERE session = new.parent;
END;

-- How many milliseconds a request was held for a summary.
ALTER TABLE requests ADD COLUMN waited INTEGER NOT NULL DEFAULT 0;
-- The size of the client's request.
ALTER TABLE requests ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;

-- The program that held the conversation, or ''. For a session of format 1, that is told by how its system
-- text introduces the agent, or by where it came from: only the logs of Claude Code and Codex had ids.
ALTER TABLE sessions ADD COLUMN agent TEXT NOT NULL DEFAULT '';
WITH signs (text, agent) AS (VALUES
  ('You are Claude Code', 'claude'), ('You are a Claude agent', 'claude'), ('running in the Codex CLI', 'codex'), ('You are Codex', 'codex'),
  ('You are opencode', 'opencode'), (' inside pi, a coding agent', 'pi'), ('You are Qwen Code', 'qwen'), ('You are Cline', 'cline'),
  ('Act as an expert software developer.', 'aider'), ('You are a helpful assistant that can interact with a computer', 'mini'))
UPDATE sessions SET agent = coalesce(
  (SELECT signs.agent FROM envelopes, signs WHERE hash = envelope AND instr(body, CAST(text AS BLOB)) ORDER BY instr(body, CAST(text AS BLOB))),
  (SELECT CASE
      WHEN dialect = 'dsh' THEN 'dsh'
      WHEN source = 'import' AND client_id != '' AND dialect = 'messages' THEN 'claude'
      WHEN source = 'import' AND client_id != '' AND dialect = 'responses' THEN 'codex' END
    FROM events WHERE session = sessions.key AND dialect != '' ORDER BY seq),
  iif(source = 'dsh', 'dsh', ''));

-- Whoever changes the words of an event adds a row here, in the same transaction. The search index follows it.
CREATE TABLE rewrites (event INTEGER NOT NULL) STRICT;
CREATE INDEX rewrites_by_event ON rewrites (event);

-- The keys of deleted sessions whose rows in other tables have yet to be deleted.
CREATE TABLE discarded (session INTEGER PRIMARY KEY) STRICT;

-- What is kept of each redacted secret: a secret.Mark.
CREATE TABLE redactions (
  id     INTEGER PRIMARY KEY,
  salt   BLOB NOT NULL,
  length INTEGER NOT NULL,
  sum    BLOB NOT NULL,
  sieve  INTEGER NOT NULL
) STRICT;
