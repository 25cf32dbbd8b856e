package browser

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/target"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/internal/text/ocr"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Options configure a browser.
type Options struct {
	// Program is the path that [Spec] was given.
	Program string
	// KeyHash is the base64 SHA-256 of the public key of the proxy's CA.
	KeyHash string
}

// Browser is one Chromium. Besides a [screen.Surface], it is a
// [screen.Scripter], a [screen.Reader] and a [screen.Logger].
type Browser struct {
	box    *sandbox.Box
	tabs   *tabs
	camera *camera
	hands  *hands
	last   atomic.Pointer[func()]
}

var _ interface {
	screen.Surface
	screen.Scripter
	screen.Reader
	screen.Logger
} = (*Browser)(nil)

const startPatience = 60 * time.Second

// Start runs Chromium in a box made from [Spec], and returns once it shows a
// blank page. ctx bounds only the start. The browser owns the box from then on.
func Start(ctx context.Context, box *sandbox.Box, o Options) (*Browser, error) {
	process, err := box.Exec(ctx, sandbox.Command{Argv: arguments(o), Pipe: true})
	if err != nil {
		return nil, fmt.Errorf("start Chromium: %w", err)
	}
	lastWords := make(chan string, 1)
	go func() { _, _ = io.Copy(io.Discard, process.Stdout) }() // it ends with the process
	go func() {
		said, _ := io.ReadAll(io.LimitReader(process.Stderr, 8<<10))
		lastWords <- strings.TrimSpace(string(said))
		_, _ = io.Copy(io.Discard, process.Stderr)
	}()

	conn := devtools.New(process.Pipe)
	ts := newTabs(conn, box)
	eye := &camera{tabs: ts, reader: ocr.New(box)}
	b := &Browser{box: box, tabs: ts, camera: eye, hands: &hands{tabs: ts, camera: eye, box: box}}
	go func() {
		conn.Serve(ts.onEvent)
		ts.update(func() { ts.dead = true })
	}()
	devtools.Start(b.tabs.root, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allowAndName", DownloadPath: downloadDir, EventsEnabled: new(true),
	})
	devtools.Start(b.tabs.root, target.SetAutoAttach, attachTo("page"))

	ready, err := b.tabs.until(ctx, startPatience, func() bool { return b.tabs.current != nil && b.tabs.current.main.doc != nil })
	if ready {
		return b, nil
	}
	_ = b.Close() // the failure to start is what matters
	if ctx.Err() != nil {
		return nil, err
	}
	said := <-lastWords
	return nil, tool.Fail("browser_failed", "Chromium did not start. The person can run belay doctor. It said: %q", said[max(0, len(said)-600):])
}

// UseRefs makes the browser take its refs from a run's. Call it before the first capture.
func (b *Browser) UseRefs(refs *screen.Refs) { b.tabs.update(func() { b.tabs.refs = refs }) }

// Tracer returns what follows the browser's requests back to their causes.
func (b *Browser) Tracer() screen.Tracer { return tracer{b.tabs.tracer, b.tabs} }

// Resting reports whether no action is under way, and none has been for a while.
func (b *Browser) Resting(while time.Duration) bool {
	return locked(b.tabs, func() bool { return b.tabs.act == nil && time.Since(b.tabs.acted) >= while })
}

// Done is closed when the browser has ended.
func (b *Browser) Done() <-chan struct{} { return b.tabs.conn.Done() }

// Close ends the browser and its sandbox.
func (b *Browser) Close() error {
	if last := b.last.Load(); last != nil {
		(*last)()
	}
	_ = b.tabs.conn.Close() // it may have ended by itself
	return b.box.Close()
}
