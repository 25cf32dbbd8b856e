package browser

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/screen"
)

// How long Settle waits for each kind of thing, at most. It waits for none of
// them unless the action has started one.
const (
	commitPatience   = 20 * time.Second        // a server's first answer to a navigation
	parsePatience    = 8 * time.Second         // the document's own text and scripts
	loadPatience     = 400 * time.Millisecond  // its images, after that
	beginPatience    = 1500 * time.Millisecond // a navigation, popup or download that has been announced
	resultPatience   = 10 * time.Second        // a request, while there is nothing else to show
	extraPatience    = 2 * time.Second         // a request, once there is
	pushPatience     = 4 * time.Second         // a new page's content, from a socket
	downloadPatience = 15 * time.Second
	lingerIdle       = 150 * time.Millisecond // any sign of life, after an action that showed none
	lingerBusy       = time.Second            // the same, on a page that says it is loading
)

// action is one Open or Deliver, until it has settled.
type action struct {
	tabs   *tabs
	verb   string
	tab    *tab
	doc    *document // where its input went; nil for a navigation
	frames int       // to let the page draw first, for its scroll listeners
	asked  map[string]int
	early  *round              // posed before Settle was called
	begun  *question[struct{}] // doc's answer to being told of it

	expecting  bool      // its caller says when a new page is ready
	effect     bool      // something has come of it, outside the tree
	expected   time.Time // when a popup or download was announced that has not come
	downloaded bool
	changed    bool         // the tree shows an effect
	sent       string       // a write that it made
	thrown     string       // the first error that the page threw
	focus      *screen.Node // where its keys moved the focus
	restyled   string       // an attribute that it changed
}

// passive reports whether an action only looks, whatever the page sends meanwhile.
func (act *action) passive() bool {
	return act.verb == "open" || act.verb == "scroll" || act.verb == "hover"
}

// begin starts an action in the current tab.
func (ts *tabs) begin(verb string, doc *document) *action {
	ts.Lock()
	defer ts.Unlock()
	ts.actions++
	ts.act = &action{tabs: ts, verb: verb, tab: ts.current, doc: doc, asked: map[string]int{}}
	// Moving is an effect in itself, and a script that only reads is not waited on.
	ts.act.effect = verb == "open" || verb == "evaluate"
	if ts.current == nil || doc == nil {
		return ts.act
	}
	for _, f := range ts.current.frames {
		if d := f.doc; d != nil && !d.blocked() && (f.parent == nil || f.parent.doc != nil && f.parent.doc.tree.Has(f.owner)) {
			d.acting, d.fresh, d.quieted = true, false, time.Time{}
			if q := pose[struct{}](d, nil, "begin"); d == doc {
				ts.act.begun = q
			}
		}
	}
	return ts.act
}

// expect notes that a popup or a download is about to appear. The caller holds the monitor.
func (ts *tabs) expect() {
	if ts.act != nil && !ts.act.downloaded {
		ts.act.expected = awake.Now()
	}
}

// Settle waits for the navigations, requests, timers, animations, popups and
// downloads that the last action started, and for those that they start.
func (b *Browser) Settle(ctx context.Context) error {
	act := locked(b.tabs, func() *action { return b.tabs.act })
	if act == nil || act.tab == nil {
		return nil
	}
	if err := act.calm(ctx); err != nil {
		return err
	}
	return act.end(ctx)
}

