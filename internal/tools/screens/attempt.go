package screens

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// attempt is one step's work on one surface: it gathers what the step caused,
// and turns that into a reply.
type attempt struct {
	*Service
	desk *desk
	pane *pane
	step *run.Step

	expect tool.Expect
	before *screen.Screen
	target *screen.Node // as it was before; may be nil
	early  earlyCheck
	rung   tool.Rung
	// sending is set once Enter has been pressed, which may send what was typed.
	sending bool
	// glancing is set if the step only shows a page, and judges nothing by it.
	glancing bool
	// late is set once it has waited for more than the action's own work.
	late bool

	effect  string         // one that the tree cannot show
	implied string         // set when the implied expectation was read back
	failure *tool.Refusal  // why it did not work, though it was delivered
	passed  []*screen.Node // messages that it brought up, and that have gone
	notes   []string       // lines for the reply
}

func (s *Service) attempt(st *run.Step, expect tool.Expect) *attempt {
	return &attempt{Service: s, desk: s.desk(st.Run), step: st, expect: expect}
}

// Capture takes the current surface as it is before the step.
func (a *attempt) Capture(ctx context.Context) (err error) {
	if a.pane, err = a.desk.front(); err != nil {
		return err
	}
	if a.before, err = a.pane.Capture(ctx); err != nil {
		return err
	}
	if err := a.lookCloser(ctx, a.expectsWords()); err != nil {
		return err
	}
	a.rung = a.before.Rung
	a.catchUp(ctx)
	return nil
}

// do takes an action of this attempt's through the ladder's loop.
func (a *attempt) do(ctx context.Context, action ladder.Action) (tool.Reply, error) {
	reply, err := ladder.Do(ctx, a.step.Machine, action)
	if err != nil {
		return a.refuse(err)
	}
	return reply, nil
}

// catchUp notes what happened between calls, which is no effect of this one.
func (a *attempt) catchUp(ctx context.Context) {
	_ = a.refusal() // it has caused none yet
	for _, n := range a.pane.Notices() {
		a.note(a.describe(ctx, n))
	}
}

func (a *attempt) note(line string) {
	if line != "" {
		a.notes = append(a.notes, line)
	}
}

// describe returns a notice's line, and lands its download if it has one.
func (a *attempt) describe(ctx context.Context, n screen.Notice) string {
	if n.File == nil {
		return n.Text
	}
	line, err := a.Files.Download(ctx, a.step.Run, *n.File)
	if err != nil {
		a.fail("download_failed", tool.ReplyTo(err).Summary)
	}
	return line
}

// fail notes the first reason for which the step did not work.
func (a *attempt) fail(reason, message string) {
	if a.failure == nil {
		a.failure = &tool.Refusal{Outcome: tool.Unverified, Reason: reason, Message: message}
	}
}

// glancer is a surface that can give the start of a long screen sooner than all of it.
type glancer interface {
	Glance(context.Context) (*screen.Screen, error)
}

// capture is Capture after an action, when a navigation may be held at any moment.
func (a *attempt) capture(ctx context.Context) (now *screen.Screen, err error) {
	take := a.pane.Capture
	if page, ok := a.pane.Surface.(glancer); ok && a.glancing {
		take = page.Glance
	}
	for {
		_, err = a.unheld(ctx, func(ctx context.Context) (err error) {
			now, err = take(ctx)
			return err
		})
		if !errors.Is(err, errWasHeld) {
			return now, err
		}
		if err := a.settle(ctx); err != nil {
			return nil, err
		}
	}
}

// expectPatience is how long an expectation may lag behind a settled action.
const expectPatience = 3 * time.Second

