package rows_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-host/belay/internal/agent/rows"
	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// world is a host and a service in one. It may die at each point where a process
// could be killed. Nothing happens after that, and the journal is left as it was then.
type world struct {
	die      func() bool
	parallel int
	delay    time.Duration // of each call
	locked   bool          // nobody can sign in
	journal  string

	mu               sync.Mutex // guards the rest
	dead             bool
	left             []byte
	runs, most, seen int // seen counts sign-ins
	live             map[string]bool
	ledger           []event.Write
	made             map[string]int
}

var errKilled = errors.New("killed")

// then does something unless the world has died, and lets other rows go on in between.
func (w *world) then(do func()) error {
	runtime.Gosched()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.dead && w.die != nil && w.die() {
		w.dead = true
		w.left, _ = os.ReadFile(w.journal)
	}
	if w.dead {
		return errKilled
	}
	do()
	return nil
}

func (w *world) Start(context.Context) (id string, _ task.Do, err error) {
	err = w.then(func() {
		w.runs++
		id = fmt.Sprint("run", w.runs)
		w.live[id] = true
		w.most = max(w.most, len(w.live))
	})
	return id, func(_ context.Context, call tool.Call) tool.Reply {
		time.Sleep(w.delay)
		reply := tool.Reply{Outcome: tool.OK}
		switch target, at := fmt.Sprint(call.Args["target"]), 0; {
		case target == "in":
			_ = w.then(func() { w.seen++ })
			if w.locked {
				reply.Outcome = tool.Denied
			}
		case call.Tool == "click" && target == "bad":
			reply.Outcome = tool.Denied
		case call.Tool == "click":
			_ = w.then(func() { at, w.ledger = len(w.ledger), append(w.ledger, event.Write{Run: id, Fate: event.Unknown}) })
			_ = w.then(func() { w.made[target]++ })
			_ = w.then(func() { w.ledger[at].Fate = event.Done })
		case call.Tool == "read":
			_ = w.then(func() {
				if !strings.Contains(strings.Join(slices.Collect(maps.Keys(w.made)), "\n"), target) {
					reply = tool.Reply{Outcome: tool.Unverified, Reason: "expectation_failed"}
				}
			})
		}
		if err := w.then(func() {}); err != nil {
			return tool.ReplyTo(err)
		}
		return reply
	}, err
}

func (w *world) End(_ context.Context, id string, _ bool) error {
	return w.then(func() { delete(w.live, id) })
}

func (w *world) Sent(_ context.Context, id string, after int64) (writes []event.Write, last int64, err error) {
	err = w.then(func() {
		writes = slices.DeleteFunc(slices.Clone(w.ledger[after:]), func(write event.Write) bool { return write.Run != id })
		last = int64(len(w.ledger))
	})
	return writes, last, err
}

// run returns each row's status, or nil if it was killed.
func (w *world) run(t *testing.T, journal string, batch *rows.Batch, again ...int) (statuses []rows.Status) {
	j, err := rows.OpenJournal(journal)
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	w.journal, w.dead, w.live = journal, false, map[string]bool{}
	var results []rows.Result
	runner := rows.Runner{Host: w, Journal: j, Parallel: w.parallel, Again: again, Report: func(r rows.Result) { results = append(results, r) }}
	_ = runner.Run(t.Context(), batch) // the statuses tell
	if w.dead {
		if err := os.WriteFile(journal, w.left, 0o600); err != nil {
			t.Fatal(err)
		}
		return nil
	}
	if len(w.live) > 0 {
		t.Errorf("%v were not ended", w.live)
	}
	if w.parallel > 1 {
		slices.SortFunc(results, func(a, b rows.Result) int { return a.Row.Line - b.Row.Line })
	}
	for _, r := range results {
		statuses = append(statuses, r.Status)
	}
	return statuses
}

func TestKilledAnywhereNoWriteIsRepeated(t *testing.T) {
	for _, c := range []struct{ readback, titles string }{{"", "a b c d e"}, {readback, "a b c d e"}, {readback, "a ab abc b c"}} {
		titles := strings.Fields(c.titles)
		batch, err := bind(t, plain+c.readback, "title\n"+strings.Join(titles, "\n"))
		if err != nil {
			t.Fatal(err)
		}
		provable := c.readback != "" && !slices.Contains(titles, "ab")
		for seed := range 32 {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			w := &world{die: func() bool { return random.IntN(24) == 0 }, parallel: 1 + seed%4, made: map[string]int{}}
			var statuses []rows.Status
			for journal := filepath.Join(t.TempDir(), "j"); statuses == nil; {
				statuses = w.run(t, journal, batch)
			}
			for i, title := range titles {
				status, made := statuses[i], w.made[title]
				if made > 1 || status != rows.Unknown && made != 1 || provable && made == 1 && status != rows.Done {
					t.Errorf("seed %d, %q: row %d is %s, and was made %d times", seed, c, i, status, made)
				}
			}
		}
	}
}

