package secrets

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/tools/screens"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// userSuffix, after a secret's name, stands for its user name.
const userSuffix = ".user"

// lastWords is how long an ended run may still be recording.
const lastWords = 30 * time.Second

// Field is where a secret is to be typed.
type Field = screens.Field

// Text decides whether a secret may go into a field, and returns what to type:
// a placeholder, or for a typed secret the value.
func (s *Service) Text(ctx context.Context, st *run.Step, name string, f Field) (string, error) {
	r := st.Run.Gate
	name, wantsUser := strings.CutSuffix(name, userSuffix)
	secret, err := s.usable(r, name)
	if tool.Reason(err) == "no_such_secret" {
		if names := s.Names(ctx, r, Field{URL: f.URL, App: f.App, Password: true, OneTime: true}); len(names) > 0 {
			err = tool.Fail("no_such_secret", "There is no secret %.80q. For this place there is: %s.", name, strings.Join(names, ", "))
		}
	}
	if err == nil {
		err = secret.boundTo(f)
	}
	if err == nil {
		err = secret.fits(f, wantsUser)
	}
	if err != nil {
		return "", err
	}
	a := gate.Action{Action: policy.Action{Capability: policy.Secret, Verb: "use", Target: name}, Summary: fmt.Sprintf("Sign in to %s with the secret %s", placeOf(f), name)}
	typed := secret.Typed || secret.Kind == TOTP && f.Split // a code soon expires, and tells nothing of its key
	if secret.Typed && !wantsUser {
		a.Verb, a.Consequences = "type", []string{"The real value is typed, so " + placeOf(f) + " can read it inside the sandbox."}
	}
	if _, err := st.Authorize(ctx, a); err != nil {
		return "", err
	}
	if secret, err = s.live(loan{secret: secret}); err != nil {
		return "", err
	}
	switch {
	case wantsUser:
		return secret.User, nil
	case !typed:
		if err := s.ready(ctx, secret); err != nil {
			return "", err
		}
		return s.lend(r, secret, func(l *loan) { l.filled = true }).placeholder, nil
	}
	value, err := s.read(ctx, secret)
	if err != nil {
		return "", err
	}
	if err := s.typedInto(ctx, r, secret, f); err != nil {
		return "", err
	}
	return value, s.recordUse(ctx, r, st.ID, event.SecretUse{Name: name, Kind: secret.Kind, Target: placeOf(f), Place: "typed"})
}

func (s *Service) typedInto(ctx context.Context, r *gate.Run, secret *Secret, f Field) error {
	s.lend(r, secret, func(l *loan) { l.filled, l.real = true, true })
	if f.URL != "" {
		return nil
	}
	// What an app unlocks with it may never pass the proxy.
	s.note(r, attempt{secret: secret, unseen: true})
	return r.Mark(ctx, policy.Private, string(tool.AppSurface(f.App)))
}

// Has reports whether a secret exists that the run could use, or ask to use, in a field.
func (s *Service) Has(ctx context.Context, r *gate.Run, f Field) bool {
	return len(s.Names(ctx, r, f)) > 0
}

// Names returns the secrets of [Service.Has].
func (s *Service) Names(_ context.Context, r *gate.Run, f Field) []string {
	var names []string
	for _, secret := range s.all() {
		wanted := secret.Kind == TOTP && f.OneTime || secret.Kind != TOTP && f.Password
		if usable, _ := s.usable(r, secret.Name); usable == secret && wanted && secret.boundTo(f) == nil {
			names = append(names, secret.Name)
		}
	}
	return names
}

func addressOf(f Field) *url.URL {
	u, err := url.Parse(f.URL)
	if err == nil {
		u.Host, err = request.Host(u)
	}
	if err != nil {
		return &url.URL{}
	}
	return u
}

func placeOf(f Field) string {
	if u := addressOf(f); u.Host != "" {
		return u.Host
	}
	if f.App != "" {
		return f.App
	}
	return "this page"
}

func (s *Secret) boundTo(f Field) error {
	program := func(app string) string { return strings.TrimSuffix(filepath.Base(app), ".desktop") }
	switch u := addressOf(f); {
	case f.URL == "" && f.App != "" && slices.ContainsFunc(s.Apps, func(app string) bool { return app == f.App || program(app) == f.App }), s.goesTo(u):
		return nil
	case s.knownTo(u):
		return tool.Deny("secret_not_bound", "The secret %s goes only over HTTPS. Open the https:// address; or the person can bind it to http://%s.", s.Name, u.Host)
	}
	return tool.Deny("secret_not_bound", "The secret %s is for %s, not %s.", s.Name, strings.Join(slices.Concat(s.Sites, s.Apps), ", "), placeOf(f))
}

func (s *Secret) fits(f Field, wantsUser bool) error {
	switch {
	case wantsUser && s.User == "":
		return tool.Fail("no_user_name", "The secret %s has no user name. Type it as text, or ask the person.", s.Name)
	case wantsUser, f.Password, s.Kind == TOTP && (f.OneTime || !s.Typed): // a code's placeholder is harmless anywhere
		return nil
	case s.User != "":
		return tool.Deny("not_a_password_field", "The secret %s goes only into a password field. For its user name, type the secret %s%s.", s.Name, s.Name, userSuffix)
	}
	return tool.Deny("not_a_password_field", "The secret %s goes only into a password or one-time code field, and this is neither.", s.Name)
}

// Conceal masks a password that an agent typed as text, for as long as its run
// may record it. For ever would let an agent blank any word out of other runs.
func (s *Service) Conceal(r *run.Run, text string) {
	release := s.config.Redactor.Hold(text)
	go func() {
		<-r.Gate.Done()
		time.AfterFunc(lastWords, release)
	}()
}
