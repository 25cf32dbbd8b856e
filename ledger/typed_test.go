package ledger_test

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
)

func TestEachKindComesBackAsItsOwnType(t *testing.T) {
	l := open(t, t.TempDir(), nil)
	for _, zero := range event.All() {
		kind := event.Kind(zero)
		seq, err := l.Record(t.Context(), ledger.Event{}, zero)
		if err != nil {
			t.Fatal(err)
		}
		e := list(t, l, ledger.Query{After: seq - 1})[0]
		if data, err := e.Decode(); err != nil || e.Kind != kind || reflect.TypeOf(data) != reflect.TypeOf(zero) {
			t.Errorf("%s came back as %s, a %T: %v", kind, e.Kind, data, err)
		}
	}
}

func TestReleasedEntriesAreWrittenWithTheSameBytes(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../e2e/house/testdata/home-1/ledger")); err != nil {
		t.Fatal(err)
	}
	events := list(t, open(t, dir, nil), ledger.Query{})
	if len(events) < 40 {
		t.Fatalf("the released ledger has only %d entries", len(events))
	}
	for _, e := range events {
		data, err := e.Decode()
		if again, _ := json.Marshal(data); err != nil || string(again) != string(e.Data) {
			t.Errorf("entry %d, %s: %v\nstored %s\nnow    %s", e.Seq, e.Kind, err, e.Data, again)
		}
	}
}
