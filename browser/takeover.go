package browser

import (
	"context"
	"slices"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/runtime"

	"github.com/belay-host/belay/browser/internal/devtools"
)

// focusPatience is how long a window has to say whether it has the keyboard.
const focusPatience = time.Second

// TakeOver keeps what happens from the agent, until [Browser.HandBack]: no
// notice, log line or download of that time is kept.
func (b *Browser) TakeOver() {
	j := &b.tabs.journal
	open := locked(b.tabs, func() []*tab { return slices.Clone(b.tabs.all) })
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.private {
		j.private, j.agents = true, open
	}
}

// HandBack ends a takeover, and closes the windows that were opened during it.
func (b *Browser) HandBack(ctx context.Context) {
	j := &b.tabs.journal
	if !j.isPrivate() {
		return
	}
	open := locked(b.tabs, func() []*tab { return slices.Clone(b.tabs.all) })
	// If the person closed the agent's windows, what they left is all there is to go on with.
	remains := slices.ContainsFunc(open, func(t *tab) bool { return !j.isPersons(t) })
	for i, t := range open {
		if j.isPersons(t) && (remains || i < len(open)-1) {
			t.discard(ctx)
		} else {
			t.pretendFocus(true)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.private, j.agents = false, nil
}

func (j *journal) isPrivate() bool { return locked(&j.mu, func() bool { return j.private }) }

// isPersons reports whether a window is from a takeover that has yet to be tidied away.
func (j *journal) isPersons(t *tab) bool {
	return locked(&j.mu, func() bool { return j.private && !slices.Contains(j.agents, t) })
}

// pretendFocus makes a page believe that it has the keyboard, as every page does while the agent acts.
func (t *tab) pretendFocus(on bool) {
	devtools.Start(t.session, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: on})
}

// Typing returns the address of the window that the person's keys go to, or ""
// if that cannot be told. With a pop-up open, it need not be the agent's window.
func (b *Browser) Typing(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, focusPatience)
	defer cancel()
	open := locked(b.tabs, func() []*tab { return slices.Clone(b.tabs.all) })
	var focused []string
	for _, t := range open {
		doc := locked(b.tabs, func() *document { return t.main.doc })
		if len(open) > 1 {
			if doc == nil || !b.tabs.isPrivate() {
				return ""
			}
			t.pretendFocus(false)
			// It is asked in Belay's own world, which no page can redefine.
			answer, err := devtools.Start(doc.session, runtime.Evaluate, runtime.EvaluateParams{Expression: "document.hasFocus()", UniqueContextID: doc.world.UniqueID}).Wait(ctx)
			if err != nil || answer.Result == nil {
				return ""
			} else if string(answer.Result.Value) != "true" {
				continue
			}
		}
		focused = append(focused, locked(b.tabs, func() string { return t.main.url }))
	}
	if len(focused) != 1 {
		return ""
	}
	return b.tabs.mask(focused[0])
}
