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
	l.mu.Lock()
	end := l.head
	l.mu.Unlock()

	w := &walk{l: l, report: Report{PublicKey: l.keys.public}}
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
		if visit != nil {
			if err := visit(r.event()); err != nil {
				return w.report, fmt.Errorf("entry %d: %w", r.seq, err)
			}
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

func (w *walk) step(ctx context.Context, r *row) error {
	next := position{w.at.seq + 1, r.hashAfter(w.at)}
	if r.seq != next.seq || !bytes.Equal(r.hash, next.hash[:]) || !hmac.Equal(r.tag, w.l.keys.tag(next.hash)) {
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
		if hmac.Equal(later.tag, w.l.keys.tag(later.hashAfter(w.at))) {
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
	w.l.mu.Lock()
	defer w.l.mu.Unlock()
	var beyond sql.NullInt64
	if err := w.l.db.QueryRowContext(ctx, "SELECT min(seq) FROM events WHERE seq > ?", w.l.head.seq).Scan(&beyond); err != nil {
		return err
	}
	if beyond.Valid {
		return &Fault{beyond.Int64, "altered", "this ledger never wrote it"}
	}
	return nil
}
