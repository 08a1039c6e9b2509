-- Format 2.

-- A client that rewrites its past is known by its newest replies.
CREATE INDEX replies_by_hash ON events (hash) WHERE origin = 'model';

-- An envelope is dropped once nothing refers to it. Only requests stored in format 1 refer to one.
CREATE INDEX sessions_by_envelope ON sessions (envelope) WHERE envelope IS NOT NULL;
CREATE INDEX requests_by_envelope ON requests (envelope) WHERE envelope IS NOT NULL;

-- Set if a handoff kept the last summary because a trail of the steps since was enough.
ALTER TABLE checkpoints ADD COLUMN trail INTEGER NOT NULL DEFAULT 0;

-- How many milliseconds a request was held for a summary.
ALTER TABLE requests ADD COLUMN waited INTEGER NOT NULL DEFAULT 0;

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
