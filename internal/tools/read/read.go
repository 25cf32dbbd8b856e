// Package read is the `read` tool: a page, a document or a window as Markdown,
// by the least fragile rung that will do.
//
// An address is first fetched, with no cookies and no browser. If what comes
// back needs scripts, or the run is signed in there, the run's browser loads it
// in a tab of its own. If that shows only pictures, they are read by OCR. Each
// reading is cited in the ledger, with the text that was read.
package read

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/tools/screens"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Service handles `read`.
type Service struct {
	Steer     *screens.Service
	Launcher  *sandboxes.Launcher
	Artifacts screens.Artifacts
	Network   interface {
		Transport(r *gate.Run, surface tool.Surface) http.RoundTripper
		Causes(r *gate.Run, surface tool.Surface) *cause.Record
	}
	Browsers interface {
		Of(ctx context.Context, r *run.Run) (*browser.Browser, error)
		SignedIn(ctx context.Context, r *run.Run, address *url.URL) (bool, error)
	}

	last run.Slot[*atomic.Pointer[reading]]
}

// reading is a text and its source.
type reading struct {
	URL   string
	Title string
	Time  time.Time
	Rung  tool.Rung

	engine string // the run's
	target string
	text   string
	note   string
	pages  []string
	shown  *screen.Node // the window or element as it was read; nil for an address
}

// Handle reads. A later page of the same target comes from the first reading,
// so that the pages fit together, unless that is a window which has changed since.
func (s *Service) Handle(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args struct {
		Target string
		Page   int
	}
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	target := strings.TrimSpace(args.Target)
	address, err := s.authorize(ctx, st, target)
	if err != nil {
		return tool.Reply{}, err
	}
	last, _ := s.last.Get(st.Run, func() (*atomic.Pointer[reading], error) { return new(atomic.Pointer[reading]), nil })
	if r := last.Load(); r != nil && args.Page > 1 && r.target == target && (address != nil || s.stillShown(ctx, st, r)) {
		return r.reply(args.Page)
	}

	r := &reading{engine: st.Run.Info().Access.Engine, target: target}
	var choice ladder.Choice
	if address != nil {
		choice, err = s.fromAddress(ctx, st, address, r)
	} else {
		choice, err = s.fromWindow(ctx, st, target, r)
	}
	if err != nil {
		return tool.Reply{Rung: choice.Rung}, err
	}
	r.Rung, r.Time = choice.Rung, time.Now().UTC().Truncate(time.Second)
	if err := s.cite(ctx, st, r, choice); err != nil {
		return tool.Reply{}, err
	}
	r.pages, r.text = paginate(r.text), ""
	last.Store(r)
	return r.reply(args.Page)
}

// authorize returns the target's address, or nil if it is the window or a part of it.
func (s *Service) authorize(ctx context.Context, st *run.Step, target string) (*url.URL, error) {
	action := gate.Action{Action: policy.Action{Capability: policy.Observe, Verb: "read", Target: "window", Risk: tool.R0}}
	if !isAddress(target) {
		_, err := st.Authorize(ctx, action)
		return nil, err
	}
	if strings.HasPrefix(target, "/") {
		if page, err := url.Parse(st.Run.Live().URL); err == nil && page.Host != "" {
			target = page.Scheme + "://" + page.Host + target
		}
	}
	address, err := screens.Address(target)
	if err != nil {
		return nil, err
	}
	action.Capability, action.Target, action.Surface, action.Summary = policy.Site, address, tool.FetchSurface, "read "+address
	if _, err := st.Authorize(ctx, action); err != nil {
		return nil, err
	}
	return url.Parse(address)
}

func isAddress(target string) bool {
	first, _, _ := strings.Cut(target, " ")
	return strings.ContainsAny(first, ".:/") && !strings.ContainsAny(first[:1], `"'@`) || target == "localhost"
}

func (s *Service) cite(ctx context.Context, st *run.Step, r *reading, choice ladder.Choice) error {
	if err := st.Record(ctx, choice.Event("", "")); err != nil {
		return err
	}
	id, err := s.Artifacts.Put(ctx, "text/markdown", []byte(r.text))
	if err != nil {
		return fmt.Errorf("keep what was read: %w", err)
	}
	return st.Record(ctx, event.Source{URL: r.URL, Title: r.Title, Time: r.Time, Rung: r.Rung}, id)
}

