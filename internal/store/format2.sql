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
