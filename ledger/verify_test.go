package ledger_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/belay-host/belay/ledger"
)

func TestVerifyNamesTheFirstDamagedEntry(t *testing.T) {
	const cut = "DELETE FROM events WHERE seq > 7; DELETE FROM checkpoints"
	for _, c := range []struct {
		name, edit, remove string
		seq                int64
		problem            string
	}{
		{"data", `UPDATE events SET data = '99' WHERE seq IN (4, 8)`, "", 4, "altered"},
		{"actor", `UPDATE events SET actor = 'host' WHERE seq = 10`, "", 10, "altered"},
		{"time", `UPDATE events SET time = time + 1 WHERE seq = 1`, "", 1, "altered"},
		{"tag", `UPDATE events SET tag = zeroblob(16) WHERE seq = 6`, "", 6, "altered"},
		{"checkpoint", `UPDATE checkpoints SET note = replace(note, '10', '11') WHERE seq = 10`, "", 10, "altered"},
		{"first", `DELETE FROM events WHERE seq = 1`, "", 1, "removed"},
		{"middle", `DELETE FROM events WHERE seq IN (5, 6)`, "", 5, "removed"},
		{"tail", cut, "", 8, "removed"},
		{"tail and head", cut, "head", 8, "removed"},
		{"database", "", "ledger.db", 1, "removed"},
		{"swap", `UPDATE events SET seq = 99 WHERE seq = 3; UPDATE events SET seq = 3 WHERE seq = 7; UPDATE events SET seq = 7 WHERE seq = 99`, "", 3, "reordered"},
		{"forged", `INSERT INTO events SELECT 11, time, run, project, step, actor, kind, data, artifacts, hash, tag FROM events WHERE seq = 2`, "", 11, "altered"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			l := open(t, dir, nil)
			for i := range 10 {
				add(t, l, "a", "call", i)
			}
			db, err := sql.Open("sqlite", filepath.Join(dir, "ledger.db"))
			if err := errors.Join(err, l.Close()); err != nil {
				t.Fatal(err)
			}
			if _, err := db.ExecContext(t.Context(), "DELETE FROM events"); err == nil {
				t.Error("the table is not append-only")
			}
			_, err = db.ExecContext(t.Context(), "DROP TRIGGER events_no_update; DROP TRIGGER events_no_delete;"+c.edit)
			if err = errors.Join(err, db.Close()); err == nil && c.remove != "" {
				err = os.Remove(filepath.Join(dir, c.remove))
			}
			if err != nil {
				t.Fatal(err)
			}
			// Going on with the ledger must not paper over the damage.
			for range 2 {
				l = open(t, dir, nil)
				_, err = l.Verify(t.Context(), nil)
				if f, ok := errors.AsType[*ledger.Fault](err); !ok || f.Seq != c.seq || f.Problem != c.problem {
					t.Errorf("got %v, want entry %d %s", err, c.seq, c.problem)
				}
				add(t, l, "b", "call", nil)
				if err := l.Close(); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func TestAHeadThatCannotBeReadIsNotTakenForLost(t *testing.T) {
	dir := t.TempDir()
	l, head := open(t, dir, nil), filepath.Join(dir, "head")
	add(t, l, "a", "call", nil)
	// A link to itself cannot be read even by root.
	if err := errors.Join(l.Close(), os.Rename(head, head+".kept"), os.Symlink("head", head)); err != nil {
		t.Fatal(err)
	}
	if l, err := ledger.Open(dir, nil); err == nil {
		t.Errorf("it opened, and closed with %v", l.Close())
	}
	if err := os.Rename(head+".kept", head); err != nil {
		t.Fatal(err)
	}
	if _, err := open(t, dir, nil).Verify(t.Context(), nil); err != nil {
		t.Errorf("once the head can be read again: %v", err)
	}
}
