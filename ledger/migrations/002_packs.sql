-- +goose Up
-- Older entries, compressed, about a thousand to a row. They come before all of events.
CREATE TABLE packs (
    last    INTEGER PRIMARY KEY,
    first   INTEGER NOT NULL,
    hash    BLOB NOT NULL, -- of the last
    entries BLOB NOT NULL
);

-- Which packs hold a run, a project or a kind.
CREATE TABLE pack_keys (
    key  TEXT NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (key, last)
) WITHOUT ROWID;

-- The signed end of each part that was moved to a file.
CREATE TABLE archives (
    last INTEGER PRIMARY KEY,
    note TEXT NOT NULL
);

DROP TRIGGER events_no_delete;
-- +goose StatementBegin
CREATE TRIGGER events_no_delete BEFORE DELETE ON events
WHEN NOT EXISTS (SELECT 1 FROM packs WHERE last >= old.seq) AND NOT EXISTS (SELECT 1 FROM archives WHERE last >= old.seq)
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
-- +goose StatementEnd
-- +goose StatementBegin
CREATE TRIGGER packs_no_delete BEFORE DELETE ON packs
WHEN NOT EXISTS (SELECT 1 FROM archives WHERE last >= old.first)
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
-- +goose StatementEnd