// await captures until the expectation holds or patience runs out. It returns
// the last capture, and why the expectation does not hold of it.
func (a *attempt) await(ctx context.Context, patience time.Duration, check func(*screen.Screen) error) (now *screen.Screen, unmet, err error) {
	deadline := awake.Now().Add(patience)
	for {
		if now, err = a.capture(ctx); err != nil {
			return nil, nil, err
		}
		if a.expectsWords() && a.readCanvases() {
			continue
		}
		if err := a.gather(ctx); err != nil {
			return nil, nil, err
		}
		blocked := now.Modal != nil && now.Modal.Node == nil
		if unmet = check(now); unmet == nil || a.failure != nil || blocked || awake.Now().After(deadline) {
			return now, unmet, nil
		}
		a.late = true
		timedOut, err := a.unheld(ctx, func(ctx context.Context) error {
			ctx, cancel := awake.WithTimeout(ctx, awake.Until(deadline))
			defer cancel()
			return a.pane.Changed(ctx)
		})
		if errors.Is(err, errWasHeld) {
			err = a.settle(ctx)
			deadline = awake.Now().Add(patience)
		}
		if err != nil && !timedOut {
			return nil, nil, err
		}
	}
}

// gather takes in what has happened outside the tree.
func (a *attempt) gather(ctx context.Context) error {
	if err := a.refusal(); err != nil {
		return err
	}
	for _, n := range a.pane.Notices() {
		line := a.describe(ctx, n)
		if n.Shown != "" {
			a.passed = append(a.passed, &screen.Node{Role: "text", Name: n.Shown})
		}
		switch {
		case n.Failure && a.failure == nil:
			a.fail(n.Kind, line)
		case n.Effect && a.effect == "":
			a.effect = line
		default:
			a.note(line)
		}
	}
	return nil
}

func (a *attempt) check(s *screen.Screen) error {
	if a.sending && a.expect.Text != "" && a.passed == nil { // what is still in the target was not sent
		if unmet := screen.Check(s, tool.Expect{Text: a.expect.Text}, nil); unmet != nil {
			return unmet
		}
	}
	expect := a.expect
	if s != a.before && screen.Check(&screen.Screen{Root: &screen.Node{Children: a.passed}}, tool.Expect{Text: expect.Text}, nil) == nil {
		expect.Text = ""
	}
	if s == a.before && s == a.early.of && a.target == a.early.target {
		return a.early.unmet()
	}
	return screen.Check(s, expect, a.target)
}

// earlyCheck is the expectation's check against the screen before the action.
type earlyCheck struct {
	of     *screen.Screen
	target *screen.Node
	unmet  func() error
}

// checkEarly starts that check, which reads a whole page, while the page takes the action.
func (a *attempt) checkEarly() {
	if a.expectsWords() {
		before, expect, target := a.before, a.expect, a.target
		a.early = earlyCheck{before, target, sync.OnceValue(func() error { return screen.Check(before, expect, target) })}
		go a.early.unmet() //nolint:errcheck // it is asked again
	}
}

// verify reads back the result of an action that has settled.
func (a *attempt) verify(ctx context.Context, body func(after *screen.Screen) (text string, changed bool)) (tool.Reply, error) {
	after, unmet, err := a.await(ctx, expectPatience, a.check)
	if err != nil {
		return a.refuse(err)
	}
	shown := after
	if a.late && !a.expect.IsZero() { // then the result, or the complaint, came as if by itself
		shown = after.Rested(after)
	}
	text, changed := body(shown)
	if failed, line := a.Secrets.SignIn(a.step.Run.Gate, after, unmet == nil && !a.expect.IsZero()); failed {
		a.failure = nil // this says more than the status of the request does
		a.fail("sign_in_failed", line)
	} else {
		a.note(line)
	}
	if after.Modal != nil && a.before.Modal == nil && a.expect.IsZero() {
		a.desk.mu.Lock()
		a.pane.surprise = a.step.Root()
		a.desk.mu.Unlock()
	}
	a.desk.told(a.pane, after)
	a.desk.camera.after(a.step, a.pane, after)
	r := a.judge(unmet, changed)
	samePage := a.before.Root != nil && after.Root != nil && a.before.Root.Key == after.Root.Key && a.before.Window == after.Window
	if r.Outcome == tool.Verified && a.implied == "" && samePage && a.check(a.before) == nil {
		r.Outcome, r.Summary = tool.Changed, strings.TrimSpace(r.Summary+" The expectation held before it too, so it proves nothing.")
	}
	r = a.reply(r, text)
	r.Scene = tool.Scene{Shown: true, From: lines(a.notes), Arrived: !samePage}
	return r, nil
}

