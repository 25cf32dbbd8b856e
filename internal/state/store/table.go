package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
)

// Table is a set of JSON values of one type, by key.
type Table[T any] struct {
	store *Store
	name  string
}

// NewTable returns the table called name. It need not exist yet.
func NewTable[T any](s *Store, name string) *Table[T] { return &Table[T]{s, name} }

// Get returns the value at key, and whether there is one.
func (t *Table[T]) Get(ctx context.Context, key string) (value T, ok bool, err error) {
	var data []byte
	err = t.store.db.QueryRowContext(ctx, `SELECT value FROM rows WHERE tbl = ? AND key = ? AND value IS NOT NULL`, t.name, key).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		return value, false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err == nil, t.wrap("read", err)
}

// Revision counts the writes and deletes of key so far.
func (t *Table[T]) Revision(ctx context.Context, key string) (revision int64, err error) {
	err = t.store.db.QueryRowContext(ctx, `SELECT coalesce(max(revision), 0) FROM rows WHERE tbl = ? AND key = ?`, t.name, key).Scan(&revision)
	return revision, t.wrap("read", err)
}

// List returns the values whose keys start with prefix, in order of key.
func (t *Table[T]) List(ctx context.Context, prefix string) ([]T, error) {
	return t.query(ctx, `SELECT value FROM rows WHERE tbl = ? AND key >= ? AND key < ? AND value IS NOT NULL ORDER BY key`, t.name, prefix, prefix+"\xff")
}

// Before returns the values of the last few keys that come before key, last first.
func (t *Table[T]) Before(ctx context.Context, key string, limit int) ([]T, error) {
	return t.query(ctx, `SELECT value FROM rows WHERE tbl = ? AND key < ? AND value IS NOT NULL ORDER BY key DESC LIMIT ?`, t.name, key, limit)
}

// Where returns the values whose JSON has this text in a field, in order of key.
// The field is one that a migration has given the index TABLE_by_FIELD.
func (t *Table[T]) Where(ctx context.Context, field, text string) ([]T, error) {
	return t.query(ctx, fmt.Sprintf(`SELECT value FROM rows INDEXED BY %[1]s_by_%[2]s WHERE tbl = '%[1]s' AND CAST(value AS TEXT) ->> '%[2]s' = ? ORDER BY key`, t.name, field), text)
}

func (t *Table[T]) query(ctx context.Context, query string, args ...any) ([]T, error) {
	rows, err := t.store.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, t.wrap("list", err)
	}
	defer func() { _ = rows.Close() }()
	values := []T{}
	for rows.Next() {
		var data []byte
		var value T
		if err := rows.Scan(&data); err != nil {
			return nil, t.wrap("list", err)
		}
		if err := json.Unmarshal(data, &value); err != nil {
			return nil, t.wrap("list", err)
		}
		values = append(values, value)
	}
	return values, t.wrap("list", rows.Err())
}

// Put sets the value at key.
func (t *Table[T]) Put(ctx context.Context, key string, value T) error {
	return t.Change(ctx, map[string]*T{key: &value})
}

// Delete removes key. A key that is not there is no error.
func (t *Table[T]) Delete(ctx context.Context, key string) error {
	return t.Change(ctx, map[string]*T{key: nil})
}

// Change sets several keys, or deletes those whose value is nil: all or none.
func (t *Table[T]) Change(ctx context.Context, values map[string]*T) error {
	t.store.writing.Lock()
	defer t.store.writing.Unlock()
	return t.wrap("write", t.write(ctx, values))
}

// Update changes the value at key with no other write in between. If change
// fails, nothing is written and its error is returned. It must not write to
// the store itself.
func (t *Table[T]) Update(ctx context.Context, key string, change func(value *T, exists bool) error) error {
	t.store.writing.Lock()
	defer t.store.writing.Unlock()
	value, exists, err := t.Get(ctx, key)
	if err != nil {
		return err
	}
	if err := change(&value, exists); err != nil {
		return err
	}
	return t.wrap("write", t.write(ctx, map[string]*T{key: &value}))
}

func (t *Table[T]) write(ctx context.Context, values map[string]*T) error {
	// A write that has begun is finished: its caller could not tell how far it got.
	ctx = context.WithoutCancel(ctx)
	tx, err := t.store.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for key, value := range values {
		var data any
		if value != nil {
			if data, err = json.Marshal(value); err != nil {
				return err
			}
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO rows VALUES (?, ?, 1, ?)
			ON CONFLICT DO UPDATE SET revision = revision + 1, value = excluded.value`, t.name, key, data); err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	_ = t.store.tally.set(t.store.tally.changes + uint64(len(values))) // the change is made, and the count may be behind
	return nil
}

func (t *Table[T]) wrap(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", verb, t.name, t.store.files.Explain(err))
}
