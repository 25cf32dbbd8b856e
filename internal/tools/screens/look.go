package screens

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	_ "image/jpeg" // the formats that surfaces return
	_ "image/png"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// look begins a step that only observes.
func (s *Service) look(ctx context.Context, st *run.Step, expect tool.Expect) (*attempt, error) {
	a := s.attempt(st, expect)
	if err := a.mayLook(ctx); err != nil {
		return nil, err
	}
	return a, a.Capture(ctx)
}

func (a *attempt) mayLook(ctx context.Context) error {
	p, err := a.desk.front()
	if err == nil {
		observe := policy.Action{Capability: policy.Observe, Verb: a.step.Call.Tool, Target: string(p.name), Risk: tool.R0}
		_, err = a.step.Authorize(ctx, gate.Action{Action: observe, Surface: p.name})
	}
	return err
}

func (s *Service) snapshot(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args struct {
		Target, Find string
		Page         int
		Log          bool
	}
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	a, err := s.look(ctx, st, tool.Expect{})
	if err != nil {
		return tool.Reply{}, err
	}
	if args.Log {
		logger, ok := a.pane.Surface.(screen.Logger)
		if !ok {
			return a.refuse(tool.Fail("not_supported", "only the browser keeps a log."))
		}
		return a.reply(tool.Reply{Outcome: tool.OK}, cmp.Or(logger.Log(), "No console errors or failed requests.")), nil
	}
	root, err := a.desk.element(a.before, args.Target)
	if err == nil && (args.Find != "" || root != nil && root.Role == "canvas") {
		if err = a.lookCloser(ctx, true); err == nil {
			root, err = a.desk.element(a.before, args.Target)
		}
	}
	if err != nil {
		return a.refuse(err)
	}
	text, err := a.desk.view.Snapshot(a.before, screen.Options{Root: root, Find: args.Find, Page: args.Page})
	if err != nil {
		return a.refuse(err)
	}
	a.desk.told(a.pane, a.before)
	return a.reply(tool.Reply{Outcome: tool.OK}, text), nil
}

func (s *Service) screenshot(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args struct{ Target, Region string }
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	var shot screen.Shot
	if args.Region != "" {
		var x, y, w, h int
		if _, err := fmt.Sscan(strings.NewReplacer(",", " ", "@", "").Replace(args.Region), &x, &y, &w, &h); err != nil || w <= 0 || h <= 0 {
			return tool.Reply{}, tool.Fail("bad_arguments", "region is x,y,width,height in the last screenshot, as in 100,80,400,300.")
		}
		shot.Region = image.Rect(x, y, x+w, y+h)
	}
	a, err := s.look(ctx, st, tool.Expect{})
	if err != nil {
		return tool.Reply{}, err
	}
	if shot.Node, err = a.desk.element(a.before, args.Target); err != nil {
		return a.refuse(err)
	}
	picture, err := a.pane.Screenshot(ctx, shot)
	if err != nil {
		return a.refuse(err)
	}
	a.desk.told(a.pane, a.before)
	return a.reply(tool.Reply{Outcome: tool.OK, Summary: dimensions(picture), Image: &picture}, ""), nil
}

const (
	defaultWait = 10 * time.Second
	longestWait = 50 * time.Second // MCP clients give up at 60
)

// wait waits for an expectation; with none, for any change. The forms that wait
// for the person never get here.
func (s *Service) wait(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args struct {
		Target  string
		Timeout int
		Expect  tool.Expect
	}
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	if args.Expect.IsZero() && s.desk(st.Run).top() == nil {
		return tool.Reply{Outcome: tool.OK, Summary: "there is nothing to wait for."}, nil
	}
	a, err := s.look(ctx, st, args.Expect)
	if err != nil {
		return tool.Reply{}, err
	}
	if a.target, err = a.desk.element(a.before, args.Target); err != nil {
		return a.refuse(err)
	}
	patience := defaultWait
	if args.Timeout > 0 {
		patience = time.Duration(min(args.Timeout, int(longestWait.Seconds()))) * time.Second
	}
	a.before = cmp.Or(a.desk.lastTold(a.pane), a.before)
	st.Attend(a.pane.name)
	check, still := a.check, stillness{}
	if args.Expect.IsZero() {
		check = func(now *screen.Screen) error {
			if _, changed := a.diff(still.of(now)); changed || a.effect != "" || len(a.notes) > 0 {
				return nil
			}
			return fmt.Errorf("nothing changed in %v", patience)
		}
	}
	now, unmet, err := a.await(ctx, patience, check)
	if err != nil {
		return a.refuse(err)
	}
	text, moving := a.diff(now.Rested(now)) // the agent waited for what the screen does by itself
	if unmet != nil && moving && args.Expect.IsZero() {
		unmet = fmt.Errorf("%w, but for this, which has not come to rest", unmet)
	}
	a.desk.told(a.pane, now)
	return a.reply(a.judge(unmet, true), text), nil
}

// stillness tells what has changed once from what goes on changing, such as a clock.
type stillness struct {
	earlier *screen.Screen
	since   time.Time
}

// of returns a capture in which what has come to rest is a change like any other.
func (s *stillness) of(now *screen.Screen) *screen.Screen {
	const rest = 1200 * time.Millisecond // longer than a clock's second
	if s.earlier != nil && awake.Since(s.since) < rest {
		return now
	}
	earlier := s.earlier
	if s.earlier, s.since = now, awake.Now(); earlier == nil {
		return now
	}
	return now.Rested(earlier)
}

// dimensions says which space the points of a picture are in.
func dimensions(picture tool.Image) string {
	config, _, err := image.DecodeConfig(bytes.NewReader(picture.Data))
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%dx%d; a target @x,y is a point of this picture", config.Width, config.Height)
}
