-- Format 2.

-- A client that rewrites its past is known by its newest replies.
CREATE INDEX replies_by_hash ON events (hash) WHERE origin = 'model';
