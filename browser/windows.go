package browser

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Open starts loading an http or https address in the current tab. It
// dismisses a dialog that is in the way, and replaces a tab that is stuck.
func (b *Browser) Open(ctx context.Context, address, _ string) error {
	if scheme, _, _ := strings.Cut(strings.ToLower(address), ":"); scheme != "http" && scheme != "https" {
		return tool.Deny("not_web", "the browser opens only http and https addresses.")
	}
	t, err := b.workingTab(ctx)
	if err != nil {
		return err
	}
	b.begin("open", nil)
	b.update(func() {
		for _, d := range b.dialogs {
			devtools.Start(d.session, cdppage.HandleJavaScriptDialog, cdppage.HandleJavaScriptDialogParams{})
		}
		b.dialogs, b.act.effect = nil, true
		t.opening++
	})
	devtools.Start(t.session, cdppage.Navigate, cdppage.NavigateParams{URL: address}, func(r *devtools.Reply[cdppage.NavigateResult]) {
		b.update(func() {
			if t.opening--; r.Err != nil {
				b.notify(screen.Notice{Kind: "request_failed", Failure: true, Text: "the browser cannot open " + b.quoted(address) + "."})
			}
		})
	})
	return nil
}

// workingTab returns the current tab, or a new one in place of one that has hung or crashed.
func (b *Browser) workingTab(ctx context.Context) (*tab, error) {
	var old *tab
	var stuck bool
	b.update(func() {
		if old = b.current; old != nil && !b.dead {
			stuck = old.crashed || b.sessions[old.session].hung
		}
	})
	if old == nil || locked(b, func() bool { return b.dead }) {
		return nil, errDead()
	}
	if !stuck {
		return old, nil
	}
	t, err := b.newTab(ctx)
	if err != nil {
		return nil, err
	}
	b.update(func() { b.show(t) })
	return t, b.closeTab(ctx, old)
}

// newTab opens a blank tab, of which the agent gets no notice.
func (b *Browser) newTab(ctx context.Context) (*tab, error) {
	made, err := devtools.Start(b.root(), target.CreateTarget, target.CreateTargetParams{URL: "about:blank"}).Wait(ctx)
	if err != nil {
		return nil, err
	}
	var t *tab
	ready, err := b.until(ctx, answerPatience, func() bool {
		if i := slices.IndexFunc(b.tabs, func(t *tab) bool { return t.target == made.TargetID }); i >= 0 {
			t = b.tabs[i]
			t.unannounced = false
		}
		return t != nil && t.main.doc != nil
	})
	if !ready && err == nil {
		err = tool.Fail("browser_failed", "the browser opened no new window. Close some with the windows tool.")
	}
	return t, err
}

func (b *Browser) closeTab(ctx context.Context, t *tab) error {
	devtools.Start(b.root(), target.CloseTarget, target.CloseTargetParams{TargetID: t.target})
	_, err := b.until(ctx, answerPatience, func() bool { return t.closed })
	return err
}

// discard closes a tab that the host opened for itself.
func (b *Browser) discard(ctx context.Context, t *tab) {
	_ = b.closeTab(context.WithoutCancel(ctx), t) // it fails only if the browser has ended
	b.update(func() {
		if b.current != nil {
			b.show(b.current)
		}
	})
}

// Aside calls use with a new tab as the current one, and then closes it. What
// the agent has open stays as it is, and so do the notices about it.
func (b *Browser) Aside(ctx context.Context, use func() error) error {
	if err := locked(b, b.unusable); tool.Reason(err) != "" && tool.Reason(err) != "crash" {
		return err
	}
	t, err := b.newTab(ctx)
	if err != nil {
		return err
	}
	var front *tab
	var notices []screen.Notice
	b.update(func() {
		front, notices, b.notices = b.current, b.notices, nil
		b.show(t)
	})
	defer b.discard(ctx, t)
	defer b.update(func() {
		if b.notices, b.act = notices, nil; front != nil && !front.closed {
			b.current = front
		}
	})
	return use()
}

// Windows lists, switches, closes and reloads tabs, and moves through their history.
func (b *Browser) Windows(ctx context.Context, op, id string) ([]screen.Window, error) {
	t := locked(b, func() *tab {
		if i := slices.IndexFunc(b.tabs, func(t *tab) bool { return t.id == id || id == "" && t == b.current }); i >= 0 {
			return b.tabs[i]
		}
		return nil
	})
	var err error
	switch {
	case op == "list" || op == "":
	case t == nil:
		err = tool.Fail("no_such_window", "there is no window %.20q. List them with the windows tool.", id)
	case op == "switch":
		b.update(func() { b.show(t) })
		b.begin("open", nil)
		b.update(func() { b.act.effect = true })
	case op == "close":
		if err = b.closeTab(ctx, t); locked(b, func() bool { return len(b.tabs) == 0 }) {
			return nil, nil
		}
	default:
		b.update(func() { b.show(t) })
		err = b.travel(ctx, t, op)
	}
	if err != nil {
		return nil, err
	}
	return b.list(ctx)
}

func (b *Browser) travel(ctx context.Context, t *tab, op string) error {
	step, known := map[string]int64{"back": -1, "forward": 1, "reload": 0}[op]
	if !known {
		return tool.Fail("bad_arguments", "%.20q is not one of list, switch, close, back, forward and reload.", op)
	}
	if address := locked(b, func() string { return t.main.url }); step == 0 && locked(b, func() bool { return t.crashed || b.sessions[t.session].hung }) {
		return b.Open(ctx, address, "")
	}
	if err := locked(b, b.unusable); err != nil {
		return err
	}
	history, err := devtools.Start(t.session, cdppage.GetNavigationHistory, cdp.Empty{}).Wait(ctx)
	if err != nil {
		return err
	}
	to := history.CurrentIndex + step
	if to < 0 || to >= int64(len(history.Entries)) || history.Entries[to] == nil || history.Entries[to].URL == "about:blank" {
		return tool.Fail("no_history", "there is no page to go %s to.", op)
	}
	b.begin("open", locked(b, func() *document { return t.main.doc }))
	b.update(func() { b.act.effect, t.main.requested = true, time.Now() })
	if step == 0 {
		devtools.Start(t.session, cdppage.Reload, cdppage.ReloadParams{})
	} else {
		devtools.Start(t.session, cdppage.NavigateToHistoryEntry, cdppage.NavigateToHistoryEntryParams{EntryID: history.Entries[to].ID})
	}
	return nil
}

func (b *Browser) list(ctx context.Context) ([]screen.Window, error) {
	all, err := devtools.Start(b.root(), target.GetTargets, target.GetTargetsParams{}).Wait(ctx)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	var windows []screen.Window
	for _, t := range b.tabs {
		w := screen.Window{ID: t.id, URL: b.secrets.Mask(t.main.url), Current: t == b.current}
		for _, info := range all.TargetInfos {
			if info != nil && info.TargetID == t.target {
				w.Title = b.secrets.Mask(info.Title)
			}
		}
		windows = append(windows, w)
	}
	return windows, nil
}