func (act *action) calm(ctx context.Context) error {
	start, lingered := awake.Now(), false
	var showing time.Time // since when the page has had something to show
	for awake.Since(start) < commitPatience {
		if arrived, err := act.arrive(ctx); err != nil {
			return err
		} else if !arrived {
			break
		}
		r := locked(act.tabs, func() *round { return act.nextRound() })
		state, err := r.wait(ctx)
		if errors.Is(err, errInterrupted) {
			continue
		} else if err != nil {
			return err
		}
		if err := act.drain(ctx, state, start); err != nil {
			return err
		}
		moved := func() bool { return act.tab.traffic.moves != r.moves || act.tab.underway() }
		if locked(act.tabs, moved) {
			if locked(act.tabs, act.tab.underway) {
				showing = time.Time{}
			} else if state.Busy || state.Sparse || !state.Changed || showing.IsZero() {
				showing = awake.Now()
			} else if awake.Since(showing) > extraPatience {
				break // a page that never goes idle
			}
			continue
		}
		shown := state.Changed || act.verb == "type" || act.verb == "select" || act.verb == "scroll" || locked(act.tabs, func() bool { return act.effect })
		awaited := act.expecting && locked(act.tabs, func() bool { return act.doc.frame.doc != act.doc })
		// An app that is drawn by its server, over a socket, starts as a bare frame.
		bare := state.Thin && awake.Since(start) < pushPatience && locked(act.tabs, func() bool { return act.tab.traffic.socket })
		if awaited || !bare && (lingered || shown && !state.Busy) {
			break
		}
		lingered = true
		if woke, err := act.linger(ctx, state.Busy || bare, moved); err != nil {
			return err
		} else if !woke {
			break
		}
	}
	return nil
}

// underway reports whether the tab is between two pages.
func (t *tab) underway() bool {
	return t.opening > 0 || t.main.leaving()
}

func (f *frame) leaving() bool { return f.navigating != "" || time.Since(f.requested) < beginPatience }

// stopped reports whether nothing more can come of an action. The caller holds the monitor.
func (act *action) stopped() bool {
	return len(act.tabs.dialogs) > 0 || act.tab.closed || act.tab.crashed && act.tab.opening == 0
}

// arrive waits until the tab has a page that can answer, and reports whether it has.
func (act *action) arrive(ctx context.Context) (bool, error) {
	t, main := act.tab, act.tab.main
	for _, stage := range []struct {
		patience time.Duration
		over     func() bool
		needed   bool
	}{
		{beginPatience, func() bool { return time.Since(main.requested) >= beginPatience }, false},
		{commitPatience, func() bool { return t.opening == 0 && main.navigating == "" && main.doc != nil }, true},
		{parsePatience, func() bool { return !main.parsing || main.navigating != "" }, false},
		{loadPatience, func() bool { return !main.loading || main.navigating != "" }, false},
	} {
		over, err := act.tabs.until(ctx, stage.patience, func() bool { return act.stopped() || stage.over() })
		if err != nil || locked(act.tabs, act.stopped) {
			return false, err
		}
		if !over && stage.needed {
			act.tabs.update(func() {
				act.tabs.notify(screen.Notice{Kind: "still_loading", Failure: true, Text: "the server has not answered yet. Use wait; do not send it again."})
			})
			return false, nil
		}
	}
	act.tabs.update(func() { main.parsing, main.loading = main.parsing && main.navigating != "", false })
	return true, nil
}

// drain waits for the action's requests, frames, popups and downloads.
func (act *action) drain(ctx context.Context, state quiet, start time.Time) error {
	for {
		wait := locked(act.tabs, func() time.Duration { return act.outstanding(state, start) })
		if wait <= 0 {
			return nil
		}
		if _, err := act.tabs.until(ctx, wait, func() bool { return act.outstanding(state, start) <= 0 }); err != nil {
			return err
		}
	}
}

// outstanding returns how much longer something of the action's is worth
// waiting for. The caller holds the monitor.
func (act *action) outstanding(state quiet, start time.Time) (wait time.Duration) {
	if act.stopped() || act.tab.underway() {
		return 0
	}
	allow := func(since time.Time, patience time.Duration) { wait = max(wait, patience-awake.Since(since)) }
	for _, r := range act.tab.traffic.open {
		switch {
		case r.act != act:
		case r.polled:
			allow(r.started, extraPatience)
		case state.Busy || !act.passive() && (r.writes() || !state.Changed):
			allow(start, resultPatience)
		case r.kind == "Script" && state.Sparse:
			allow(start, parsePatience)
		default:
			allow(start, extraPatience)
			allow(r.started, extraPatience)
		}
	}
	for _, f := range act.tab.frames {
		if f.parsing || f.leaving() {
			allow(start, extraPatience)
		}
	}
	for _, t := range act.tabs.all {
		if t.unannounced && t.main.navigating != "" {
			allow(start, extraPatience)
		} else if t.unannounced {
			allow(start, lingerBusy)
		}
	}
	for _, d := range act.tabs.downloads.byID {
		if d.act == act {
			allow(start, downloadPatience)
		}
	}
	if !act.expected.IsZero() {
		allow(act.expected, beginPatience)
	}
	return wait
}

