package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
)

// Query selects events. The zero value selects all, oldest first.
type Query struct {
	Run, Project string
	Kinds        []string
	After        int64 // only events with a greater Seq
	Before       int64 // if not 0, only events with a smaller Seq
	Newest       bool  // newest first
	Limit        int   // 0: no limit
}

// A page of rows ends at whichever of these comes first.
const (
	pageRows  = 512
	pageBytes = 1 << 20
)

// Events yields the events that q selects. It reads a page at a time and holds
// nothing in between, so the loop's body may be slow, and may append.
func (l *Ledger) Events(ctx context.Context, q Query) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for r, err := range l.rows(ctx, q) {
			if err != nil {
				yield(Event{}, err)
				return
			}
			if !yield(r.event(), nil) {
				return
			}
		}
	}
}

func (l *Ledger) rows(ctx context.Context, q Query) iter.Seq2[*row, error] {
	return func(yield func(*row, error) bool) {
		q, left := q, q.Limit
		if left <= 0 {
			left = math.MaxInt
		}
		for more := true; more && left > 0; {
			page, goesOn, err := l.page(ctx, &q, min(left, pageRows))
			if err != nil {
				yield(nil, fmt.Errorf("read the ledger: %w", err))
				return
			}
			for _, r := range page[:min(left, len(page))] {
				if !yield(r, nil) {
					return
				}
			}
			more, left = goesOn, left-len(page)
		}
	}
}

// page reads on, from a pack or from the newer entries, and moves q past what it has read.
func (l *Ledger) page(ctx context.Context, q *Query, limit int) (page []*row, more bool, err error) {
	tx, err := l.db.BeginTx(ctx, nil) // entries may be packed at any moment
	if err != nil {
		return nil, false, err
	}
	defer tx.Rollback() //nolint:errcheck // it only reads
	var packed int64
	if err := tx.QueryRowContext(ctx, "SELECT coalesce(max(last), 0) FROM packs").Scan(&packed); err != nil {
		return nil, false, err
	}
	inPacks := packed > 0 && q.After < packed
	if inPacks && (!q.Newest || q.Before > 0 && q.Before <= packed+1) {
		return q.fromPack(ctx, tx, packed)
	}
	newer := *q
	if inPacks {
		newer.After = packed
	}
	switch page, more, err = newer.fromTable(ctx, tx, limit); {
	case !more:
		q.Before, more = packed+1, inPacks
	case q.Newest:
		q.Before = page[len(page)-1].seq
	default:
		q.After = page[len(page)-1].seq
	}
	return page, more, err
}

// What pack_keys has in front of a run's id, a project and a kind.
const runKey, projectKey, kindKey = "r", "p", "k"

func (q *Query) fromPack(ctx context.Context, tx *sql.Tx, packed int64) (page []*row, more bool, err error) {
	from, args := "packs", []any{}
	switch {
	case q.Run != "":
		args = append(args, runKey+q.Run)
	case len(q.Kinds) > 0:
		for _, kind := range q.Kinds {
			args = append(args, kindKey+kind)
		}
	case q.Project != "":
		args = append(args, projectKey+q.Project)
	}
	where, order := "last > ? AND last < ? AND first < ?", "last"
	if len(args) > 0 {
		from, where = "pack_keys CROSS JOIN packs USING (last)", "key IN (?"+strings.Repeat(",?", len(args)-1)+") AND "+where
	}
	before := int64(math.MaxInt64 - packRows)
	if q.Before > 0 {
		before = min(before, q.Before)
	}
	if q.Newest {
		order += " DESC"
	}
	var first, last int64
	var entries []byte
	err = tx.QueryRowContext(ctx, "SELECT first, last, entries FROM packs WHERE last = (SELECT last FROM "+from+" WHERE "+where+" ORDER BY "+order+" LIMIT 1)",
		append(args, q.After, before+packRows, before)...).Scan(&first, &last, &entries)
	if errors.Is(err, sql.ErrNoRows) {
		q.After = packed
		return nil, !q.Newest, nil
	} else if err != nil {
		return nil, false, err
	}
	page, err = decodePack(first, last, entries)
	if page = slices.DeleteFunc(page, func(r *row) bool { return !q.selects(r) }); q.Newest {
		slices.Reverse(page)
		q.Before = first
	} else {
		q.After = last
	}
	return page, true, err
}

func (q Query) selects(r *row) bool {
	return r.seq > q.After && (q.Before <= 0 || r.seq < q.Before) && (q.Run == "" || r.run == q.Run) &&
		(q.Project == "" || r.project == q.Project) && (len(q.Kinds) == 0 || slices.Contains(q.Kinds, r.kind))
}

func (q Query) fromTable(ctx context.Context, tx *sql.Tx, limit int) (page []*row, more bool, err error) {
	query, args := q.statement()
	rows, err := tx.QueryContext(ctx, query, append(args, limit)...)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	size := 0
	for size < pageBytes && rows.Next() {
		r := new(row)
		if err := rows.Scan(r.fields()...); err != nil {
			return nil, false, err
		}
		page, size = append(page, r), size+len(r.data)
	}
	return page, len(page) == limit || size >= pageBytes, rows.Err()
}

func (q Query) statement() (string, []any) {
	from, where, args := "events", "seq > ?", []any{q.After}
	and := func(condition string, arg any) { where, args = where+" AND "+condition, append(args, arg) }
	if q.Before > 0 {
		and("seq < ?", q.Before)
	}
	if q.Run != "" {
		from += " INDEXED BY events_by_run" // a run is small; a kind grows with the ledger
		and("run = ?", q.Run)
	}
	if q.Project != "" {
		and("project = ?", q.Project)
	}
	if len(q.Kinds) > 0 {
		where += " AND kind IN (?" + strings.Repeat(",?", len(q.Kinds)-1) + ")"
		for _, kind := range q.Kinds {
			args = append(args, kind)
		}
	}
	order := "seq"
	if q.Newest {
		order += " DESC"
	}
	return "SELECT " + columns + " FROM " + from + " WHERE " + where + " ORDER BY " + order + " LIMIT ?", args
}
