package ledger_test

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/belay-host/belay/ledger"
)

const filled = 4500 // three packs, and more

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill returns a ledger most of which is packed, and its entries as they were appended.
func fill(t *testing.T, dir string) (*ledger.Ledger, []ledger.Event) {
	l, r := open(t, dir, nil), rand.New(rand.NewPCG(1, 2))
	var all []ledger.Event
	defer l.Subscribe(func(e ledger.Event) { all = append(all, e) })()
	for i := range filled {
		e := ledger.Event{Run: fmt.Sprint("run", i/700+r.IntN(2)), Project: fmt.Sprint("p", i/2000), Actor: "host"}
		e.Kind = []string{"rare", "call", "reply"}[min(r.IntN(900), 1+i%2)]
		_, err := l.Append(t.Context(), e, i)
		if must(t, err); i%300 == 0 {
			must(t, l.Sync(t.Context()))
		}
	}
	must(t, l.Tidy(t.Context()))
	return l, all
}

func findsWhatWasAppended(t *testing.T, l *ledger.Ledger, all []ledger.Event) {
	t.Helper()
	r := rand.New(rand.NewPCG(3, 4))
	edge := func() int64 { return []int64{0, 0, r.Int64N(filled), 1024*r.Int64N(5) + r.Int64N(3)}[r.IntN(4)] }
	for range 60 {
		q := ledger.Query{
			Run: []string{"", "", "run1", "run4", "none"}[r.IntN(5)], Project: []string{"", "", "p1"}[r.IntN(3)],
			Kinds: [][]string{nil, nil, {"rare"}, {"rare", "call"}}[r.IntN(4)],
			After: edge(), Before: edge(), Newest: r.IntN(2) == 0, Limit: []int{0, 1, 600}[r.IntN(3)],
		}
		want := slices.DeleteFunc(slices.Clone(all), func(e ledger.Event) bool {
			return e.Seq <= q.After || q.Before > 0 && e.Seq >= q.Before || q.Run != "" && e.Run != q.Run ||
				q.Project != "" && e.Project != q.Project || q.Kinds != nil && !slices.Contains(q.Kinds, e.Kind)
		})
		if q.Newest {
			slices.Reverse(want)
		}
		if q.Limit > 0 {
			want = want[:min(len(want), q.Limit)]
		}
		var got []ledger.Event
		for e, err := range l.Events(t.Context(), q) {
			must(t, err)
			got = append(got, e)
		}
		if len(got) != len(want) || len(got) > 0 && !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v gave %d entries, want %d", q, len(got), len(want))
		}
	}
	if report, err := l.Verify(t.Context(), nil); err != nil || report.Events != int64(len(all)) {
		t.Fatalf("%+v, %v", report, err)
	}
}

type archiver struct {
	got []ledger.Event
	err error
}

func (a *archiver) Add(e ledger.Event) error { a.got = append(a.got, e); return nil }
func (a *archiver) Close() error             { return a.err }

func TestPackingAndArchivingLoseNothing(t *testing.T) {
	dir := t.TempDir()
	l, all := fill(t, dir)
	findsWhatWasAppended(t, l, all)
	if err := l.Archive(t.Context(), 100, &archiver{err: errors.New("the disk is full")}); err == nil {
		t.Error("an archive that was not kept passed")
	}
	var moved archiver
	for _, last := range []int{1500, 2048, 4000} { // within a pack, at the end of one, and past them all
		must(t, l.Archive(t.Context(), int64(last), &moved))
		must(t, l.Close())
		l = open(t, dir, nil)
		if findsWhatWasAppended(t, l, all[last:]); !reflect.DeepEqual(moved.got, all[:last]) {
			t.Fatalf("the archives have %d entries, want %d", len(moved.got), last)
		}
	}
	for range 2000 {
		add(t, l, "later", "call", nil)
	}
	must(t, l.Tidy(t.Context()))
	if report, err := l.Verify(t.Context(), nil); err != nil || report.Archived != 4000 || report.Events != 2500 {
		t.Fatalf("%+v, %v", report, err)
	}
}

func TestDamageToPacksAndArchivesIsFound(t *testing.T) {
	sound := t.TempDir()
	l, _ := fill(t, sound)
	must(t, errors.Join(l.Archive(t.Context(), 500, &archiver{}), l.Close()))
	for _, c := range []struct {
		name, edit string
		seq        int64
		problem    string
	}{
		{"an entry", "UPDATE packs SET entries = ?1 WHERE last = 2048", 1500, "altered"},
		{"a pack's bytes", "UPDATE packs SET entries = substr(?1, 9) WHERE last = 2048", 1025, "altered"},
		{"a pack", "DELETE FROM packs WHERE last = 2048", 1025, "removed"},
		{"the archive's note", "DELETE FROM archives", 1, "removed"},
		{"a checkpoint as the start", "INSERT INTO archives SELECT seq, note FROM checkpoints ORDER BY seq LIMIT 1", 1, "removed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(sound)))
			db, err := sql.Open("sqlite", filepath.Join(dir, "ledger.db"))
			must(t, err)
			var pack []byte
			must(t, db.QueryRowContext(t.Context(), "SELECT entries FROM packs WHERE last = 2048").Scan(&pack))
			pack, err = ledger.RepackAltered(1025, 2048, pack, 1500)
			must(t, err)
			if _, err := db.ExecContext(t.Context(), "DELETE FROM packs"); err == nil {
				t.Error("packs are not append-only")
			}
			_, err = db.ExecContext(t.Context(), "DROP TRIGGER packs_no_delete; "+c.edit, pack)
			must(t, errors.Join(err, db.Close()))
			l := open(t, dir, nil)
			_, err = l.Verify(t.Context(), nil)
			if f, ok := errors.AsType[*ledger.Fault](err); !ok || f.Seq != c.seq || f.Problem != c.problem {
				t.Errorf("got %v, want entry %d %s", err, c.seq, c.problem)
			}
			if l.Archive(t.Context(), 600, &archiver{}) == nil {
				t.Error("a damaged ledger was archived")
			}
		})
	}
}
