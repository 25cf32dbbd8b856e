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
	b.tabs.begin("open", nil)
	b.tabs.update(func() {
		for _, d := range b.tabs.dialogs {
			devtools.Start(d.session, cdppage.HandleJavaScriptDialog, cdppage.HandleJavaScriptDialogParams{})
		}
		b.tabs.dialogs = nil
		t.opening++
	})
	devtools.Start(t.session, cdppage.Navigate, cdppage.NavigateParams{URL: address}, func(r *devtools.Reply[cdppage.NavigateResult]) {
		b.tabs.update(func() {
			if t.opening--; r.Err != nil {
				b.tabs.notify(screen.Notice{Kind: "request_failed", Failure: true, Text: "the browser cannot open " + b.tabs.quoted(address) + "."})
			}
		})
	})
	return nil
}

// stuck reports whether a tab has crashed or hung. The caller holds the monitor.
func (t *tab) stuck() bool { return t.crashed || !t.closed && t.tabs.sessions[t.session].hung }

// workingTab returns the current tab, or a new one in place of one that has hung or crashed.
func (b *Browser) workingTab(ctx context.Context) (*tab, error) {
	old, err := b.tabs.front()
	if tool.Reason(err) == "browser_ended" {
		return nil, err
	} else if !locked(b.tabs, old.stuck) {
		return old, nil
	}
	t, err := b.tabs.newTab(ctx)
	if err != nil {
		return nil, err
	}
	b.tabs.update(func() { t.show() })
	return t, old.close(ctx)
}

// newTab opens a blank tab, of which the agent gets no notice.
func (ts *tabs) newTab(ctx context.Context) (*tab, error) {
	made, err := devtools.Start(ts.root, target.CreateTarget, target.CreateTargetParams{URL: "about:blank"}).Wait(ctx)
	if err != nil {
		return nil, err
	}
	var t *tab
	ready, err := ts.until(ctx, answerPatience, func() bool {
		if i := slices.IndexFunc(ts.all, func(t *tab) bool { return t.target == made.TargetID }); i >= 0 {
			t = ts.all[i]
			t.unannounced = false
		}
		return t != nil && t.main.doc != nil
	})
	if !ready && err == nil {
		err = tool.Fail("browser_failed", "the browser opened no new window. Close some with the windows tool.")
	}
	return t, err
}

func (t *tab) close(ctx context.Context) error {
	devtools.Start(t.tabs.root, target.CloseTarget, target.CloseTargetParams{TargetID: t.target})
	_, err := t.tabs.until(ctx, answerPatience, func() bool { return t.closed })
	return err
}

// discard closes a tab that the host opened for itself.
func (t *tab) discard(ctx context.Context) {
	_ = t.close(context.WithoutCancel(ctx)) // it fails only if the browser has ended
	t.tabs.update(func() {
		if t.tabs.current != nil {
			t.tabs.current.show()
		}
	})
}

// Aside calls use with a new tab as the current one, and then closes it. What
// the agent has open stays as it is, and so do the notices about it.
func (b *Browser) Aside(ctx context.Context, use func() error) error {
	if err := locked(b.tabs, b.tabs.unusable); tool.Reason(err) != "" && tool.Reason(err) != "crash" {
		return err
	}
	t, err := b.tabs.newTab(ctx)
	if err != nil {
		return err
	}
	var front *tab
	var notices []screen.Notice
	b.tabs.update(func() {
		front, notices = b.tabs.current, b.tabs.swap(nil)
		t.show()
	})
	defer t.discard(ctx)
	defer b.tabs.update(func() {
		b.tabs.swap(notices)
		if b.tabs.act = nil; front != nil && !front.closed {
			b.tabs.current = front
		}
	})
	return use()
}

// Windows lists, switches, closes and reloads tabs, and moves through their history.
func (b *Browser) Windows(ctx context.Context, op, id string) ([]screen.Window, error) {
	t := locked(b.tabs, func() *tab {
		if i := slices.IndexFunc(b.tabs.all, func(t *tab) bool { return t.id == id || id == "" && t == b.tabs.current }); i >= 0 {
			return b.tabs.all[i]
		}
		return nil
	})
	var err error
	switch {
	case op == "list" || op == "":
	case t == nil:
		err = tool.Fail("no_such_window", "there is no window %.20q. List them with the windows tool.", id)
	case op == "switch":
		b.tabs.update(func() { t.show() })
		b.tabs.begin("open", nil)
	case op == "close":
		if err = t.close(ctx); locked(b.tabs, func() bool { return len(b.tabs.all) == 0 }) {
			return nil, nil
		}
	default:
		b.tabs.update(func() { t.show() })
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
	if address := locked(b.tabs, func() string { return t.main.url }); step == 0 && locked(b.tabs, t.stuck) {
		return b.Open(ctx, address, "")
	}
	if err := locked(b.tabs, b.tabs.unusable); err != nil {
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
	b.tabs.begin("open", locked(b.tabs, func() *document { return t.main.doc }))
	b.tabs.update(func() { t.main.requested = time.Now() })
	if step == 0 {
		devtools.Start(t.session, cdppage.Reload, cdppage.ReloadParams{})
	} else {
		devtools.Start(t.session, cdppage.NavigateToHistoryEntry, cdppage.NavigateToHistoryEntryParams{EntryID: history.Entries[to].ID})
	}
	return nil
}

func (b *Browser) list(ctx context.Context) ([]screen.Window, error) {
	all, err := devtools.Start(b.tabs.root, target.GetTargets, target.GetTargetsParams{}).Wait(ctx)
	if err != nil {
		return nil, err
	}
	b.tabs.Lock()
	defer b.tabs.Unlock()
	var windows []screen.Window
	for _, t := range b.tabs.all {
		if b.tabs.isPersons(t) {
			continue
		}
		w := screen.Window{ID: t.id, URL: b.tabs.mask(t.main.url), Current: t == b.tabs.current}
		for _, info := range all.TargetInfos {
			if info != nil && info.TargetID == t.target {
				w.Title = b.tabs.mask(info.Title)
			}
		}
		windows = append(windows, w)
	}
	return windows, nil
}
