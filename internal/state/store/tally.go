package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

// tally counts the store's changes in a file beside it. SQLite takes an emptied
// database for a new one, and a shortened log for an older state: either would
// drop a prohibition without a word. The count is written after its change is on
// disk, so after a crash it may be behind, but never ahead.
type tally struct {
	file    *os.File
	changes uint64
}

func openTally(path string) (*tally, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	t := &tally{file: file}
	err = binary.Read(file, binary.BigEndian, &t.changes)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.Join(err, file.Close())
	}
	return t, nil
}

func (t *tally) set(changes uint64) error {
	t.changes = changes
	_, err := t.file.WriteAt(binary.BigEndian.AppendUint64(nil, changes), 0)
	return err
}

// checkTally refuses a database that has fewer changes than were made to it.
// Each change raises one revision by one, and no row is ever removed.
func (s *Store) checkTally() error {
	var changes uint64
	if err := s.db.QueryRow(`SELECT coalesce(sum(revision), 0) FROM rows`).Scan(&changes); err != nil {
		return err
	}
	if changes < s.tally.changes {
		return s.files.Damaged(fmt.Sprintf("it holds %d of the %d changes made to it", changes, s.tally.changes))
	}
	return s.tally.set(changes)
}
