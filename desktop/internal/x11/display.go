// Package x11 sees and drives a private X display: its windows, its pixels,
// where they change, and its pointer and keyboard through XTEST.
//
// The server runs in the app's sandbox, so it is untrusted: replies are bounded
// in size, a malformed one is an error, and no call outlasts its context.
package x11

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"net"
	"sync"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/damage"
	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"
)

// patience bounds one exchange with the server.
const patience = 10 * time.Second

// ErrHung means that the display's server did not answer.
var ErrHung = errors.New("the display does not answer")

// Watcher is told of changes as they happen. Its methods must not block.
type Watcher interface {
	Drawn(image.Rectangle)
	WindowsChanged()
}

// Display is a connection to an X server.
type Display struct {
	Bounds image.Rectangle

	raw   net.Conn
	conn  *xgb.Conn
	root  xproto.Window
	probe xproto.Window
	atoms map[string]xproto.Atom // read-only after Connect
	pongs chan uint32

	keys     sync.Mutex // guards the keyboard's mapping and the three below
	borrowed int        // how many spare keys have been mapped since they were last all free
	pings    uint32
	probes   uint32
}

// Connect speaks X over raw, which it closes when the display is closed.
func Connect(ctx context.Context, raw net.Conn, w Watcher) (*Display, error) {
	xgb.Logger.SetOutput(io.Discard) // it reports each closed connection as a fault
	d := &Display{raw: raw, atoms: map[string]xproto.Atom{}, pongs: make(chan uint32, 16)}
	g := newGuard(raw, w, d.pongs)
	err := exchange(ctx, func() (err error) {
		if d.conn, err = xgb.NewConnNet(g); err != nil {
			return err
		}
		go func() { // errors of unchecked requests arrive here
			for {
				if event, failure := d.conn.WaitForEvent(); event == nil && failure == nil {
					return
				}
			}
		}()
		screen := xproto.Setup(d.conn).DefaultScreen(d.conn)
		d.root, d.Bounds = screen.Root, image.Rect(0, 0, int(screen.WidthInPixels), int(screen.HeightInPixels))
		if screen.RootDepth != 24 || d.Bounds.Dx()*d.Bounds.Dy()*4 > maxReply {
			return fmt.Errorf("a display of %v at depth %d is not supported", d.Bounds.Size(), screen.RootDepth)
		}
		return errors.Join(xtest.Init(d.conn), d.intern(), d.makeProbe(g), d.watch(g))
	})
	if err != nil {
		_ = raw.Close()
		return nil, fmt.Errorf("connect to the display: %w", err)
	}
	return d, nil
}

func (d *Display) intern() error {
	cookies := map[string]xproto.InternAtomCookie{}
	for _, name := range []string{
		"WM_PROTOCOLS", "_NET_WM_PING", "_NET_WM_NAME", "_NET_WM_STATE", "_NET_WM_STATE_MODAL", "_NET_ACTIVE_WINDOW",
		"_NET_CLIENT_LIST_STACKING", "_NET_CLOSE_WINDOW", "_NET_WM_WINDOW_TYPE", "_NET_WM_WINDOW_TYPE_DIALOG",
		"_NET_WM_WINDOW_TYPE_SPLASH", "_NET_WM_WINDOW_TYPE_TOOLTIP", "_GTK_FRAME_EXTENTS", "AT_SPI_BUS",
	} {
		cookies[name] = xproto.InternAtom(d.conn, false, uint16(len(name)), name)
	}
	for name, cookie := range cookies {
		reply, err := cookie.Reply()
		if err != nil {
			return err
		}
		d.atoms[name] = reply.Atom
	}
	return nil
}

// watch subscribes to drawing and to windows coming and going. It does without
// damage.Init, which writes to a map that every other connection is reading.
func (d *Display) watch(g *guard) error {
	const name = "DAMAGE"
	extension, err := xproto.QueryExtension(d.conn, uint16(len(name)), name).Reply()
	if err != nil {
		return err
	}
	if !extension.Present {
		return errors.New("the server has no DAMAGE extension")
	}
	d.conn.ExtLock.Lock()
	d.conn.Extensions[name] = extension.MajorOpcode
	d.conn.ExtLock.Unlock()
	g.damageEvent.Store(uint32(extension.FirstEvent))
	if _, err := damage.QueryVersion(d.conn, 1, 1).Reply(); err != nil {
		return err
	}
	id, err := damage.NewDamageId(d.conn)
	if err != nil {
		return err
	}
	damage.Create(d.conn, id, xproto.Drawable(d.root), damage.ReportLevelRawRectangles)
	mask := []uint32{xproto.EventMaskSubstructureNotify | xproto.EventMaskStructureNotify | xproto.EventMaskPropertyChange}
	return xproto.ChangeWindowAttributesChecked(d.conn, d.root, xproto.CwEventMask, mask).Check()
}

// Advertise tells programs on the display where the accessibility bus is. Qt 5 looks nowhere else.
func (d *Display) Advertise(ctx context.Context, address string) error {
	return exchange(ctx, func() error {
		return xproto.ChangePropertyChecked(d.conn, xproto.PropModeReplace, d.root, d.atoms["AT_SPI_BUS"], xproto.AtomString,
			8, uint32(len(address)), []byte(address)).Check()
	})
}

// Close ends the connection and every call in flight.
func (d *Display) Close() error { return d.raw.Close() }

// Sync returns when the server has handled all that was sent, and the watcher
// has been told of all that it drew before then.
func (d *Display) Sync(ctx context.Context) error { return exchange(ctx, d.sync) }

func (d *Display) sync() error {
	_, err := xproto.GetInputFocus(d.conn).Reply()
	return err
}

// exchange runs f, whose calls take no context and panic on a short reply.
// What f writes may be read only if exchange returns nil.
func exchange(ctx context.Context, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			if problem := recover(); problem != nil {
				done <- fmt.Errorf("malformed reply from the display: %v", problem)
			}
		}()
		done <- f()
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience):
		return ErrHung
	}
}

// Capture returns the pixels of a part of the display, in the display's coordinates.
func (d *Display) Capture(ctx context.Context, area image.Rectangle) (*image.RGBA, error) {
	area = area.Intersect(d.Bounds)
	if area.Empty() {
		return &image.RGBA{}, nil
	}
	var pixels []byte
	err := exchange(ctx, func() error {
		reply, err := xproto.GetImage(d.conn, xproto.ImageFormatZPixmap, xproto.Drawable(d.root),
			int16(area.Min.X), int16(area.Min.Y), uint16(area.Dx()), uint16(area.Dy()), ^uint32(0)).Reply()
		if err != nil {
			return err
		}
		if pixels = reply.Data; len(pixels) != 4*area.Dx()*area.Dy() {
			return errors.New("the display sent a picture of the wrong size")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(pixels); i += 4 {
		pixels[i], pixels[i+2], pixels[i+3] = pixels[i+2], pixels[i], 0xff
	}
	return &image.RGBA{Pix: pixels, Stride: 4 * area.Dx(), Rect: area}, nil
}