// diff is the body of most replies.
func (a *attempt) diff(after *screen.Screen) (string, bool) {
	return a.desk.view.DiffSeeking(a.before, after, a.expect.Text)
}

// judge gives the outcome. An expectation that held before, of an action that
// changed nothing, is no success.
func (a *attempt) judge(unmet error, changed bool) tool.Reply {
	happened := changed || a.effect != "" || a.implied != ""
	switch {
	case a.failure != nil:
		a.note(a.effect)
		return tool.ReplyTo(a.failure)
	case unmet != nil:
		a.note(a.effect)
		return tool.Reply{Outcome: tool.Unverified, Reason: "expectation_failed", Summary: unmet.Error()}
	case !happened && (a.expect.IsZero() || a.check(a.before) == nil):
		message := "it was delivered, and nothing changed. It may still have counted: look before you repeat it."
		if !a.expect.IsZero() {
			message = "it was delivered, and nothing changed; the expectation held before it too."
		}
		return tool.Reply{Outcome: tool.Unverified, Reason: "no_effect", Summary: message}
	case !a.expect.IsZero() || a.implied != "":
		return tool.Reply{Outcome: tool.Verified, Summary: a.effect}
	}
	return tool.Reply{Outcome: tool.Changed, Summary: a.effect}
}

// reply completes a reply with the rung, the notes and the body.
func (a *attempt) reply(r tool.Reply, body string) tool.Reply {
	for _, h := range a.step.Run.Open() {
		if h.Held && h.Surface == a.pane.name && a.desk.firstIn(a.step.Root(), h.ID) {
			a.note("Held for the person as " + h.ID + ": " + h.Summary)
		}
	}
	r.Rung, r.Body = a.rung, strings.Join(append(a.notes, body), "\n")
	return r
}

// refuse returns err with what has been noted so far.
func (a *attempt) refuse(err error) (tool.Reply, error) {
	return tool.Reply{Rung: a.rung, Body: strings.Join(a.notes, "\n")}, err
}

// commit records the move that is about to be made. A dry run ends here.
func (a *attempt) commit(ctx context.Context, m *move) error {
	if err := a.step.Record(ctx, m.record(a.before)); err != nil {
		return err
	}
	if a.step.Run.DryRun {
		return cmp.Or(a.landed(ctx, ladder.Choice{Rung: a.rung}, run.Simulated), a.step.Machine.To(ctx, ladder.Stopped, "dry run"),
			error(ladder.Answer(a.reply(tool.Reply{Outcome: tool.OK, Summary: "simulated, not delivered: " + m.String()}, ""))))
	}
	return a.desk.camera.before(ctx, a.step, a.before)
}

// landed records the rung that an action took.
func (a *attempt) landed(ctx context.Context, choice ladder.Choice, mode run.Mode) error {
	a.step.Run.Show(func(l *run.Live) { l.Rung, l.Mode = choice.Rung, mode })
	return a.step.Record(ctx, choice.Event("", string(mode)))
}

// A web page's canvases are read by OCR, which is slow, so only once a step may need their words.

func (a *attempt) expectsWords() bool { return a.expect.Text != "" || a.expect.Gone != "" }

// readCanvases reports whether the next capture may have words that the last did not.
func (a *attempt) readCanvases() bool {
	page, ok := a.pane.Surface.(interface{ ReadCanvases() bool })
	return ok && page.ReadCanvases()
}

// lookCloser captures again with the words on canvases, if they are wanted and missing.
func (a *attempt) lookCloser(ctx context.Context, wanted bool) (err error) {
	if wanted && a.readCanvases() {
		a.before, err = a.pane.Capture(ctx)
	}
	return err
}
