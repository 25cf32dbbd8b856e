// Package store keeps the host's mutable state in one SQLite file.
//
// State lives in typed [Table]s of JSON rows, so a new kind of state needs no
// migration. A write is on disk when it returns. Each key has a revision, which
// goes up with every write or delete and never repeats; proposals and undo use
// it to notice that their target has changed.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/belay-host/belay/internal/state/disk"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open database. It is safe for concurrent use by one process.
type Store struct {
	db      *sql.DB
	files   disk.Files
	writing sync.Mutex // held across every write, and across Update's read; guards tally
	tally   *tally
}

// Open opens the database at path, creating and migrating it as needed. It
// refuses one that has lost changes.
func Open(path string) (*Store, error) {
	s := &Store{files: disk.Files{
		Dir: filepath.Dir(path), Name: path,
		Remedy: fmt.Sprintf("Restore %s* from a backup. Or move those files away, to begin with no grants, prohibitions, secrets or plugins.", path),
	}}
	if err := s.open(path); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store: %w", s.files.Explain(err)), s.Close())
	}
	return s, nil
}

func (s *Store) open(path string) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if s.tally, err = openTally(path + "-count"); err != nil {
		return err
	}
	if s.db, err = disk.Open(context.Background(), path, migrations, "synchronous(full)"); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	s.db.SetMaxOpenConns(1)
	return s.checkTally()
}

// Close closes the database.
func (s *Store) Close() (err error) {
	if s.db != nil {
		err = s.db.Close()
	}
	if s.tally != nil {
		_ = s.tally.file.Close() // it may be closed already, and a count that is behind does no harm
	}
	return err
}
