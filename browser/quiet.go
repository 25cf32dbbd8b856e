package browser

import (
	"context"
	"time"

	"github.com/belay-host/belay/browser/internal/page"
)

// quiet is what a page says of itself once its timers and animations are over.
type quiet struct {
	Changed bool `json:"changed"`
	Busy    bool `json:"busy"`
	Sparse  bool `json:"sparse"`
	Thin    bool `json:"thin"`
}

// ending is what a page says of an action that its tree cannot.
type ending struct {
	Changed    bool     `json:"changed"`
	Complaints []string `json:"complaints"`
	Restyled   string   `json:"restyled"`
	Passed     []string `json:"passed"` // messages that came and went
	Focus      int      `json:"focus"`  // the item that keys moved it to
}

// report is the answer to quiet. Most actions need nothing more of the page, so
// it has what two more calls would bring.
type report struct {
	quiet
	Ending ending     `json:"ending"`
	Delta  page.Delta `json:"delta"`
}

// justQuieted reports whether a document's last report is about as new as the
// answer to another call would be. The caller holds the monitor.
func (doc *document) justQuieted() bool { return time.Since(doc.quieted) < 3*time.Millisecond }

// round is one wait for the timers and animations of the page, and of the frame
// that took the input.
type round struct {
	asked []*question[report]
	moves int // the tab's, when it began
}

// nextRound starts a round, unless one was started early and nothing has moved
// since. The caller holds the monitor.
func (act *action) nextRound() *round {
	early := act.early
	if act.early = nil; early != nil && early.moves == act.tab.traffic.moves && len(early.asked) > 0 {
		return early
	}
	return act.newRound(false)
}

// newRound starts a round, which with afterClick waits for the click that is on its way.
func (act *action) newRound(afterClick bool) *round {
	r := &round{moves: act.tab.traffic.moves}
	for _, f := range act.tab.frames {
		doc := f.doc
		if doc == nil || doc != act.doc && f != act.tab.main || doc.blocked() {
			continue
		}
		occasion := "input"
		if doc.fresh {
			occasion = "load"
		} else if act.verb == "type" || act.doc != doc {
			occasion = "type"
		}
		method, args := "quiet", []any{occasion, 4000, act.frames}
		if afterClick {
			method, args = "afterClick", append([]any{method}, args...)
		}
		r.asked = append(r.asked, pose(doc, func(said *report) {
			doc.tree.Apply(&said.Delta)
			doc.abridged = doc.abridged || said.Delta.Abridged()
			if act.tabs.act == act {
				doc.ending, doc.quieted = said.Ending, time.Now()
			}
		}, method, args...))
	}
	act.frames = 0
	return r
}

func (r *round) wait(ctx context.Context) (all quiet, err error) {
	for _, q := range r.asked {
		said, err := q.wait(ctx)
		if err != nil {
			return all, err
		}
		all = quiet{all.Changed || said.Changed, all.Busy || said.Busy, all.Sparse || said.Sparse, all.Thin || said.Thin}
	}
	return all, nil
}