// stillShown reports whether the window, or the element, is as it was when it was read.
func (s *Service) stillShown(ctx context.Context, st *run.Step, r *reading) bool {
	now, node, err := s.Steer.Resolve(ctx, st.Run, r.target)
	return err == nil && r.Rung != tool.Pixel && now.URL == r.URL && screen.ReadsAlike(r.shown, cmp.Or(node, now.Root))
}

// fromWindow reads the current window, or an element of it.
func (s *Service) fromWindow(ctx context.Context, st *run.Step, target string, r *reading) (ladder.Choice, error) {
	now, node, err := s.Steer.Resolve(ctx, st.Run, target)
	if err != nil {
		return ladder.Choice{}, err
	}
	surface, err := s.Steer.Current(st.Run)
	if err != nil {
		return ladder.Choice{}, err
	}
	r.shown = cmp.Or(node, now.Root)
	w := &window{Service: s, surface: surface, screen: now, node: node, reading: r}
	return ladder.Climb(ctx, []ladder.Route{{Rung: now.Rung, Try: w.byTree}, {Rung: tool.Pixel, Try: w.byPixels}}, true)
}

// fromAddress climbs from a plain fetch to the browser to OCR.
func (s *Service) fromAddress(ctx context.Context, st *run.Step, address *url.URL, r *reading) (ladder.Choice, error) {
	signedIn, err := s.Browsers.SignedIn(ctx, st.Run, address)
	if err != nil {
		return ladder.Choice{}, err
	}
	var picture []byte // what the rung before saw, and could not read
	plain := ladder.Route{Rung: tool.Code, Try: func(ctx context.Context) (err error) {
		picture, err = s.fetch(ctx, st.Run, address, r)
		return err
	}}
	if signedIn {
		plain.Try = func(context.Context) error { return insufficient("the run's login is in its browser") }
	}
	return ladder.Climb(ctx, []ladder.Route{
		plain,
		{Rung: tool.DOM, Try: func(ctx context.Context) (err error) {
			if picture != nil {
				return insufficient("it is a picture")
			}
			picture, err = s.browse(ctx, st, address, r)
			return err
		}},
		{Rung: tool.Pixel, Try: func(ctx context.Context) error { return s.recognize(ctx, picture, r) }},
	}, true)
}

// insufficient is a rung's word that the next one should try.
type insufficient string

func (i insufficient) Error() string { return string(i) }
func (insufficient) Unwrap() error   { return tool.ErrNotDelivered }

// browse loads an address in a tab of its own. If that shows only pictures, it returns one.
func (s *Service) browse(ctx context.Context, step *run.Step, address *url.URL, r *reading) (picture []byte, err error) {
	b, err := s.Browsers.Of(ctx, step.Run)
	if err != nil {
		return nil, err
	}
	causes := s.Network.Causes(step.Run.Gate, tool.BrowserSurface)
	causes.Begin(cause.Act{Action: screen.Action{Verb: "open"}, Step: step.ID, Aim: screen.Aim{URL: address.String()}, Aside: true})()
	err = b.Aside(ctx, func() error {
		if err := b.Open(ctx, address.String(), ""); err != nil {
			return err
		}
		if err := b.Settle(ctx); err != nil {
			return err
		}
		now, err := b.Capture(ctx)
		if err != nil {
			return err
		}
		if refused, _ := causes.Refusals(step.ID); len(refused) > 0 {
			return refused[0]
		}
		r.note = ""
		for _, n := range b.Notices() {
			switch {
			case n.File != nil:
				r.URL, r.Title = address.String(), n.File.Name
				picture, err = s.convertDownload(ctx, n.File, r)
				return err
			case n.Failure:
				return tool.Fail(n.Kind, "%s", n.Text)
			case n.Kind == "request_failed":
				r.note = n.Text
			}
		}
		w := &window{Service: s, surface: b, screen: now, reading: r}
		if err = w.byTree(ctx); tool.Reason(err) == "" && err != nil {
			shot, failed := b.Screenshot(ctx, screen.Shot{})
			if picture = shot.Data; failed != nil {
				return failed
			}
		}
		return err
	})
	return picture, err
}
