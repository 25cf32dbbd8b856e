package x11

import (
	"context"
	"errors"
	"image"
	"slices"
	"time"

	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"
)

// Button is a pointer button. The wheel is four of them.
type Button byte

// The buttons.
const (
	Left Button = iota + 1
	Middle
	Right
	WheelUp
	WheelDown
	WheelLeft
	WheelRight
)

func (d *Display) fake(kind, detail byte, at image.Point) {
	xtest.FakeInput(d.conn, kind, detail, 0, d.root, int16(at.X), int16(at.Y), 0)
}

// Move puts the pointer at a point of the display.
func (d *Display) Move(ctx context.Context, to image.Point) error {
	return exchange(ctx, func() error {
		d.fake(xproto.MotionNotify, 0, to)
		return d.sync()
	})
}

// Button presses or releases a button where the pointer is.
func (d *Display) Button(ctx context.Context, b Button, down bool) error {
	return exchange(ctx, func() error {
		if down {
			d.fake(xproto.ButtonPress, byte(b), image.Point{})
		} else {
			d.fake(xproto.ButtonRelease, byte(b), image.Point{})
		}
		return d.sync()
	})
}

// Click presses and releases a button count times, with the keys held.
func (d *Display) Click(ctx context.Context, b Button, count int, held []Key) error {
	d.keys.Lock()
	defer d.keys.Unlock()
	return exchange(ctx, func() error {
		l, err := d.layout()
		if err != nil {
			return err
		}
		d.holding(l, held, func() {
			for i := 0; i < count && err == nil; i++ {
				// After a layout GTK 4 makes up a motion, unless a real one comes first. If it does so
				// between reading the press and the release, it finds the button up and drops the click.
				if i == 0 || b < WheelUp {
					d.fake(xproto.MotionNotify, 0, l.pointer)
				}
				d.fake(xproto.ButtonPress, byte(b), image.Point{})
				d.fake(xproto.ButtonRelease, byte(b), image.Point{})
				// Openbox takes each press before the app does, and can swallow one that comes while it handles the last.
				if b < WheelUp {
					err = d.awaitManager()
				}
			}
		})
		return errors.Join(err, d.sync())
	})
}

// Press strikes keys one after another, with the held ones down. A key that
// the layout lacks is first mapped onto a spare one.
func (d *Display) Press(ctx context.Context, keys, held []Key) error {
	d.keys.Lock()
	defer d.keys.Unlock()
	for len(keys) > 0 {
		var struck int
		var full bool
		err := exchange(ctx, func() error {
			l, err := d.layout()
			if err != nil {
				return err
			}
			struck, full = d.prepare(l, keys)
			d.holding(l, held, func() {
				for _, key := range keys[:struck] {
					d.strike(l, key)
				}
			})
			return d.sync()
		})
		if err != nil {
			return err
		}
		if keys = keys[struck:]; len(keys) == 0 {
			break
		}
		// A program looks a key up when it reads the event, not when it was sent,
		// so a spare key cannot be mapped again until the program has caught up.
		if !d.drain(ctx, patience) {
			select {
			case <-time.After(catchUp):
			case <-ctx.Done():
			}
		}
		if full {
			d.borrowed = 0
		}
	}
	return nil
}

const (
	burst   = 200                    // keys sent before waiting for the program
	catchUp = 300 * time.Millisecond // allowed to a program that cannot be asked

	// Codes from here up are media keys on every layout, and are borrowed for typing.
	firstSpare, spares = 150, 50
)

type place struct {
	code    byte
	shifted bool
}

// layout says where each key is on the keyboard as it is mapped now, and where the pointer is.
type layout struct {
	places  map[Key]place
	pointer image.Point
}

func (d *Display) layout() (*layout, error) {
	setup := xproto.Setup(d.conn)
	pointer := xproto.QueryPointer(d.conn, d.root)
	mapping, err := xproto.GetKeyboardMapping(d.conn, setup.MinKeycode, byte(setup.MaxKeycode-setup.MinKeycode+1)).Reply()
	if err != nil {
		return nil, err
	}
	state, err := pointer.Reply()
	if err != nil {
		return nil, err
	}
	// In a layout's second group only keys that are the same in both can be trusted.
	const groupBits = 3 << 13
	otherGroup := state.Mask&groupBits != 0
	l := &layout{places: map[Key]place{}, pointer: image.Pt(int(state.RootX), int(state.RootY))}
	width := int(mapping.KeysymsPerKeycode)
	for level := range min(width, 2) {
		for i := 0; i+width <= len(mapping.Keysyms); i += width {
			key, code := Key(mapping.Keysyms[i+level]), int(setup.MinKeycode)+i/width
			isSpare := code >= firstSpare && code < firstSpare+spares
			if isSpare && code-firstSpare >= d.borrowed || key == 0 || otherGroup && !isSpare && key.printable() {
				continue
			}
			if _, known := l.places[key]; !known {
				l.places[key] = place{byte(code), level == 1}
			}
		}
	}
	if state.Mask&xproto.ModMaskLock != 0 {
		d.strike(l, capsLock)
	}
	return l, nil
}

// prepare maps the missing keys among the first n, and reports whether it
// stopped there for want of spare ones.
func (d *Display) prepare(l *layout, keys []Key) (n int, full bool) {
	var added []xproto.Keysym
	first := firstSpare + d.borrowed
	for ; n < min(len(keys), burst); n++ {
		if _, known := l.places[keys[n]]; known {
			continue
		}
		if full = d.borrowed == spares; full {
			break
		}
		l.places[keys[n]] = place{code: byte(firstSpare + d.borrowed)}
		d.borrowed++
		added = append(added, xproto.Keysym(keys[n]), xproto.Keysym(keys[n])) // twice, or X would lower its case
	}
	if len(added) > 0 {
		xproto.ChangeKeyboardMapping(d.conn, byte(len(added)/2), xproto.Keycode(first), 2, added)
	}
	return n, full
}

func (d *Display) strike(l *layout, key Key) {
	at, known := l.places[key]
	if !known {
		return
	}
	var held []Key
	if at.shifted {
		held = []Key{Shift}
	}
	d.holding(l, held, func() {
		d.fake(xproto.KeyPress, at.code, image.Point{})
		d.fake(xproto.KeyRelease, at.code, image.Point{})
	})
}

func (d *Display) holding(l *layout, held []Key, f func()) {
	for _, key := range held {
		d.fake(xproto.KeyPress, l.places[key].code, image.Point{})
	}
	f()
	for _, key := range slices.Backward(held) {
		d.fake(xproto.KeyRelease, l.places[key].code, image.Point{})
	}
}