// linger waits a moment for what a worker, a socket or another frame may bring,
// and reports whether anything came.
func (act *action) linger(ctx context.Context, busy bool, moved func() bool) (bool, error) {
	doc := locked(act.tabs, func() *document { return act.tab.main.doc })
	if doc == nil {
		return true, nil
	}
	patience := lingerIdle
	if busy {
		patience = lingerBusy
	}
	effect := locked(act.tabs, func() bool { return act.effect })
	q := pose[bool](doc, nil, "linger", patience.Milliseconds())
	err := act.tabs.race(ctx, q.done, patience+answerPatience, func() bool {
		return doc.blocked() || moved() || act.effect != effect || act.outstanding(quiet{}, awake.Now()) > 0 && len(act.tabs.downloads.byID) > 0
	})
	if errors.Is(err, errInterrupted) || errors.Is(err, errOverdue) {
		return true, nil
	}
	return err == nil && q.value, err
}

// end closes an action, and gives notice of what is still to come of it.
func (act *action) end(ctx context.Context) error {
	var last *question[ending]
	var result ending
	told := false
	act.tabs.update(func() {
		for _, f := range act.tab.frames {
			if doc := f.doc; doc != nil && doc.acting && !doc.blocked() {
				doc.acting, doc.fresh = false, false
				if q := pose[ending](doc, nil, "end"); doc == act.doc {
					if told = true; doc.justQuieted() {
						result = doc.ending
					} else {
						last = q
					}
				}
			}
		}
	})
	if last != nil {
		var err error
		if result, err = last.wait(ctx); ctx.Err() != nil {
			return err
		}
	}
	act.tabs.update(func() {
		act.restyled, act.changed = result.Restyled, result.Changed || !told || act.effect
		if len(result.Complaints) > 0 {
			act.tabs.notify(screen.Notice{Kind: "validation", Failure: true, Text: "the form was not sent. " + strings.Join(result.Complaints, "; ")})
		}
		for _, text := range result.Passed[:min(len(result.Passed), 3)] {
			act.tabs.notify(screen.Notice{Kind: "toast", Effect: true, Text: "A message came and went: " + act.tabs.quoted(text), Shown: act.tabs.mask(text)})
		}
		if act.verb == "press" && result.Focus != 0 {
			act.doc.tree.Root(act.tabs.refs)
			act.focus = act.doc.tree.Node(result.Focus)
		}
		if act.thrown != "" && !act.changed {
			act.tabs.notify(screen.Notice{Kind: "info", Text: "The page threw " + act.thrown + "."})
		}
		act.leftovers()
		act.tabs.act, act.tabs.acted = nil, time.Now()
	})
	return nil
}

func (act *action) leftovers() {
	for _, t := range act.tabs.all {
		t.announce()
	}
	if len(act.tabs.all) > 1 && len(act.tabs.dialogs) == 0 && act.tabs.current != nil {
		act.tabs.current.show() // a popup takes the display
	}
	for _, d := range act.tabs.downloads.byID {
		if d.act == act {
			act.tabs.notify(screen.Notice{Kind: "info", Effect: true, Text: "the download of " + act.tabs.quoted(d.name) + " is under way. Use wait."})
		}
	}
	var late screen.Notice
	for _, r := range act.tab.traffic.open {
		switch {
		case r.act != act || r.polled || r.kind != "XHR" && r.kind != "Fetch" || len(act.tabs.dialogs) > 0:
		case r.writes() && r.status == 0 && !act.passive():
			late = screen.Notice{Kind: "still_loading", Failure: true, Text: act.tabs.quoted(r.String()) + " has no answer yet. Use wait; do not send it again."}
		case !late.Failure:
			late = screen.Notice{Kind: "info", Text: "Still under way: " + act.tabs.quoted(r.String()) + "."}
		}
	}
	if late.Text != "" {
		act.tabs.notify(late)
	}
}
