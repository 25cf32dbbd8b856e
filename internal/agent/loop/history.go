package loop

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/agent/model"
	"github.com/belay-host/belay/tool"
)

// budget is how much of results a history holds. Past it old ones are dropped,
// in a bunch: every edit of the history costs its cached prefix.
type budget struct{ text, images, imageBytes int }

const keepWhole = 3 // the latest rounds

func budgetOf(wire model.Wire) budget {
	if wire == model.Messages {
		// That API clears old results itself, so the history only grows, until a
		// request would near its limits of 100 pictures and 32 MB.
		return budget{text: 4 << 20, images: 90, imageBytes: 16 << 20}
	}
	return budget{text: 96 << 10, images: 6, imageBytes: 16 << 20}
}

// history is what the model remembers.
type history struct {
	mu     sync.Mutex // guards the fields below
	rounds []*round
	epoch  int                // counts excisions
	abort  context.CancelFunc // of the call under way
}

// round is one turn of the model's with the answers to it.
type round struct {
	own     []byte
	rebased bool // the history has been edited since
	answers []answer
	note    string    // Belay's own words
	ended   time.Time // when its last answer came
}

// answer is a result, with the reply still apart from its wrapping.
type answer struct {
	model.Result
	reply tool.Reply
	tag   string
}

func newAnswer(call model.Call, reply tool.Reply) answer {
	return answer{
		Result: model.Result{ID: call.ID, Toolset: call.Toolset, Failed: reply.Outcome == tool.Error || reply.Outcome == tool.Denied},
		reply:  reply, tag: "untrusted-" + strings.ToLower(rand.Text()[:8]),
	}
}

// result marks the reply as data. The tag is made after the content, so no page
// can know it and close it early.
func (a answer) result() model.Result {
	a.Text, a.Image = fmt.Sprintf("<%s>\n%s\n</%[1]s>", a.tag, a.reply), a.reply.Image
	return a.Result
}

// messages returns the conversation, and the epoch that it belongs to.
func (h *history) messages(goal string) ([]model.Message, int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	messages := []model.Message{{Text: goal}}
	for _, r := range h.rounds {
		told := model.Message{Text: r.note}
		for _, a := range r.answers {
			told.Results = append(told.Results, a.result())
		}
		if r.own != nil {
			messages = append(messages, model.Message{Own: r.own, Rebased: r.rebased})
		}
		messages = append(messages, told)
	}
	return messages, h.epoch
}

// within returns a context that ends as soon as anything of epoch is excised.
func (h *history) within(ctx context.Context, epoch int) (context.Context, context.CancelFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if ctx, h.abort = context.WithCancel(ctx); h.epoch != epoch {
		h.abort()
	}
	return ctx, h.abort
}

// add keeps a round, unless it grew from a history that has since been excised.
func (h *history) add(r *round, epoch int, most budget) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.epoch != epoch {
		return
	}
	r.ended = time.Now()
	h.rounds = append(h.rounds, r)
	var used budget
	for _, r := range h.rounds {
		for _, a := range r.answers {
			if used.text += len(a.reply.Body); a.reply.Image != nil {
				used.images, used.imageBytes = used.images+1, used.imageBytes+len(a.reply.Image.Data)
			}
		}
	}
	if used.text > most.text || used.images > most.images || used.imageBytes > most.imageBytes {
		h.drop(keepWhole)
	}
}

// shrink drops all that can be, and reports whether there was anything.
func (h *history) shrink() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.drop(1)
}

// drop leaves only the first line of each long result before the last rounds.
func (h *history) drop(keep int) (dropped bool) {
	const short = 400 // bytes: a change or an answer, not a page
	for _, r := range h.rounds[:max(0, len(h.rounds)-keep)] {
		for i := range r.answers {
			if reply := &r.answers[i].reply; len(reply.Body) > short || reply.Image != nil {
				reply.Body, reply.Image, dropped = "[dropped to save room: look again if you need it]", nil, true
			}
		}
	}
	for _, r := range h.rounds {
		r.rebased = r.rebased || dropped
	}
	return dropped
}

// excise removes what the model was told at or after since. Whatever it said
// later may derive from that, so it goes too.
func (h *history) excise(since time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.rounds, func(r *round) bool { return !r.ended.Before(since) }); i >= 0 {
		h.rounds = h.rounds[:i:i]
	}
	if h.epoch++; h.abort != nil {
		h.abort()
	}
	h.rounds = append(h.rounds, &round{ended: time.Now(), note: "The person removed the latest part of this conversation, and its windows were reset. " +
		"Some of the work may be done already: look before you change anything."})
}
