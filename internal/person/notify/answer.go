package notify

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// remembered is how long the tickets of a closed question are still told from forged ones.
const remembered = 24 * time.Hour

// question is something that waited, as it stood when it was sent.
type question struct {
	client.Waiting
	handle string

	// Guarded by tickets.mu.
	answered bool
	closed   time.Time
}

// choice is what a button does: requests to the person's API.
type choice struct {
	label string
	posts []post
}

type post struct {
	path string
	body any
}

type ticket struct {
	*question
	choice
}

// tickets says what each button means.
type tickets struct {
	mu     sync.Mutex
	issued map[string]ticket
}

func (t *tickets) issue(q *question, c choice) button {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.issued == nil {
		t.issued = map[string]ticket{}
	}
	b := button{label: c.label, ticket: rand.Text()}
	t.issued[b.ticket] = ticket{q, c}
	return b
}

func (t *tickets) close(q *question, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	q.closed = now
	maps.DeleteFunc(t.issued, func(_ string, old ticket) bool { return !old.closed.IsZero() && now.Sub(old.closed) > remembered })
}

// spend uses up a ticket, and with it the others of its question. One that was
// pressed by someone else is not used up.
func (t *tickets) spend(text string, byOwner bool) (ticket, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, ok := t.issued[text]
	switch {
	case !ok:
		return ticket{question: &question{}}, tool.Deny("forged", "Belay did not issue that answer, or has restarted since.")
	case !byOwner:
		return found, tool.Deny("not_yours", "It came from someone else.")
	case found.answered:
		return found, tool.Deny("replayed", "That was answered already.")
	}
	found.answered = true
	return found, nil
}

// answer carries out a press, if it is sound, and records it either way.
func (r *relay) answer(ctx context.Context, text, from string) {
	t, err := r.tickets.spend(text, from == r.channel.User)
	if err != nil && !r.strays.Allow() {
		return
	}
	if err == nil {
		if err = r.carryOut(ctx, t); err != nil {
			r.tell(message{title: "Your answer changed nothing", lines: []string{tool.ReplyTo(err).Summary}})
		}
	}
	entry := ledger.Event{Run: t.Run, Actor: "host"}
	answer := event.RemoteAnswer{Channel: r.channel.Kind, Person: r.channel.Person, From: from, ID: t.ID, Choice: t.label}
	if err != nil {
		answer.Refused = tool.ReplyTo(err).Reason
	}
	if _, err := r.config.Ledger.Record(ctx, entry, answer); err != nil {
		slog.Error("record an answer", "error", err)
	}
}

func (r *relay) carryOut(ctx context.Context, t ticket) error {
	who, err := r.config.Person(ctx, r.channel.Person)
	if err != nil {
		return err
	}
	inbox, err := r.config.Inbox(ctx, who, "")
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(inbox, func(w client.Waiting) bool { return keyOf(w) == keyOf(t.Waiting) }) {
		return tool.Deny("late", "It had expired, changed, or been answered elsewhere.")
	}
	for _, p := range t.posts {
		if err := r.config.API.Post(ctx, who, p.path, p.body); err != nil {
			return err
		}
	}
	return nil
}
