-- +goose Up
CREATE TABLE events (
    seq       INTEGER PRIMARY KEY,
    time      INTEGER NOT NULL, -- microseconds since 1970
    run       TEXT NOT NULL,
    project   TEXT NOT NULL,
    step      TEXT NOT NULL,
    actor     TEXT NOT NULL,
    kind      TEXT NOT NULL,
    data      TEXT NOT NULL,    -- JSON, or empty
    artifacts TEXT NOT NULL,    -- ids, separated by spaces
    hash      BLOB NOT NULL,    -- covers the columns above and the previous hash
    tag       BLOB NOT NULL     -- the hash's MAC
);
CREATE INDEX events_by_run ON events (run);
CREATE INDEX events_by_kind ON events (kind);

CREATE TABLE checkpoints (
    seq  INTEGER PRIMARY KEY,
    note TEXT NOT NULL
);

CREATE TABLE artifacts (
    id         TEXT PRIMARY KEY,
    media_type TEXT NOT NULL,
    size       INTEGER NOT NULL,
    time       INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX artifacts_by_time ON artifacts (time, size);

-- These stop accidents. It is the chain that exposes intent.
-- +goose StatementBegin
CREATE TRIGGER events_no_update BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
-- +goose StatementEnd
-- +goose StatementBegin
CREATE TRIGGER events_no_delete BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
-- +goose StatementEnd
