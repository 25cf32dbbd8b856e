package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/note"
)

// archiveText is not that of a checkpoint, or any checkpoint could pass for the start of a ledger that was cut.
const archiveText = "belay ledger archived\n%d\n%x\n"

// start returns the place after which the chain is kept here. A note that this
// ledger did not sign counts for nothing, so Verify then finds entries removed.
func (l *Ledger) start(ctx context.Context) (position, error) {
	var signed []byte
	err := l.db.QueryRowContext(ctx, "SELECT note FROM archives ORDER BY last DESC LIMIT 1").Scan(&signed)
	if errors.Is(err, sql.ErrNoRows) {
		return position{}, nil
	} else if err != nil {
		return position{}, err
	}
	p, _ := l.keys.openPosition(archiveText, signed)
	return p, nil
}

// Archived returns the last entry that [Ledger.Archive] has moved out, or 0.
func (l *Ledger) Archived(ctx context.Context) (int64, error) {
	start, err := l.start(ctx)
	return start.seq, err
}

// Archiver takes over the oldest entries.
type Archiver interface {
	// Add is given each, once it has verified.
	Add(Event) error
	// Close returns nil once they are safe elsewhere.
	Close() error
}

// Archive gives the entries up to last to an archiver, and then removes them. What
// stays still verifies, from a signed note of where the chain had got to.
func (l *Ledger) Archive(ctx context.Context, last int64, to Archiver) error {
	l.moving.Lock()
	defer l.moving.Unlock()
	var end position
	_, err := l.verify(ctx, func(r *row, at position) error {
		if r.seq > last {
			return nil
		}
		end = at
		return to.Add(r.event())
	})
	if err == nil && (end.seq != last || last == 0) {
		err = fmt.Errorf("the ledger has no entry %d", last)
	}
	if err == nil {
		err = to.Close()
	}
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	l.sealing.Lock()
	defer l.sealing.Unlock()
	if err := l.transact(ctx, func(tx *sql.Tx) error { return l.cut(ctx, tx, end) }); err != nil {
		return l.explain(err)
	}
	if end.seq > l.packed.seq {
		l.packed = end
	}
	// With no room for this, what was freed is used again instead.
	if l.exec(ctx, "VACUUM") == nil {
		_ = l.exec(ctx, "PRAGMA wal_checkpoint(truncate)")
	}
	return nil
}

// cut removes the entries up to end, and packs afresh the rest of a pack that it splits.
func (l *Ledger) cut(ctx context.Context, tx *sql.Tx, end position) error {
	signed, err := note.Sign(&note.Note{Text: fmt.Sprintf(archiveText, end.seq, end.hash)}, l.keys.signer)
	if err != nil {
		return err
	}
	var first int64
	var split position
	var hash, packed []byte
	var rest []*row
	err = tx.QueryRowContext(ctx, "SELECT first, last, hash, entries FROM packs WHERE last > ?1 AND first <= ?1 LIMIT 1", end.seq).Scan(&first, &split.seq, &hash, &packed)
	if err == nil {
		rest, err = decodePack(first, split.seq, packed)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if _, err := tx.ExecContext(ctx, "INSERT INTO archives VALUES (?, ?)", end.seq, string(signed)); err != nil {
		return err
	}
	for _, statement := range []string{
		"DELETE FROM pack_keys WHERE last IN (SELECT last FROM packs WHERE first <= ?)",
		"DELETE FROM packs WHERE first <= ?", "DELETE FROM events WHERE seq <= ?", "DELETE FROM checkpoints WHERE seq <= ?",
	} {
		if _, err := tx.ExecContext(ctx, statement, end.seq); err != nil {
			return err
		}
	}
	if rest = slices.DeleteFunc(rest, func(r *row) bool { return r.seq <= end.seq }); len(rest) == 0 {
		return nil
	}
	copy(split.hash[:], hash)
	if packed, err = encodePack(rest); err != nil {
		return err
	}
	return storePack(ctx, tx, rest, split, packed)
}
