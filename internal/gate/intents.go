package gate

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// intents is the one record of which writes were sent, and so the one place that
// keeps any from being sent twice. An intent is on disk before its write leaves,
// and stays until the write is known to have arrived or not.
type intents struct {
	j    *journal
	rows *store.Table[event.Write]

	mu      sync.Mutex    // guards the fields below
	open    []event.Write // in flight or unanswered, oldest first; replaced, never changed
	settled chan struct{} // closed and replaced when open is
}

func (in *intents) replace(open []event.Write) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.settled != nil {
		close(in.settled)
	}
	in.open, in.settled = open, make(chan struct{})
}

// standing returns the open writes that match. The last attempt stands for those
// that it was a resend of; if it turns out not to have been sent, they count again.
func (in *intents) standing(match func(event.Write) bool) (writes []event.Write, settled <-chan struct{}) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i, w := range in.open {
		if match(w) && !slices.ContainsFunc(in.open[i+1:], func(later event.Write) bool { return later.Key == w.Key }) {
			writes = append(writes, w)
		}
	}
	return writes, in.settled
}

// earlier returns the project's open write that a would repeat, if there is one.
func (r *Run) earlier(a Action) (found *event.Write) {
	writes, _ := r.gate.standing(func(w event.Write) bool {
		return w.Project == r.info.Project && (w.Digest == a.Digest || a.Likeness != "" && w.Likeness == a.Likeness)
	})
	writes = slices.DeleteFunc(writes, func(w event.Write) bool { return w.Fate == event.InFlight && r.worksBeside(w.Run) })
	for _, w := range writes {
		if found == nil || w.Digest == a.Digest || found.Digest != a.Digest && w.Fate == event.Unknown {
			found = &w
		}
	}
	return found
}

// worksBeside reports whether another live run is of the same batch.
func (r *Run) worksBeside(id string) bool {
	other, live := r.gate.Run(id)
	return live && other != r && r.batch != "" && other.batch == r.batch && other.info.Person == r.info.Person
}

func (in *intents) intend(ctx context.Context, w event.Write) error {
	if err := in.rows.Put(ctx, w.ID, w); err != nil {
		return err
	}
	if err := in.recordWrite(ctx, "agent", w); err != nil {
		return errors.Join(err, in.rows.Delete(ctx, w.ID))
	}
	in.replace(append(slices.Clip(in.open), w))
	return nil
}

func (in *intents) recordWrite(ctx context.Context, actor string, w event.Write) error {
	_, err := in.j.record(ctx, ledger.Event{Run: w.Run, Project: w.Project, Step: w.Step, Actor: actor}, w)
	return err
}

// settle records what became of a write, and reports whether it was open.
func (in *intents) settle(ctx context.Context, actor, id string, fate event.Fate, detail string) (bool, error) {
	open := slices.Clone(in.open)
	at := slices.IndexFunc(open, func(w event.Write) bool { return w.ID == id })
	if at < 0 {
		return false, nil
	}
	if fate != event.Done && fate != event.NotSent && fate != event.Unknown {
		return true, tool.Fail("bad_fate", "%q is no fate. Use done or not_sent.", fate)
	}
	w := &open[at]
	w.Fate, w.Detail = fate, clip(in.j.config.Redact(detail), 500)
	rows := map[string]*event.Write{id: nil}
	if fate == event.Unknown {
		rows[id] = w
	}
	for _, attempt := range open[:at] {
		if fate == event.Done && attempt.Key == w.Key {
			rows[attempt.ID] = nil
		}
	}
	err := in.recordWrite(ctx, actor, *w)
	if err == nil {
		err = in.rows.Change(ctx, rows)
	}
	if err != nil {
		// Its sender is told of a failure, and will try again. A restart would find it unknown too.
		w.Fate, w.Detail, rows = event.Unknown, "what became of it could not be recorded", nil
	}
	in.replace(slices.DeleteFunc(open, func(w event.Write) bool { row, changed := rows[w.ID]; return changed && row == nil }))
	return true, err
}

// SettleWrite records the fate of an earlier write that was [Unknown], and so
// of every attempt that it was a resend of.
func (in *intents) SettleWrite(ctx context.Context, actor, id string, fate event.Fate, detail string) error {
	in.j.turn.Lock()
	defer in.j.unlock()
	last, _ := in.standing(func(w event.Write) bool { return w.ID == id && w.Fate == event.Unknown })
	if len(last) == 0 {
		return tool.Fail("no_such_write", "No write of unknown fate has the id %q. `belay writes` lists them.", id)
	}
	for _, attempt := range in.open {
		if attempt.Key == last[0].Key {
			if _, err := in.settle(ctx, actor, attempt.ID, fate, detail); err != nil {
				return err
			}
		}
	}
	return nil
}

// UnknownWrites returns the writes whose fate is unknown, newest first.
func (in *intents) UnknownWrites() []event.Write {
	writes, _ := in.standing(func(w event.Write) bool { return w.Fate == event.Unknown })
	slices.Reverse(writes)
	return append([]event.Write{}, writes...)
}

// Writes returns what became of each write that a run began after a ledger entry,
// oldest first: its last entry. An intent is dropped once settled, but these stay.
func (in *intents) Writes(ctx context.Context, run string, after int64) (writes []ledger.Typed[event.Write], err error) {
	if err := in.unarchived(ctx, run, after); err != nil {
		return nil, err
	}
	for e, err := range ledger.Select[event.Write](ctx, in.j.config.Ledger, ledger.Query{Run: run, After: after}) {
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(writes, func(w ledger.Typed[event.Write]) bool { return w.Data.ID == e.Data.ID }); i >= 0 {
			writes[i] = e
		} else if e.Data.Fate == event.InFlight { // otherwise it settles one from before
			writes = append(writes, e)
		}
	}
	return writes, nil
}

// unarchived fails if a run's writes may have left the ledger, so that none passes for never sent.
func (in *intents) unarchived(ctx context.Context, run string, after int64) error {
	if archived, err := in.j.config.Ledger.Archived(ctx); err != nil || archived <= after {
		return err
	}
	for _, err := range ledger.Select[event.RunStart](ctx, in.j.config.Ledger, ledger.Query{Run: run, Limit: 1}) {
		return err
	}
	return tool.Fail("archived", "What %s sent is in an archive of the ledger, so Belay cannot tell whether this was done. Look on the site.", run)
}

// Unsettled returns the project's earlier write with this digest, if it is in
// flight or of unknown fate, so that a caller can read it back first.
func (r *Run) Unsettled(digest string) (event.Write, bool) {
	if w := r.earlier(Action{Digest: digest}); w != nil {
		return *w, true
	}
	return event.Write{}, false
}

// Unanswered returns the run's writes that have no answer, oldest first. Until
// ctx ends, it waits for those that are in flight.
func (r *Run) Unanswered(ctx context.Context) []event.Write {
	for {
		writes, settled := r.gate.standing(func(w event.Write) bool { return w.Run == r.id })
		if !slices.ContainsFunc(writes, func(w event.Write) bool { return w.Fate == event.InFlight }) {
			return writes
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return writes
		}
	}
}
