package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/mod/sumdb/note"
)

const (
	headFile       = "head" // the newest checkpoint
	sealDelay      = time.Second
	checkpointText = "belay ledger checkpoint\n%d\n%x\n"

	// kindHeadLost records that the head file was gone or forged at a start, so
	// that writing a new one does not hide it.
	kindHeadLost = "ledger.head_lost"
)

func (k *keys) signCheckpoint(p position) ([]byte, error) {
	return note.Sign(&note.Note{Text: fmt.Sprintf(checkpointText, p.seq, p.hash)}, k.signer)
}

func (k *keys) openCheckpoint(signed []byte) (position, error) {
	return k.openPosition(checkpointText, signed)
}

func (k *keys) openPosition(text string, signed []byte) (p position, err error) {
	n, err := note.Open(signed, note.VerifierList(k.verifier))
	if err != nil {
		return p, err
	}
	var hash []byte
	_, err = fmt.Sscanf(n.Text, text, &p.seq, &hash)
	copy(p.hash[:], hash)
	return p, err
}

func (l *Ledger) readHead() (position, error) {
	signed, err := os.ReadFile(filepath.Join(l.dir, headFile))
	if err != nil {
		return position{}, err
	}
	return l.keys.openCheckpoint(signed)
}

// resume finds the chain's end. If the database stops short of the head file,
// the chain goes on from the head file, and the gap stays for Verify to find.
func (l *Ledger) resume(ctx context.Context) error {
	var hash []byte
	err := l.db.QueryRowContext(ctx, "SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1").Scan(&l.head.seq, &hash)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	copy(l.head.hash[:], hash)

	l.keys, err = readKeys(l.dir)
	if errors.Is(err, fs.ErrNotExist) && l.head.seq == 0 {
		return l.create()
	} else if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing: restore it from a backup, or move the folder away to begin a new ledger", keyFile)
	} else if err != nil {
		return err
	}

	if l.packed, err = l.findPacked(ctx); err != nil {
		return err
	}
	if l.packed.seq > l.head.seq {
		l.head = l.packed
	}
	signed, err := l.readHead()
	if _, unread := errors.AsType[*fs.PathError](err); unread && !errors.Is(err, fs.ErrNotExist) {
		return err // it may be sound, and the record of a loss can never be taken back
	}
	if err != nil {
		if _, err := l.Append(ctx, Event{Actor: "host", Kind: kindHeadLost}, nil); err != nil {
			return err
		}
		return l.Sync(ctx)
	}
	l.sealed = signed.seq
	if signed.seq >= l.head.seq {
		l.head = signed
	}
	return nil
}

// create makes the key and the first head file. The key takes its name last, so
// that a crash in between is not mistaken for a lost head.
func (l *Ledger) create() (err error) {
	staging := filepath.Join(l.dir, artifactDir)
	if err := newKeyFile(staging); err != nil {
		return err
	}
	if l.keys, err = readKeys(staging); err != nil {
		return err
	}
	signed, err := l.keys.signCheckpoint(position{})
	if err != nil {
		return err
	}
	if err := replaceFile(filepath.Join(l.dir, headFile), signed, true); err != nil {
		return err
	}
	return os.Rename(filepath.Join(staging, keyFile), filepath.Join(l.dir, keyFile))
}

// Sync returns when every event appended so far would survive a power cut.
func (l *Ledger) Sync(ctx context.Context) error { return l.seal(ctx, false) }

// seal signs the chain's end and makes it durable. With tidy it also packs older
// entries, and folds SQLite's write-ahead log into the database.
func (l *Ledger) seal(ctx context.Context, tidy bool) error {
	l.sealing.Lock()
	defer l.sealing.Unlock()
	l.mu.Lock()
	head, closed := l.head, l.closed
	if tidy {
		l.timer = nil
	}
	l.mu.Unlock()
	if closed {
		return ErrClosed
	}
	if head.seq != l.sealed {
		if err := l.checkpoint(ctx, head); err != nil {
			return fmt.Errorf("sign entry %d: %w", head.seq, l.explain(err))
		}
		l.sealed = head.seq
	}
	if !tidy {
		return nil
	}
	packing := l.compact(ctx)
	_, err := l.db.ExecContext(ctx, "PRAGMA wal_checkpoint(passive)")
	return errors.Join(packing, err)
}

func (l *Ledger) checkpoint(ctx context.Context, head position) error {
	signed, err := l.keys.signCheckpoint(head)
	if err != nil {
		return err
	}
	if err := l.exec(ctx, "INSERT OR IGNORE INTO checkpoints VALUES (?, ?)", head.seq, string(signed)); err != nil {
		return err
	}
	// Syncing the log from outside SQLite keeps appends going meanwhile. SQLite
	// holds no lock on this file that closing it could drop.
	wal, err := os.OpenFile(filepath.Join(l.dir, "ledger.db-wal"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(wal.Sync(), wal.Close()); err != nil {
		return err
	}
	// Only now, or a power cut could leave the head file ahead of the database.
	return replaceFile(filepath.Join(l.dir, headFile), signed, true)
}
