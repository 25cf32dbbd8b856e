package x11

import (
	"bufio"
	"errors"
	"image"
	"io"
	"net"
	"sync/atomic"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
)

// maxReply is the size of the largest reply taken: a picture of a 4K display.
const maxReply = 36 << 20

// guard stands between xgb and the server. xgb would greet the server with the
// cookie of the person's own display, and allocate whatever a reply claims to
// need. The guard also takes the events out of the stream, for the watcher.
type guard struct {
	net.Conn
	in          *bufio.Reader
	watcher     Watcher
	pongs       chan<- uint32
	damageEvent atomic.Uint32
	probe       atomic.Uint32 // our own window, which is no news

	greeted, welcomed bool
	rest              int // of the message being passed on
}

func newGuard(raw net.Conn, w Watcher, pongs chan<- uint32) *guard {
	return &guard{Conn: raw, in: bufio.NewReaderSize(raw, 64<<10), watcher: w, pongs: pongs}
}

func (g *guard) Write(p []byte) (int, error) {
	if g.greeted {
		return g.Conn.Write(p)
	}
	g.greeted = true
	_, err := g.Conn.Write([]byte{'l', 0, 11, 0, 0, 0, 0, 0, 0, 0, 0, 0}) // version 11, no credentials
	return len(p), err
}

func (g *guard) Read(p []byte) (int, error) {
	for g.rest == 0 {
		if err := g.next(); err != nil {
			return 0, err
		}
	}
	n, err := g.in.Read(p[:min(len(p), g.rest)])
	g.rest -= n
	return n, err
}

// next sizes the next message, or consumes it if it is an event.
func (g *guard) next() error {
	if !g.welcomed {
		head, err := g.in.Peek(8)
		if err != nil {
			return err
		}
		g.welcomed, g.rest = true, 8+4*int(xgb.Get16(head[6:]))
		return nil
	}
	head, err := g.in.Peek(32)
	if err != nil {
		return err
	}
	switch head[0] {
	case 0: // an error
		g.rest = 32
	case 1:
		words := xgb.Get32(head[4:])
		if words > maxReply/4 {
			return errors.New("the display's reply is too large")
		}
		g.rest = 32 + 4*int(words)
	default:
		g.event(head)
		_, err = io.CopyN(io.Discard, g.in, 32)
	}
	return err
}

func (g *guard) event(e []byte) {
	switch kind := e[0] & 0x7f; {
	case uint32(kind) == g.damageEvent.Load():
		x, y := int(int16(xgb.Get16(e[16:]))), int(int16(xgb.Get16(e[18:])))
		g.watcher.Drawn(image.Rect(x, y, x+int(xgb.Get16(e[20:])), y+int(xgb.Get16(e[22:]))))
	case kind == xproto.ClientMessage:
		select {
		case g.pongs <- xgb.Get32(e[16:]):
		default:
		}
	case kind == xproto.ConfigureNotify && xgb.Get32(e[8:]) == g.probe.Load():
	case kind == xproto.MapNotify, kind == xproto.UnmapNotify, kind == xproto.ConfigureNotify, kind == xproto.PropertyNotify:
		g.watcher.WindowsChanged()
	}
}
