package desktop

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/desktop/internal/outline"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

type element = outline.Element

// reactionTime is how long an action that seems to have done nothing is watched.
const reactionTime = 600 * time.Millisecond

// Rungs implements [screen.Surface].
func (a *App) Rungs(act screen.Action) []tool.Rung {
	v := a.view.Load()
	known := v.element(act.Node) != nil
	switch act.Verb {
	case "click":
		known = known && (act.Button == "" || act.Button == "left") && len(act.Modifiers) == 0
	case "dialog":
		known = v.screen.Rung == tool.A11y
	case "type", "select":
	default:
		known = false
	}
	if edits(v.element(act.Node), act) {
		return []tool.Rung{tool.A11y}
	}
	if known {
		return []tool.Rung{tool.A11y, tool.Pixel}
	}
	return []tool.Rung{tool.Pixel}
}

// Deliver implements [screen.Surface].
func (a *App) Deliver(ctx context.Context, rung tool.Rung, act screen.Action) (d screen.Delivery, err error) {
	for left := a.motion.Unwatched(); left > 0; left = a.motion.Unwatched() {
		if err := sleep(ctx, left, nil); err != nil {
			return d, err
		}
	}
	err = a.inTurn(ctx, func() error {
		v, err := a.live(ctx)
		if err != nil {
			return err
		}
		if act, err = v.prepare(act); err != nil {
			return err
		}
		a.wait = patience{reaction: reactionTime}
		switch e := v.element(act.Node); {
		case rung == tool.Pixel:
			d, err = a.byPixels(ctx, v, act)
		case rung == tool.A11y && e != nil:
			d, err = a.byIdentity(ctx, v, e, act)
		default:
			err = undelivered("the target has no accessible widget")
		}
		if errors.Is(err, atspi.ErrGone) {
			return tool.Fail("app_exited", "%s ended during the action. Open it again.", a.config.Name)
		}
		return err
	})
	return d, err
}

// prepare brings an action's nodes up to date, and refuses what no rung should do.
func (v *view) prepare(act screen.Action) (_ screen.Action, err error) {
	switch act.Verb {
	case "upload":
		return act, tool.Fail("not_supported", "An app takes no upload. Use its own file chooser, which sees the granted folders.")
	case "dialog":
		act.Verb = "click"
		if act.Node, err = v.answer(act.Accept); err != nil {
			return act, err
		}
	}
	for _, n := range []**screen.Node{&act.Node, &act.To} {
		if *n == nil || (*n).Ref == "" {
			continue
		}
		now := v.screen.Find((*n).Ref)
		if now == nil {
			return act, tool.Fail("stale_ref", "%s is no longer shown. Take a snapshot.", (*n).Describe())
		}
		if (*n).Part != "" {
			now = now.Narrowed((*n).Part)
		}
		*n = now
	}
	e := v.element(act.Node)
	switch {
	case e == nil && act.Old != "":
		return act, tool.Fail("not_supported", "old needs a field or a document that the app describes. Select the phrase, and type over it.")
	case e == nil || act.Verb == "hover" || act.Verb == "scroll":
	case e.Node.States.Has(screen.Disabled):
		return act, tool.Fail("disabled", "%s is disabled. Something else must be done first.", e.Node.Describe())
	case act.Verb != "type":
	case e.Node.States.Has(screen.ReadOnly):
		return act, tool.Fail("read_only", "%s is read-only.", e.Node.Describe())
	case e.Field == nil && e.Table == nil && e.Node.Role != "slider" && e.Node.Role != "canvas" && e.Node.Role != "document":
		return act, tool.Fail("not_editable", "%s takes no text. Type into a textbox, or use click or select.", e.Node.Describe())
	}
	return act, nil
}

func undelivered(why string) error { return fmt.Errorf("%s: %w", why, tool.ErrNotDelivered) }

// refused turns an app's refusal into the word that lets the next rung try.
func refused(err error, why string) error {
	if errors.Is(err, atspi.ErrRefused) {
		return undelivered(why)
	}
	return err
}
