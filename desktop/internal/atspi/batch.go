package atspi

import (
	"context"
	"errors"
	"time"

	"github.com/godbus/dbus/v5"
)

// Patience is how long an app may go without answering anything.
const Patience = 5 * time.Second

// workingPatience is the same for an app that is seen to be computing.
const workingPatience = 20 * time.Second

// maxInFlight keeps a batch under the bus's limit on pending replies.
const maxInFlight = 512

var (
	// ErrHung means that the app did not answer within [Patience].
	ErrHung = errors.New("the app does not answer")
	// ErrGone means that the app has left the bus.
	ErrGone = errors.New("the app has gone")
	// ErrRefused means that the app answered that it did not do what was asked.
	ErrRefused = errors.New("the app refused")
)

const prefix = "org.a11y.atspi."

// reply is the body of an answer, or nil if the app answered with an error.
type reply []any

// as returns value i of a reply, or the zero T if it is missing or of another type.
func as[T any](r []any, i int) T {
	var value T
	if i < len(r) {
		if variant, ok := r[i].(dbus.Variant); ok {
			value, _ = variant.Value().(T)
		} else {
			value, _ = r[i].(T)
		}
	}
	return value
}

func integer(r []any, i int) int { return int(as[int32](r, i)) }

// pathOf decodes an object reference, giving "" for the null one.
func pathOf(reference []any) Path {
	if path := as[Path](reference, 1); path != "/org/a11y/atspi/null" {
		return path
	}
	return ""
}

type question struct {
	path   Path
	method string
	args   []any
	then   func(reply)
	call   *dbus.Call
}

// batch pipelines calls to one app. A callback may ask more; all of them run
// on the goroutine that calls wait, in the order of asking.
type batch struct {
	conn    *dbus.Conn
	name    string
	working func(context.Context) bool // may be nil
	queue   []question
}

func (b *batch) ask(path Path, method string, then func(reply), args ...any) {
	b.queue = append(b.queue, question{path: path, method: prefix + method, args: args, then: then})
}

func (b *batch) get(path Path, iface, property string, then func(reply)) {
	b.queue = append(b.queue, question{
		path: path, method: "org.freedesktop.DBus.Properties.Get", args: []any{prefix + iface, property}, then: then,
	})
}

// getAll reads several properties, in one call where the toolkit allows.
func (b *batch) getAll(o *Object, iface string, properties []string, then func(values reply)) {
	values := make(reply, len(properties))
	if o.Owner.Toolkit == Qt {
		for i, property := range properties {
			b.get(o.Path, iface, property, func(body reply) { values[i] = as[any](body, 0) })
		}
		b.after(func() { then(values) })
		return
	}
	b.queue = append(b.queue, question{
		path: o.Path, method: "org.freedesktop.DBus.Properties.GetAll", args: []any{prefix + iface},
		then: func(body reply) {
			for i, property := range properties {
				values[i] = as[map[string]dbus.Variant](body, 0)[property].Value()
			}
			then(values)
		},
	})
}

// after runs then once everything asked so far has been answered.
func (b *batch) after(then func()) {
	b.queue = append(b.queue, question{then: func(reply) { then() }})
}

func (b *batch) wait(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.NewTimer(Patience)
	defer silence.Stop()
	for sent := 0; len(b.queue) > 0; sent-- {
		for ; sent < min(len(b.queue), maxInFlight); sent++ {
			if q := &b.queue[sent]; q.method != "" {
				q.call = b.conn.Object(b.name, q.path).GoWithContext(ctx, q.method, dbus.FlagNoAutoStart, nil, q.args...)
			}
		}
		q := b.queue[0]
		b.queue = b.queue[1:]
		if q.call == nil {
			q.then(nil)
			continue
		}
		if !b.answered(ctx, q.call, silence) {
			return ErrHung
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case q.call.Err == nil:
			q.then(append(reply{}, q.call.Body...))
		case !b.conn.Connected() || left(q.call.Err):
			return ErrGone
		default:
			q.then(nil)
		}
	}
	return nil
}

func (b *batch) answered(ctx context.Context, call *dbus.Call, silence *time.Timer) bool {
	for waited := Patience; ; waited += Patience {
		silence.Reset(Patience)
		select {
		case <-call.Done:
			return true
		case <-silence.C:
		}
		if waited >= workingPatience || b.working == nil || !b.working(ctx) {
			return len(call.Done) > 0
		}
	}
}

// left reports whether the bus answered for a peer that is no longer there.
func left(err error) bool {
	failure, ok := errors.AsType[dbus.Error](err)
	if !ok {
		return false
	}
	switch failure.Name {
	case "org.freedesktop.DBus.Error.ServiceUnknown", "org.freedesktop.DBus.Error.NameHasNoOwner", "org.freedesktop.DBus.Error.NoReply":
		return true
	}
	return false
}
