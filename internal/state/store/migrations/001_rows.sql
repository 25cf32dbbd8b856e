-- +goose Up
CREATE TABLE rows (
    tbl      TEXT    NOT NULL,
    key      TEXT    NOT NULL,
    revision INTEGER NOT NULL,
    value    BLOB, -- JSON; NULL once deleted, so that a revision is never reused
    PRIMARY KEY (tbl, key)
) WITHOUT ROWID;
