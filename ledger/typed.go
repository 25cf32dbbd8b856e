package ledger

import (
	"context"
	"iter"

	"github.com/belay-host/belay/ledger/event"
)

// Record is [Ledger.Append] for Belay's own entries: the type of data sets e.Kind.
func (l *Ledger) Record(ctx context.Context, e Event, data event.Data) (seq int64, err error) {
	e.Kind = event.Kind(data)
	switch data.(type) {
	case event.Frame:
		return l.Append(ctx, e, nil)
	case event.RunStart, event.Decision, event.Mark, event.Excision:
		return l.Append(ctx, e, masked{data})
	}
	return l.Append(ctx, e, data)
}

// Decode returns e's data as a value of its kind's type in package event, or
// nil if the kind is not one of Belay's.
func (e Event) Decode() (event.Data, error) { return event.Decode(e.Kind, e.Data) }

// Typed is an entry with its data decoded.
type Typed[T event.Data] struct {
	Event
	Data T
}

// Select yields those events of q whose data is a T.
func Select[T event.Data](ctx context.Context, l *Ledger, q Query) iter.Seq2[Typed[T], error] {
	var zero T
	q.Kinds = []string{event.Kind(zero)}
	return func(yield func(Typed[T], error) bool) {
		for e, err := range l.Events(ctx, q) {
			var data event.Data
			if err == nil {
				data, err = e.Decode()
			}
			typed, _ := data.(T)
			if !yield(Typed[T]{e, typed}, err) {
				return
			}
		}
	}
}
