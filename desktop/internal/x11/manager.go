package x11

import (
	"time"

	"github.com/jezek/xgb/xproto"
)

// managerTime bounds the wait for the window manager, so that two of them still
// leave three clicks within a toolkit's double-click time.
const managerTime = 150 * time.Millisecond

// makeProbe makes the window that awaitManager resizes. It is never shown.
func (d *Display) makeProbe(g *guard) (err error) {
	if d.probe, err = xproto.NewWindowId(d.conn); err != nil {
		return err
	}
	g.probe.Store(uint32(d.probe))
	return xproto.CreateWindowChecked(d.conn, 0, d.probe, d.root, 0, 0, 1, 1, 0, xproto.WindowClassInputOnly, 0, 0, nil).Check()
}

// awaitManager returns when the window manager has dealt with all that was sent:
// a resize goes through it, and it takes its events in order. d.keys is held.
func (d *Display) awaitManager() error {
	const widths = 1000
	d.probes++
	width := 2 + d.probes%widths
	xproto.ConfigureWindow(d.conn, d.probe, xproto.ConfigWindowWidth, []uint32{width})
	for deadline := time.Now().Add(managerTime); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if now, err := xproto.GetGeometry(d.conn, xproto.Drawable(d.probe)).Reply(); err != nil || uint32(now.Width) == width {
			return err
		}
	}
	return nil
}
