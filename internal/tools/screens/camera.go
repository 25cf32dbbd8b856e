package screens

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/screen"
)

const (
	// A picture waits for a lull, so that it costs a quick agent nothing, but
	// one is taken at least every longestGap.
	lull       = 120 * time.Millisecond
	longestGap = 2 * time.Second
	shotLimit  = 10 * time.Second
)

// camera takes evidence pictures off the reply's path. The picture after one
// step is the picture before the next. Steps that follow each other faster than
// the lull share the picture after the last of them.
type camera struct {
	desk  *desk
	store Artifacts

	mu    sync.Mutex // guards the fields below
	timer *time.Timer
	owed  time.Time      // since when a picture has been due
	last  string         // the picture after the last step, if there is one
	of    *screen.Screen // what that shows
	opens int            // how often open has replaced what there was to picture
}

// leave gives up the picture that is due: it would show the next page.
func (c *camera) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opens++
	if c.timer != nil {
		c.timer.Stop()
	}
}

// before records the state in which a step acts.
func (c *camera) before(ctx context.Context, st *run.Step, s *screen.Screen) error {
	c.mu.Lock()
	var picture []string
	if c.last != "" && c.of.Window == s.Window && c.of.URL == s.URL && c.of.Title == s.Title {
		picture = append(picture, c.last)
	}
	c.last, c.of = "", nil
	if c.timer != nil && time.Since(c.owed) < longestGap {
		c.timer.Stop()
	}
	c.mu.Unlock()
	return st.Record(ctx, evidence("before", s), picture...)
}

// after arranges to record the state that a step left.
func (c *camera) after(st *run.Step, p *pane, s *screen.Screen) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.owed.IsZero() {
		c.owed = time.Now()
	}
	delay := lull
	if time.Since(c.owed) >= longestGap {
		delay = 0
	}
	if c.timer != nil {
		c.timer.Stop()
	}
	opens := c.opens
	c.timer = time.AfterFunc(delay, func() {
		c.mu.Lock()
		c.owed = time.Time{}
		c.mu.Unlock()
		ctx := st.Run.Context()
		id := c.shoot(ctx, p)
		c.mu.Lock()
		current := id != "" && c.opens == opens
		if current {
			c.last, c.of = id, s
		}
		c.mu.Unlock()
		if !current {
			return
		}
		if err := st.Record(ctx, evidence("after", s), id); err != nil {
			slog.Error("record evidence", "error", err)
		}
	})
}

func evidence(when string, s *screen.Screen) event.Evidence {
	return event.Evidence{When: when, URL: s.URL, Title: s.Title}
}

// preview takes the picture for an approval card.
func (c *camera) preview(ctx context.Context) string {
	if p := c.desk.top(); p != nil {
		return c.shoot(ctx, p)
	}
	return ""
}

// shoot stores a picture and returns its id, or "" if there can be none.
// Nothing is recorded while the person has control.
func (c *camera) shoot(ctx context.Context, p *pane) string {
	ctx, cancel := context.WithTimeout(ctx, shotLimit)
	defer cancel()
	private := func() bool { return c.desk.run.Gate.Control() == event.TakenOver }
	if private() {
		return ""
	}
	picture, err := p.Screenshot(ctx, screen.Shot{Evidence: true})
	if err != nil || private() {
		return ""
	}
	id, err := c.store.Put(ctx, picture.MediaType, picture.Data)
	if err != nil {
		slog.Error("store evidence", "error", err)
	}
	return id
}
