package ledger

import (
	"bytes"
	"context"
	"crypto/hmac"
	"database/sql"
	"errors"
	"fmt"
	"math"
)

// Report says how much [Ledger.Verify] found sound.
type Report struct {
	Events      int64  `json:"events"`
	Checkpoints int64  `json:"checkpoints"`
	PublicKey   string `json:"public_key"`
	Archived    int64  `json:"archived,omitempty"` // the entries up to this one were moved to files
}

// Fault is the first thing wrong with a ledger.
type Fault struct {
	Seq     int64  `json:"seq"`
	Problem string `json:"problem"` // "altered", "removed" or "reordered"
	Detail  string `json:"detail"`
}

func (f *Fault) Error() string { return fmt.Sprintf("entry %d was %s: %s", f.Seq, f.Problem, f.Detail) }

// Verify checks every entry and checkpoint up to the present end, in constant
// memory, and hands each sound entry to visit, which may be nil. Damage is
// returned as a [*Fault]. An error from visit ends the walk too.
func (l *Ledger) Verify(ctx context.Context, visit func(Event) error) (Report, error) {
	l.moving.RLock()
	defer l.moving.RUnlock()
	return l.verify(ctx, func(r *row, _ position) error {
		if visit == nil {
			return nil
		}
		return visit(r.event())
	})
}

func (l *Ledger) verify(ctx context.Context, visit func(*row, position) error) (Report, error) {
	l.mu.Lock()
	end := l.head
	l.mu.Unlock()

	start, err := l.start(ctx)
	if err != nil {
		return Report{}, err
	}
	w := &walk{l: l, at: start, report: Report{PublicKey: l.keys.public, Archived: start.seq}}
	if err := w.nextCheckpoint(ctx); err != nil {
		return w.report, err
	}
	for r, err := range l.rows(ctx, Query{After: math.MinInt64, Before: end.seq + 1}) {
		if err == nil {
			err = w.step(ctx, r)
		}
		if err != nil {
			return w.report, err
		}
		if err := visit(r, w.at); err != nil {
			return w.report, fmt.Errorf("entry %d: %w", r.seq, err)
		}
	}
	return w.report, w.finish(ctx, end)
}

// walk is a verification in progress.
type walk struct {
	l      *Ledger
	report Report
	at     position
	dueSeq int64 // the next checkpoint; 0 when there is none
	due    []byte
}

// follows returns the place that r has directly after prev, and whether it was written there.
func (l *Ledger) follows(prev position, r *row) (next position, sound bool) {
	next = position{prev.seq + 1, r.hashAfter(prev)}
	return next, r.seq == next.seq && (r.packed || bytes.Equal(r.hash, next.hash[:])) && l.tagged(r, next.hash)
}

func (l *Ledger) tagged(r *row, hash digest) bool {
	tag := l.keys.tag(hash)
	if r.packed {
		tag = tag[:packedTag]
	}
	return hmac.Equal(r.tag, tag)
}

func (w *walk) step(ctx context.Context, r *row) error {
	next, sound := w.l.follows(w.at, r)
	if !sound {
		return w.diagnose(ctx, r)
	}
	if r.kind == kindHeadLost {
		return &Fault{r.seq, "removed", "the signed head was missing when this entry took its place, so later entries may have been cut off"}
	}
	w.at = next
	w.report.Events++
	if w.dueSeq != next.seq {
		return nil
	}
	if signed, err := w.l.keys.openCheckpoint(w.due); err != nil || signed != next {
		return &Fault{r.seq, "altered", "its signed checkpoint does not match"}
	}
	w.report.Checkpoints++
	return w.nextCheckpoint(ctx)
}

func (w *walk) nextCheckpoint(ctx context.Context) error {
	err := w.l.db.QueryRowContext(ctx, "SELECT seq, note FROM checkpoints WHERE seq > ? ORDER BY seq LIMIT 1", w.at.seq).Scan(&w.dueSeq, &w.due)
	if errors.Is(err, sql.ErrNoRows) {
		w.dueSeq = 0
		return nil
	}
	return err
}

// diagnose says why r is not the entry that should come next, by looking for
// that entry further on.
func (w *walk) diagnose(ctx context.Context, r *row) error {
	want := w.at.seq + 1
	for later, err := range w.l.rows(ctx, Query{After: want}) {
		if err != nil {
			return err
		}
		if w.l.tagged(later, later.hashAfter(w.at)) {
			return &Fault{want, "reordered", fmt.Sprintf("it now stands at %d", later.seq)}
		}
	}
	if r.seq > want {
		return &Fault{want, "removed", fmt.Sprintf("the ledger goes on at %d", r.seq)}
	}
	if hash := r.hashAfter(w.at); !bytes.Equal(r.hash, hash[:]) {
		return &Fault{r.seq, "altered", "its content does not match its hash"}
	}
	return &Fault{r.seq, "altered", "its hash was not made with this ledger's key"}
}

// finish checks that the walk reached end, and that nothing was put beyond it.
func (w *walk) finish(ctx context.Context, end position) error {
	if w.at.seq < end.seq {
		return &Fault{w.at.seq + 1, "removed", fmt.Sprintf("the ledger stops at %d, but had reached %d", w.at.seq, end.seq)}
	}
	if w.at != end {
		return &Fault{end.seq, "altered", "it does not match the signed head"}
	}
	// A pack that overlaps another has entries that the walk passed over.
	var beyond sql.NullInt64
	err := w.l.db.QueryRowContext(ctx, "SELECT min(first) FROM (SELECT first, lag(last) OVER (ORDER BY last) AS before FROM packs) WHERE first <= before").Scan(&beyond)
	if err == nil && !beyond.Valid {
		w.l.mu.Lock()
		defer w.l.mu.Unlock()
		err = w.l.db.QueryRowContext(ctx, "SELECT min(seq) FROM (SELECT seq FROM events WHERE seq > ?1 UNION ALL SELECT last FROM packs WHERE last > ?1)", w.l.head.seq).Scan(&beyond)
	}
	if err != nil {
		return err
	}
	if beyond.Valid {
		return &Fault{beyond.Int64, "altered", "this ledger never wrote it"}
	}
	return nil
}
