package store_test

import (
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/belay-host/belay/internal/state/store"
)

func open(t *testing.T, path string) *store.Store {
	t.Helper()
	s, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestRowsSurviveReopeningAndRevisionsNeverRepeat(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "a dir?#%", "state.db")
	s := open(t, path)
	table := store.NewTable[string](s, "words")
	err := errors.Join(table.Put(ctx, "a/é", "one"), table.Put(ctx, "a/b", "two"), table.Put(ctx, "b", "three"), table.Delete(ctx, "b"),
		store.NewTable[string](s, "other").Put(ctx, "a/c", "four"), s.Close())
	if err != nil {
		t.Fatal(err)
	}
	table = store.NewTable[string](open(t, path), "words")
	if got, err := table.List(ctx, "a/"); err != nil || !slices.Equal(got, []string{"two", "one"}) {
		t.Errorf("list: %v, %v", got, err)
	}
	if _, ok, err := table.Get(ctx, "b"); ok || err != nil {
		t.Errorf("a deleted row: %v, %v", ok, err)
	}
	if err := table.Put(ctx, "b", "three"); err != nil {
		t.Fatal(err)
	}
	if revision, err := table.Revision(ctx, "b"); revision != 3 || err != nil {
		t.Errorf("revision %d, %v", revision, err)
	}
}

func TestUpdatesAreAtomic(t *testing.T) {
	table := store.NewTable[int](open(t, filepath.Join(t.TempDir(), "state.db")), "counts")
	refused := errors.New("refused")
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			want := []error{nil, refused}[i%2]
			if err := table.Update(t.Context(), "n", func(n *int, _ bool) error { *n++; return want }); !errors.Is(err, want) {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if n, _, _ := table.Get(t.Context(), "n"); n != 10 {
		t.Errorf("counted %d", n)
	}
}
