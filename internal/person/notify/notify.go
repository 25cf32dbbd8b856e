// Package notify puts a person's cards on their phone or in their chat, and
// takes the answers back, with no port opened.
//
// Each [Channel] has a relay, which keeps the messages at the service in step
// with the person's inbox. A button holds only a random ticket. What the ticket
// means stays here: one choice, about one card as it was sent, for one person.
// An answer then goes through the same routes as a click in the window, so it
// can never do more than that could.
package notify

import (
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
)

// Spec is what a person chooses about a channel.
type Spec struct {
	URL    string `json:"url,omitempty" doc:"The ntfy server, or Slack's API"`
	User   string `json:"user,omitempty" doc:"Slack: the member id of the one who gets the messages, and may answer"`
	Values bool   `json:"values,omitempty" doc:"Put the values of a request's fields in the message"`
}

// Channel is one way to reach one person. They have at most one of each kind.
type Channel struct {
	Kind   string `json:"kind" enum:"ntfy,slack"`
	Person string `json:"person"`
	Spec
	Topic   string    `json:"topic,omitempty" doc:"ntfy: whoever reads this topic can answer, so only its person is shown it"`
	Secrets []string  `json:"secrets,omitempty" doc:"The names of the secrets that hold its tokens"`
	Created time.Time `json:"created_at"`
}

func (c Channel) key() string { return c.Person + "/" + c.Kind }

// Config is what a [Service] works with.
type Config struct {
	Store   *store.Store
	Ledger  *ledger.Ledger
	API     *api.Server
	Secrets *secrets.Service
	Redact  func(string) string
	// Person is asked before each message and each answer, so that removal takes effect at once.
	Person func(ctx context.Context, name string) (api.Person, error)
	Inbox  func(ctx context.Context, who api.Person, run string) ([]client.Waiting, error)
	// Bar keeps every sandbox from an address, until lift is called.
	Bar func(*url.URL) (lift func())
}

// Service holds the channels.
type Service struct {
	config      Config
	life        context.Context
	channels    *store.Table[Channel]
	unsubscribe func()
	editing     sync.Mutex // serializes adding and removing; taken before mu

	mu     sync.Mutex // guards relays
	relays map[string]*relay
}

// New starts the stored channels, and registers the routes. They work until ctx ends.
func New(ctx context.Context, config Config) (*Service, error) {
	s := &Service{config: config, life: ctx, channels: store.NewTable[Channel](config.Store, "channels"), relays: map[string]*relay{}}
	stored, err := s.channels.List(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, c := range stored {
		s.start(c)
	}
	s.unsubscribe = config.Ledger.Subscribe(s.recorded)
	s.routes()
	return s, nil
}

// Close stops every relay.
func (s *Service) Close() error {
	s.unsubscribe()
	for _, r := range s.running() {
		r.stop()
	}
	return nil
}

func (s *Service) start(c Channel) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.relays[c.key()] = startRelay(s.life, s.config, c)
}

func (s *Service) running() (all []*relay) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.relays {
		all = append(all, r)
	}
	return all
}

// recorded wakes the relays for an entry that may be news to someone. It must not block.
func (s *Service) recorded(e ledger.Event) {
	if e.Kind != "approval" && e.Kind != "proposal" && e.Kind != "write" && e.Kind != "schedule" {
		return
	}
	for _, r := range s.running() {
		data, _ := e.Decode() // the host has just written it
		if d, ok := data.(event.Schedule); ok && d.Outcome == "failed" && d.Person == r.channel.Person {
			r.tell(scheduleFailed(d, r.channel.Values))
		}
		r.wake()
	}
}
