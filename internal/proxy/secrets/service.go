package secrets

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// Config is what a [Service] is built from.
type Config struct {
	Vault    *vault.Vault
	Redactor *vault.Redactor // the host's, which learns each value that is read
	Store    *store.Store
	Ledger   *ledger.Ledger
	Gate     *gate.Gate
	Now      func() time.Time // default: time.Now
}

// Service holds the host's secrets and each run's placeholders.
type Service struct {
	config   Config
	table    *store.Table[Secret]
	editing  sync.Mutex // serializes changes to secrets; taken before mu
	renewing sync.Map   // of each account, a channel that holds a value during a renewal

	mu        sync.Mutex         // guards what follows, and every holder
	secrets   map[string]*Secret // by key; replaced, never changed
	timers    map[string]*time.Timer
	holders   map[*gate.Run]*holder
	known     []known // only grows: a site remembers a revoked value too
	redactors map[string]*vault.Redactor
}

// New returns the service with the stored references. It reads no value.
func New(ctx context.Context, config Config) (*Service, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	s := &Service{
		config: config, table: store.NewTable[Secret](config.Store, "secrets"), secrets: map[string]*Secret{},
		timers: map[string]*time.Timer{}, holders: map[*gate.Run]*holder{}, redactors: map[string]*vault.Redactor{},
	}
	stored, err := s.table.List(ctx, "")
	for _, secret := range stored {
		s.keep(secret.key(), &secret)
	}
	return s, err
}

// Close stops the clocks of expiry.
func (s *Service) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, timer := range s.timers {
		timer.Stop()
	}
	return nil
}

// keep makes secret, or with nil nothing, what a key stands for.
func (s *Service) keep(key string, secret *Secret) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if timer := s.timers[key]; timer != nil {
		timer.Stop()
	}
	delete(s.timers, key)
	if delete(s.secrets, key); secret == nil {
		return
	}
	if s.secrets[key] = secret; !secret.Expires.IsZero() {
		// Each use checks the time itself, so this only tidies the list of grants.
		s.timers[key] = time.AfterFunc(secret.Expires.Sub(s.config.Now()), func() { _ = s.endGrants(context.Background(), "host", secret) })
	}
}

// Set stores a secret in place of any of that name and project. value is empty
// if the secret has a command, which is run once to try it.
func (s *Service) Set(ctx context.Context, person, name string, spec Spec, value string) (Secret, error) {
	spec.Sites, spec.Command = slices.Clone(spec.Sites), slices.Clone(spec.Command)
	secret := Secret{Name: name, Spec: spec, Person: person, Version: rand.Text()[:10], Created: s.config.Now()}
	err := secret.check(s.config.Now())
	if err == nil && len(secret.Command) > 0 {
		value, err = tryManager(ctx, secret.Command, value)
	}
	if err = cmp.Or(err, checkValue(value)); err == nil && secret.Kind == TOTP {
		_, err = code(value, s.config.Now())
	}
	if err != nil {
		return Secret{}, err
	}
	s.editing.Lock()
	defer s.editing.Unlock()
	// The old reference ends first, so that the new value never goes to the old sites.
	// One that only the host uses has none, and stays: a sign-in is in use while it is renewed.
	old := s.byKey(secret.key())
	if old == nil || !old.ForHost || !secret.ForHost {
		s.keep(secret.key(), nil)
	}
	if len(secret.Command) == 0 {
		err = s.config.Vault.Set(ctx, secret.key(), value)
	} else if old != nil && len(old.Command) == 0 {
		err = s.config.Vault.Delete(ctx, secret.key())
	}
	if err != nil {
		s.keep(secret.key(), old)
		return Secret{}, err
	}
	s.learn(&secret, value)
	if err := s.table.Put(ctx, secret.key(), secret); err != nil {
		return Secret{}, err
	}
	s.keep(secret.key(), &secret)
	return secret, s.record(ctx, ledger.Event{Project: secret.Project, Actor: gate.Actor(person)}, event.SecretSet{
		Name: secret.Name, SecretSpec: event.SecretSpec(secret.Spec), Person: secret.Person, Version: secret.Version, Created: secret.Created, Pins: secret.Pins,
	})
}

