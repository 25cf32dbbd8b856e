package ledger

import (
	"context"
	"fmt"
	"iter"
	"math"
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
		for left > 0 {
			page, more, err := l.page(ctx, q, min(left, pageRows))
			if err != nil {
				yield(nil, fmt.Errorf("read the ledger: %w", err))
				return
			}
			for _, r := range page {
				if !yield(r, nil) {
					return
				}
			}
			if !more {
				return
			}
			left -= len(page)
			if last := page[len(page)-1].seq; q.Newest {
				q.Before = last
			} else {
				q.After = last
			}
		}
	}
}

func (l *Ledger) page(ctx context.Context, q Query, limit int) (page []*row, more bool, err error) {
	query, args := q.statement()
	rows, err := l.db.QueryContext(ctx, query, append(args, limit)...)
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
