package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// AddRequest sets a channel up.
type AddRequest struct {
	Spec
	Token    string `json:"token,omitempty" writeOnly:"true" doc:"ntfy: an access token, if the server wants one. Slack: the bot's token"`
	AppToken string `json:"app_token,omitempty" writeOnly:"true" doc:"Slack: the app-level token"`
}

// Status is a channel as its person sees it.
type Status struct {
	Channel
	Problem string `json:"problem,omitempty" doc:"Why it does not work now"`
}

type kindPath struct {
	Kind string `path:"kind" enum:"ntfy,slack"`
}

type addInput struct {
	Kind string `path:"kind" enum:"ntfy,slack"`
	Body AddRequest
}

var (
	defaultURL  = map[string]string{"ntfy": "https://ntfy.sh", "slack": "https://slack.com/api"}
	slackMember = regexp.MustCompile(`^[UW][A-Z0-9]{2,}$`)
	testMessage = message{title: "Belay can reach you here", lines: []string{"When a run needs you, its card will come this way."}}
)

func (s *Service) routes() {
	op := func(method, path, id, summary string) api.Op {
		return api.Op{Method: method, Path: "/api/notify" + path, ID: id, Summary: summary, Who: api.Anyone}
	}
	api.Handle(s.config.API, op(http.MethodGet, "", "list-channels", "List the ways in which your cards reach you"), s.list)
	api.Handle(s.config.API, op(http.MethodPost, "/{kind}", "add-channel", "Add one, and send it a test message"), s.add)
	api.Handle(s.config.API, op(http.MethodPost, "/{kind}/test", "test-channel", "Send a test message"), s.test)
	api.Handle(s.config.API, op(http.MethodDelete, "/{kind}", "remove-channel", "Remove one, and its tokens"), s.remove)
}

func (s *Service) list(_ context.Context, who api.Person, _ *api.None) (list []Status, _ error) {
	for _, r := range s.running() {
		status := Status{Channel: r.channel}
		if err := r.problem(); err != nil {
			status.Problem = s.config.Redact(err.Error())
		}
		if status.Person == who.Name {
			list = append(list, status)
		}
	}
	slices.SortFunc(list, func(a, b Status) int { return cmp.Compare(a.Kind, b.Kind) })
	return list, nil
}

func (s *Service) find(person, kind string) (*relay, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.relays[Channel{Person: person, Kind: kind}.key()]; r != nil {
		return r, nil
	}
	return nil, tool.Fail("no_such_channel", "You have not set %s up.", kind)
}

// channel checks a request, and returns its channel and tokens.
func (req AddRequest) channel(person, kind string) (Channel, []string, error) {
	c := Channel{Kind: kind, Person: person, Spec: req.Spec, Created: time.Now()}
	c.URL, c.User = strings.TrimRight(cmp.Or(strings.TrimSpace(c.URL), defaultURL[kind]), "/"), strings.TrimSpace(c.User)
	token, appToken := strings.TrimSpace(req.Token), strings.TrimSpace(req.AppToken)
	u, err := url.Parse(c.URL)
	switch {
	case err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Scheme != "https" && u.Scheme != "http":
		return c, nil, tool.Fail("bad_channel", "%q is no server's address. Write one like %s.", c.URL, defaultURL[kind])
	case u.Scheme == "http" && !request.IsLoopback(u.Hostname()):
		return c, nil, tool.Fail("bad_channel", "Over plain HTTP, anyone on the way could approve your cards. Use https.")
	case kind == "ntfy" && (c.User != "" || appToken != ""):
		return c, nil, tool.Fail("bad_channel", "A member id and an app token are for Slack. Leave them out.")
	case kind == "ntfy":
		c.Topic = "belay-" + strings.ToLower(rand.Text())
		return c, slices.DeleteFunc([]string{token}, func(t string) bool { return t == "" }), nil
	case !slackMember.MatchString(c.User):
		return c, nil, tool.Fail("bad_channel", "Slack needs your member id, such as U012AB3CD. It is under Copy member ID in your Slack profile.")
	case !strings.HasPrefix(token, "xoxb-") || !strings.HasPrefix(appToken, "xapp-"):
		return c, nil, tool.Fail("bad_channel", "Slack needs the bot's token, which starts with xoxb-, and then the app's, which starts with xapp-.")
	}
	return c, []string{token, appToken}, nil
}

// add keeps a channel only if a message has gone through it.
func (s *Service) add(ctx context.Context, who api.Person, in *addInput) (_ Status, err error) {
	s.editing.Lock()
	defer s.editing.Unlock()
	if _, err := s.find(who.Name, in.Kind); err == nil {
		return Status{}, tool.Fail("name_taken", "You have set %s up already. Remove it first.", in.Kind)
	}
	c, tokens, err := in.Body.channel(who.Name, in.Kind)
	defer func() {
		if err != nil {
			_ = s.revokeTokens(ctx, c) // the first fault is the one to report
		}
	}()
	for i := 0; err == nil && i < len(tokens); i++ {
		name := fmt.Sprintf("notify-%s-%s", c.Kind, strings.ToLower(rand.Text()[:8]))
		if _, err = s.config.Secrets.Set(ctx, who.Name, name, secrets.Spec{ForHost: true}, tokens[i]); err == nil {
			c.Secrets = append(c.Secrets, name)
		}
	}
	if err == nil {
		err = s.try(ctx, c)
	}
	if err == nil {
		err = s.record(ctx, who, "add", c)
	}
	if err == nil {
		err = s.channels.Put(ctx, c.key(), c)
	}
	if err != nil {
		return Status{}, err
	}
	s.start(c)
	return Status{Channel: c}, nil
}

func (s *Service) try(ctx context.Context, c Channel) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if _, err := carrierOf(s.config, c).send(ctx, testMessage); err != nil {
		return tool.Fail("not_delivered", "The test message did not go: %v. Check the address and any token.", err)
	}
	return nil
}

func (s *Service) test(ctx context.Context, who api.Person, in *kindPath) (api.None, error) {
	r, err := s.find(who.Name, in.Kind)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, s.try(ctx, r.channel)
}

func (s *Service) remove(ctx context.Context, who api.Person, in *kindPath) (api.None, error) {
	return api.None{}, s.drop(ctx, who, who.Name, in.Kind)
}

// Forget removes the channels of a person who has lost their access.
func (s *Service) Forget(ctx context.Context, by api.Person, person string) (err error) {
	for _, r := range s.running() {
		if r.channel.Person == person {
			err = errors.Join(err, s.drop(ctx, by, person, r.channel.Kind))
		}
	}
	return err
}

func (s *Service) drop(ctx context.Context, by api.Person, person, kind string) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	r, err := s.find(person, kind)
	if err == nil {
		err = s.record(ctx, by, "remove", r.channel)
	}
	if err == nil {
		err = s.channels.Delete(ctx, r.channel.key())
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	delete(s.relays, r.channel.key())
	s.mu.Unlock()
	r.stop()
	return s.revokeTokens(ctx, r.channel)
}

func (s *Service) revokeTokens(ctx context.Context, c Channel) (err error) {
	for _, name := range c.Secrets {
		if failed := s.config.Secrets.Revoke(ctx, c.Person, "", name); tool.Reason(failed) != "no_such_secret" {
			err = errors.Join(err, failed)
		}
	}
	return err
}

func (s *Service) record(ctx context.Context, who api.Person, action string, c Channel) error {
	_, err := s.config.Ledger.Record(ctx, ledger.Event{Actor: who.Actor()}, event.Channel{Action: action, Kind: c.Kind, Person: c.Person, URL: c.URL, Values: c.Values})
	return err
}