// tryManager fixes the program that the command names, and runs it.
func tryManager(ctx context.Context, argv []string, value string) (string, error) {
	if value != "" {
		return "", tool.Fail("bad_secret", "Give a value or a command, not both.")
	}
	path, err := exec.LookPath(argv[0])
	if err != nil || !filepath.IsAbs(path) {
		return "", tool.Fail("manager_failed", "The program %q was not found. Give its full path.", argv[0])
	}
	argv[0] = path
	return runManager(ctx, argv)
}

// Revoke ends a secret's placeholders and grants, and deletes its value.
func (s *Service) Revoke(ctx context.Context, person, project, name string) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	secret := s.byKey(key(project, name))
	if secret == nil && project == "" {
		if named := slices.DeleteFunc(s.all(), func(o *Secret) bool { return o.Name != name }); len(named) == 1 {
			secret = named[0]
		} else if len(named) > 1 {
			return tool.Fail("ambiguous_secret", "Several projects have a secret %s. Say which with --project.", name)
		}
	}
	if secret == nil {
		return tool.Fail("no_such_secret", "There is no secret %.80q. `belay secret list` shows them.", name)
	}
	s.keep(secret.key(), nil)
	actor := gate.Actor(person)
	err := errors.Join(s.table.Delete(ctx, secret.key()), s.endGrants(ctx, actor, secret),
		s.record(ctx, ledger.Event{Project: secret.Project, Actor: actor}, event.SecretRevoke{Name: name}))
	if err != nil || len(secret.Command) > 0 {
		return err
	}
	if err := s.config.Vault.Delete(ctx, secret.key()); err != nil {
		return tool.Fail("value_left", "%s is revoked and no run can use it, but its value is still stored. %s", name, tool.ReplyTo(err).Summary)
	}
	return nil
}

func (s *Service) endGrants(ctx context.Context, actor string, secret *Secret) error {
	own := s.all()
	_, err := s.config.Gate.Revoke(ctx, actor, func(g policy.Grant) bool { return grantOf(g, secret, own) })
	return err
}

// grantOf reports whether g grants secret, and not a project's own of that name.
func grantOf(g policy.Grant, secret *Secret, all []*Secret) bool {
	if g.Deny || g.Capability != policy.Secret || g.Resource != secret.Name {
		return false
	}
	return g.Project == secret.Project || secret.Project == "" && !slices.ContainsFunc(all, func(o *Secret) bool { return o.key() == key(g.Project, secret.Name) })
}

func (s *Service) byKey(key string) *Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.secrets[key]
}

// all returns the secrets, newest first.
func (s *Service) all() []*Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.secrets), func(a, b *Secret) int {
		return cmp.Or(b.Created.Compare(a.Created), strings.Compare(a.key(), b.key()))
	})
}

// find returns the secret that a name means in a project.
func (s *Service) find(project, name string) (*Secret, error) {
	secret := cmp.Or(s.byKey(key(cmp.Or(project, gate.DefaultProject), name)), s.byKey(key("", name)))
	switch {
	case secret == nil:
		return nil, tool.Fail("no_such_secret", "There is no secret %.80q here. The person stores one with `belay secret set`, or can sign in after a `request` for a takeover.", name)
	case secret.expired(s.config.Now()):
		return secret, tool.Deny("secret_expired", "The secret %s has expired. The person renews it with `belay secret set`.", name)
	}
	return secret, nil
}

// usable returns the secret that a name means to a run, granted or not.
func (s *Service) usable(r *gate.Run, name string) (*Secret, error) {
	info := r.Info()
	secret, err := s.find(info.Project, name)
	switch {
	case err != nil:
		return nil, err
	case secret.ForHost:
		return nil, tool.Deny("secret_not_bound", "The secret %s is for Belay's own use, and no run can use it.", name)
	case secret.Person != info.Person && !secret.Shared:
		return nil, tool.Deny("secret_not_yours", "The secret %s is another person's, and is not shared.", name)
	}
	return secret, nil
}
