-- +goose Up
-- For Table.Where, so that a new connection and a start of the host do not read every run.
CREATE INDEX runs_by_client ON rows (CAST(value AS TEXT) ->> 'client') WHERE tbl = 'runs';
CREATE INDEX runs_by_status ON rows (CAST(value AS TEXT) ->> 'status') WHERE tbl = 'runs';
