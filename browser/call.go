package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"

	"github.com/belay-host/belay/browser/internal/devtools"
	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// answerPatience is how long a page may keep its thread busy.
const answerPatience = 15 * time.Second

// item is an element as the page's script knows it.
type item struct {
	doc *document
	id  int
}

// question is a call of the page's script.
type question[T any] struct {
	doc   *document
	done  <-chan struct{}
	value T
	err   error
}

// pose calls a method of the script's Page class. If then is set, it gets the
// answer under the monitor, even when nobody waits for it any more.
func pose[T any](doc *document, then func(*T), method string, args ...any) *question[T] {
	q := &question[T]{doc: doc}
	list, err := json.Marshal(append([]any{method}, args...))
	if err != nil {
		list = []byte("[]") // the script then throws
	}
	q.done = devtools.Start(doc.session, runtime.Evaluate, runtime.EvaluateParams{
		Expression: "belay.call(..." + string(list) + ")", UniqueContextID: doc.world.UniqueID, AwaitPromise: new(true), Silent: new(true),
	}, func(r *devtools.Reply[runtime.EvaluateResult]) {
		q.err = q.decode(method, r)
		doc.tabs.Lock()
		defer doc.tabs.Unlock()
		if s := doc.tabs.sessions[doc.session]; s != nil {
			s.hung = false
		}
		if q.err == nil && then != nil {
			then(&q.value)
		}
	}).Done
	return q
}

func (q *question[T]) decode(method string, r *devtools.Reply[runtime.EvaluateResult]) error {
	if r.Err != nil {
		return asInterruption(r.Err)
	}
	if e := r.Result.ExceptionDetails; e != nil {
		return tool.Fail("page_script_failed", "Belay's script failed in %s: %.200q. Open the page again.", method, describeException(e))
	}
	answer := struct {
		Value   *T     `json:"value"`
		Reason  string `json:"reason"`
		Message string `json:"message"`
	}{Value: &q.value}
	if err := devtools.Decode([]byte(stringOf(r.Result.Result)), &answer); err != nil {
		return fmt.Errorf("read the page's answer to %s: %w", method, err)
	}
	if answer.Reason != "" {
		return &objection{answer.Reason, answer.Message}
	}
	return nil
}

// asInterruption takes the browser's refusal of a command for what it nearly
// always is: the document that it was meant for has gone.
func asInterruption(err error) error {
	if _, refused := errors.AsType[*cdproto.Error](err); refused || errors.Is(err, devtools.ErrClosed) {
		return fmt.Errorf("%w: %w", errInterrupted, err)
	}
	return err
}

func stringOf(o *runtime.RemoteObject) string {
	var text string
	if o != nil && devtools.Decode(o.Value, &text) != nil {
		return string(o.Value)
	}
	return text
}

// wait returns the answer. It gives up at once if the page cannot give one.
func (q *question[T]) wait(ctx context.Context) (T, error) {
	if err := q.doc.await(ctx, q.done); err != nil {
		var none T
		return none, err
	}
	return q.value, q.err
}

func ask[T any](ctx context.Context, doc *document, method string, args ...any) (T, error) {
	if locked(doc.tabs, doc.blocked) {
		var none T
		return none, errInterrupted // it must not run later, when the page can answer again
	}
	return pose[T](doc, nil, method, args...).wait(ctx)
}

// command sends a command to a document's renderer, and waits for the answer.
func command[P, R any](ctx context.Context, doc *document, c cdp.Command[P, R], params P) (R, error) {
	return reply(ctx, doc, devtools.Start(doc.session, c, params))
}

// reply waits for the answer to a command about a document.
func reply[R any](ctx context.Context, doc *document, r *devtools.Reply[R]) (R, error) {
	if err := doc.await(ctx, r.Done); err != nil {
		var none R
		return none, err
	}
	return r.Result, asInterruption(r.Err)
}