const readback = "readback: [{read: '${title}'}]"

func TestRowsAtOnce(t *testing.T) {
	for _, c := range []struct {
		name, task, titles string
		locked             bool
		want               string // the statuses, the most runs at once, and the sign-ins
	}{
		{"no more than asked", plain, "a b c d e f", false, "[done done done done done done] 3 3"},
		{"no more than there are rows", plain, "a a", false, "[done done] 2 2"},
		{"a wrong password is tried once", plain, "a b c", true, "[not_run not_run not_run] 1 1"},
		{"rows that a readback could confuse take turns", plain + readback, "a ab abc", false, "[done done done] 1 1"},
		{"and hold up no others", plain + readback, "a ab ac ad", false, "[done done done done] 3 3"},
	} {
		batch, err := bind(t, c.task, "title\n"+strings.ReplaceAll(c.titles, " ", "\n"))
		if err != nil {
			t.Fatal(err)
		}
		synctest.Test(t, func(t *testing.T) {
			w := &world{parallel: 3, delay: time.Second, locked: c.locked, made: map[string]int{}}
			statuses := w.run(t, filepath.Join(t.TempDir(), "j"), batch)
			if got := fmt.Sprint(statuses, w.most, w.seen); got != c.want {
				t.Errorf("%s: got %s, want %s", c.name, got, c.want)
			}
		})
	}
}

func TestAnEmptyReadbackIsNoProof(t *testing.T) {
	batch, err := bind(t, plain+readback, "title\na\n")
	if err != nil {
		t.Fatal(err)
	}
	w, journal := &world{made: map[string]int{}}, filepath.Join(t.TempDir(), "j")
	w.die = func() bool { return len(w.ledger) > 0 }
	w.run(t, journal, batch)
	w.die = nil
	if got := fmt.Sprint(w.run(t, journal, batch), w.run(t, journal, batch), w.made); got != "[unknown] [unknown] map[]" {
		t.Errorf("with its write in doubt: %s", got)
	}
	w.ledger[0].Fate = event.NotSent
	if got := fmt.Sprint(w.run(t, journal, batch), w.made); got != "[done] map[a:1]" {
		t.Errorf("once it is settled as not sent: %s", got)
	}
}

func TestAReadbackThatAnotherRowSatisfiesIsNoProof(t *testing.T) {
	for csv, want := range map[string]string{"title\nBug 10\nBug 1\n": "[done unknown]", "title\nBug 1\nBug 10\n": "[unknown done]"} {
		batch, err := bind(t, plain+readback, csv)
		if err != nil {
			t.Fatal(err)
		}
		w, journal := &world{made: map[string]int{}}, filepath.Join(t.TempDir(), "j")
		lost := strings.Count(csv[:strings.Index(csv, "Bug 1\n")], "\n") // its place among the writes
		w.die = func() bool { return len(w.ledger) == lost }
		w.run(t, journal, batch)
		w.die = nil
		if got := fmt.Sprint(w.run(t, journal, batch), w.run(t, journal, batch), w.made); got != want+" "+want+" map[Bug 10:1]" {
			t.Errorf("%q: got %s", csv, got)
		}
	}
}

func TestRowsAreKnownByTheirValues(t *testing.T) {
	w, journal := &world{made: map[string]int{}}, filepath.Join(t.TempDir(), "j")
	for _, c := range []struct {
		csv   string
		again []int
		want  string
	}{
		{"title\na\nbad\na\n", nil, "[done failed done] map[a:2]"},
		{"title\nb\na\na\n", nil, "[done done done] map[a:2 b:1]"},
		{"title\nb\na\na\n", []int{2}, "[done done done] map[a:2 b:2]"},
		{"title\nbad\nbad\nbad\nc\n", nil, "[failed failed failed not_run] map[a:2 b:2]"},
	} {
		batch, err := bind(t, plain, c.csv)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(w.run(t, journal, batch, c.again...), w.made); got != c.want {
			t.Errorf("%q: got %s, want %s", c.csv, got, c.want)
		}
		torn, _ := os.ReadFile(journal)
		if err := os.WriteFile(journal, append(torn, `{"row":"ha`...), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
