package browser

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"strings"
	"sync"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/target"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/internal/text/ocr"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Options configure a browser.
type Options struct {
	// KeyHash is the base64 SHA-256 of the public key of the proxy's CA.
	KeyHash string
}

// Browser is one Chromium. Besides a [screen.Surface], it is a
// [screen.Scripter], a [screen.Reader] and a [screen.Logger].
type Browser struct {
	box      *sandbox.Box
	conn     *devtools.Conn
	reader   *ocr.Reader
	patience time.Duration // with a page that does not answer

	// mu guards the fields below, and all tabs, frames and documents. Events are
	// handled under it, so nothing waits for the browser while holding it.
	mu        sync.Mutex
	wake      chan struct{} // closed and replaced after each event
	dead      bool
	refs      *screen.Refs
	tabs      []*tab
	current   *tab
	sessions  map[devtools.Session]*session
	dialogs   []*dialog
	downloads map[string]*download
	act       *action // nil between actions
	notices   []screen.Notice
	log       []string
	secrets   page.Secrets
	origins   map[string]bool // that may hold storage
	shot      image.Point     // where the last screenshot's corner is on the page
	serial    uint32          // of the last document or upload
	actions   int             // begun, so far
	opened    int             // tabs, so far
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
	program, err := Find()
	if err != nil {
		return nil, err
	}
	process, err := box.Exec(ctx, sandbox.Command{Argv: arguments(program, o), Pipe: true})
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

	b := &Browser{
		box: box, reader: ocr.New(box), patience: answerPatience, conn: devtools.New(process.Pipe), wake: make(chan struct{}), refs: new(screen.Refs),
		sessions: map[devtools.Session]*session{}, downloads: map[string]*download{}, origins: map[string]bool{},
	}
	go func() {
		b.conn.Serve(b.onEvent)
		b.update(func() { b.dead = true })
	}()
	devtools.Start(b.root(), cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allowAndName", DownloadPath: downloadDir, EventsEnabled: new(true),
	})
	devtools.Start(b.root(), target.SetAutoAttach, attachTo("page"))

	ready, err := b.until(ctx, startPatience, func() bool { return b.current != nil && b.current.main.doc != nil })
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
func (b *Browser) UseRefs(refs *screen.Refs) { b.update(func() { b.refs = refs }) }

// Done is closed when the browser has ended.
func (b *Browser) Done() <-chan struct{} { return b.conn.Done() }

// Close ends the browser and its sandbox.
func (b *Browser) Close() error {
	_ = b.conn.Close() // it may have ended by itself
	return b.box.Close()
}

func (b *Browser) root() devtools.Session { return b.conn.Session("") }

// update changes the browser's state, and wakes whoever waits on it.
func (b *Browser) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	close(b.wake)
	b.wake = make(chan struct{})
}

// locked returns what read finds in the browser's state.
func locked[T any](b *Browser, read func() T) T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return read()
}

func errDead() error {
	return tool.Fail("browser_ended", "the browser has ended, and an action under way may have happened. Call open for a fresh one.")
}

// until waits for a condition on the browser's state, and reports whether it came about.
func (b *Browser) until(ctx context.Context, patience time.Duration, holds func() bool) (bool, error) {
	err := b.race(ctx, nil, patience, holds)
	if errors.Is(err, errOverdue) {
		return false, nil
	}
	if errors.Is(err, errInterrupted) {
		return true, nil
	}
	return false, err
}

var (
	errInterrupted = errors.New("the page cannot answer now")
	errOverdue     = errors.New("the page did not answer in time")
)

// race waits for done, unless interrupt holds of the browser's state first.
func (b *Browser) race(ctx context.Context, done <-chan struct{}, patience time.Duration, interrupt func() bool) error {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for {
		b.mu.Lock()
		dead, stop, wake := b.dead, interrupt(), b.wake
		b.mu.Unlock()
		if dead {
			return errDead()
		}
		select {
		case <-done:
			return nil
		default:
		}
		if stop {
			return errInterrupted
		}
		select {
		case <-done:
			return nil
		case <-wake:
		case <-timer.C:
			return errOverdue
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

const maxNotices = 32

// notify adds a notice. The caller holds mu.
func (b *Browser) notify(n screen.Notice) {
	if b.act != nil && (n.Effect || n.Failure) {
		b.act.effect = true
	}
	if len(b.notices) < maxNotices {
		b.notices = append(b.notices, n)
	}
}

// Notices returns the popups, downloads, crashes and failures since it was last called.
func (b *Browser) Notices() []screen.Notice {
	b.mu.Lock()
	defer b.mu.Unlock()
	notices := b.notices
	b.notices = nil
	for i := range notices {
		notices[i].Text = b.secrets.Mask(notices[i].Text)
	}
	return notices
}

// quoted returns a page's text as one short line, with its passwords masked.
// The caller holds mu.
func (b *Browser) quoted(text string) string { return fmt.Sprintf("%.300q", b.secrets.Mask(text)) }

func (b *Browser) mask(text string) string {
	return locked(b, func() string { return b.secrets.Mask(text) })
}