func (doc *document) await(ctx context.Context, done <-chan struct{}) error {
	patience := doc.tabs.patience
	s := locked(doc.tabs, func() *session {
		s := doc.tabs.sessions[doc.session]
		if s != nil && s.hung {
			patience = time.Second
		}
		return s
	})
	err := doc.tabs.race(ctx, done, patience, doc.blocked)
	if errors.Is(err, errOverdue) && s != nil {
		doc.tabs.update(func() { s.hung = true })
		return tool.Fail("page_unresponsive", "a script has kept the page busy for %v, so what came of any input is unknown. Wait, or call open to load it afresh.", doc.tabs.patience)
	}
	return err
}

// blocked reports whether a document can answer nothing now. While a navigation
// is under way, Chromium keeps every call for the next document. The caller holds the monitor.
func (doc *document) blocked() bool {
	s := doc.tabs.sessions[doc.session]
	if s == nil || len(doc.tabs.dialogs) > 0 || doc.frame.doc != doc {
		return true
	}
	root := s.tab.frames[s.root]
	return root == nil || root.navigating != ""
}

// objection is the script's reason not to act, without its subject.
type objection struct{ reason, predicate string }

func (o *objection) Error() string { return o.reason + ": it " + o.predicate }

// explain turns an error from before any input was sent into a refusal.
func (ts *tabs) explain(err error, n *screen.Node) error {
	if o, ok := errors.AsType[*objection](err); ok {
		subject := "what has the focus"
		if n != nil {
			subject = n.Describe()
		}
		return tool.Fail(o.reason, "%s %s", subject, ts.mask(o.predicate))
	}
	if !errors.Is(err, errInterrupted) {
		return err
	}
	ts.Lock()
	defer ts.Unlock()
	return cmp.Or(ts.unusable(), tool.Fail("page_changed", "the page is on its way to another, so nothing was done. Take a snapshot."))
}

// unusable says why the current tab takes no calls, if it is so. The caller holds the monitor.
func (ts *tabs) unusable() error {
	switch {
	case ts.dead || ts.current == nil:
		return ts.errDead()
	case len(ts.dialogs) > 0:
		return tool.Pause("modal", "a dialog says %s. Answer it with the dialog tool.", ts.quoted(ts.dialogs[0].text))
	case ts.current.crashed:
		return tool.Fail("crash", "window %s has crashed. Open its address again: %s.", ts.current.id, ts.quoted(ts.current.main.url))
	}
	return nil
}

// front returns the current tab, and why it takes no calls if it is so.
func (ts *tabs) front() (t *tab, err error) {
	err = locked(ts, func() error { t = ts.current; return ts.unusable() })
	return t, err
}

// itemOf returns a node's item, or with nil the current page as a whole.
func (ts *tabs) itemOf(n *screen.Node) (item, error) {
	ts.Lock()
	defer ts.Unlock()
	if err := ts.unusable(); err != nil {
		return item{}, err
	}
	if n == nil {
		if ts.current.main.doc == nil {
			return item{}, errInterrupted
		}
		return item{doc: ts.current.main.doc}, nil
	}
	if isDrawn(n) {
		if canvas, ok := ts.canvasOf(n); ok {
			return canvas, nil
		}
	}
	serial, id := page.Split(n)
	for _, f := range ts.current.frames {
		if f.doc != nil && f.doc.serial == serial {
			return item{f.doc, id}, nil
		}
	}
	return item{}, tool.Fail("stale_ref", "%s was on a page that has gone. Take a snapshot.", n.Describe())
}

// holder returns the frame element that shows a document, if it is in one.
func (doc *document) holder() (item, bool) {
	doc.tabs.Lock()
	defer doc.tabs.Unlock()
	f := doc.frame
	if f.parent == nil || f.parent.doc == nil {
		return item{}, false
	}
	return item{f.parent.doc, f.owner}, true
}

// content returns the document that an item shows, if it is a frame element.
func (it item) content() *document {
	it.doc.tabs.Lock()
	defer it.doc.tabs.Unlock()
	for _, f := range it.doc.frame.tab.frames {
		if f.parent == it.doc.frame && f.owner == it.id && it.id != 0 {
			return f.doc
		}
	}
	return nil
}
