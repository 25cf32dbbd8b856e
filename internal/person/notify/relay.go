package notify

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/belay-host/belay/client"
)

const (
	// gather lets what has been recorded also be stored, and the requests of one click join one card.
	gather      = 300 * time.Millisecond
	firstRetry  = time.Second
	lastRetry   = time.Minute
	sendTimeout = 20 * time.Second
	maxNews     = 50
)

// carrier is a service that shows messages and reports presses of their buttons.
type carrier interface {
	// send returns a handle with which to withdraw the message.
	send(ctx context.Context, m message) (handle string, err error)
	withdraw(ctx context.Context, handle string) error
	// listen reports each press until the connection fails. from is who pressed, where the service knows.
	listen(ctx context.Context, connected func(), pressed func(ticket, from string)) error
}

func carrierOf(config Config, c Channel) carrier {
	token := func(ctx context.Context, i int) (string, error) {
		if i >= len(c.Secrets) {
			return "", nil
		}
		return config.Secrets.ValueFor(ctx, c.Secrets[i], c.URL)
	}
	if c.Kind == "slack" {
		return &slackApp{channel: c, token: token}
	}
	return &ntfy{channel: c, token: token}
}

// relay keeps one channel in step with its person's inbox. While the service is
// down it keeps trying, and the cards wait in the window as ever.
type relay struct {
	config  Config
	channel Channel
	carrier carrier
	tickets tickets
	strays  *rate.Limiter // bounds what a stranger's presses can add to the ledger
	stop    func()
	woken   chan struct{}
	news    chan message
	shown   map[string]*question // by id and digest; only speak uses it

	mu                 sync.Mutex // guards the two faults
	sending, listening error
}

func startRelay(ctx context.Context, config Config, c Channel) *relay {
	r := &relay{
		config: config, channel: c, carrier: carrierOf(config, c), strays: rate.NewLimiter(rate.Every(time.Minute), 30),
		woken: make(chan struct{}, 1), news: make(chan message, maxNews), shown: map[string]*question{},
	}
	ctx, cancel := context.WithCancel(ctx)
	address, _ := url.Parse(c.URL) // it was checked when it was added
	lift := config.Bar(address)
	var working sync.WaitGroup
	working.Go(func() { r.persist(ctx, &r.sending, r.speak) })
	working.Go(func() {
		r.persist(ctx, &r.listening, func(ctx context.Context, well func()) error {
			return r.carrier.listen(ctx, well, func(ticket, from string) { r.answer(ctx, ticket, from) })
		})
	})
	r.stop = func() { cancel(); working.Wait(); lift() }
	return r
}

// persist runs work again whenever it fails, more and more slowly, and keeps
// its fault until work calls well.
func (r *relay) persist(ctx context.Context, fault *error, work func(ctx context.Context, well func()) error) {
	note := func(err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		*fault = err
	}
	for pause := firstRetry; ctx.Err() == nil; pause = min(2*pause, lastRetry) {
		note(work(ctx, func() { pause = firstRetry; note(nil) }))
		sleep(ctx, pause)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// problem says why the channel does not work now, or is nil.
func (r *relay) problem() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(r.sending, r.listening)
}

func (r *relay) wake() {
	select {
	case r.woken <- struct{}{}:
	default:
	}
}

// tell queues a message that asks nothing.
func (r *relay) tell(m message) {
	select {
	case r.news <- m:
	default: // the service has been down for long, and the window has it all
	}
	r.wake()
}

func (r *relay) speak(ctx context.Context, well func()) error {
	for {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
		well()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.woken:
			sleep(ctx, gather)
		}
	}
}

// catchUp sends what has begun to wait, and withdraws what no longer does.
func (r *relay) catchUp(ctx context.Context) error {
	who, err := r.config.Person(ctx, r.channel.Person)
	if err != nil {
		return err
	}
	who.Admin = false // an admin sees everyone's cards, but answers only their own
	inbox, err := r.config.Inbox(ctx, who, "")
	if err != nil {
		return err
	}
	waiting := map[string]bool{}
	for _, w := range inbox {
		key := keyOf(w)
		if waiting[key] = true; r.shown[key] != nil {
			continue
		}
		q := &question{Waiting: w}
		if q.handle, err = r.send(ctx, q.message(r.channel.Values, &r.tickets)); err != nil {
			return err
		}
		r.shown[key] = q
	}
	for key, q := range r.shown {
		if !waiting[key] {
			delete(r.shown, key)
			r.withdraw(ctx, q)
		}
	}
	for len(r.news) > 0 {
		m := <-r.news
		if _, err := r.send(ctx, m); err != nil {
			r.tell(m)
			return err
		}
	}
	return nil
}

// keyOf tells a card from the same card after it has changed.
func keyOf(w client.Waiting) string {
	if w.Approval != nil {
		return w.ID + " " + w.Approval.Digest
	}
	return w.ID
}

func (r *relay) send(ctx context.Context, m message) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return r.carrier.send(ctx, m.safe(r.config.Redact))
}

func (r *relay) withdraw(ctx context.Context, q *question) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	r.tickets.close(q, time.Now())
	_ = r.carrier.withdraw(ctx, q.handle) // if it stays, its buttons do nothing
}
