package secrets

import (
	"context"
	"crypto/rand"
	"math/big"
	"net/url"
	"slices"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// holder is what one run has been given.
type holder struct {
	loans     []*loan
	attempt   *attempt // the sign-in that nobody has asked about yet
	complaint string   // what the screen said of the last one, and may still say
}

// loan is one secret in one run.
type loan struct {
	secret      *Secret // as it was then
	placeholder string
	real        bool // the real value has been typed
	filled      bool // a field was filled, and no sign-in has been seen since
}

// lend returns the run's loan of a secret, after calling change on it.
func (s *Service) lend(r *gate.Run, secret *Secret, change func(*loan)) loan {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.holders[r]
	if h == nil {
		h = &holder{}
		s.holders[r] = h
		go func() {
			<-r.Done()
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.holders, r)
		}()
	}
	i := slices.IndexFunc(h.loans, func(l *loan) bool { return l.secret.Version == secret.Version })
	if i < 0 {
		i, h.loans = len(h.loans), append(h.loans, &loan{secret: secret, placeholder: newPlaceholder(secret.Kind)})
	}
	if change != nil {
		change(h.loans[i])
	}
	return *h.loans[i]
}

func (s *Service) loans(r *gate.Run) []loan {
	s.mu.Lock()
	defer s.mu.Unlock()
	var loans []loan
	if h := s.holders[r]; h != nil {
		for _, l := range h.loans {
			loans = append(loans, *l)
		}
	}
	return loans
}

// newPlaceholder returns text that no encoding changes, and that passes a
// field's usual checks of length and content.
func newPlaceholder(kind string) string {
	if kind == TOTP {
		n, _ := rand.Int(rand.Reader, big.NewInt(900_000)) // it never fails
		return n.Add(n, big.NewInt(100_000)).String()
	}
	return "belay0" + rand.Text()[:14]
}

// live returns the secret of a loan as it is now, unless it has ended.
func (s *Service) live(l loan) (*Secret, error) {
	secret := s.byKey(l.secret.key())
	switch {
	case secret == nil || secret.Version != l.secret.Version:
		return nil, tool.Deny("secret_revoked", "The secret %s was revoked or replaced, so the request was not sent. Ask the person.", l.secret.Name)
	case secret.expired(s.config.Now()):
		return nil, tool.Deny("secret_expired", "The secret %s has expired, so the request was not sent. The person renews it with `belay secret set`.", secret.Name)
	}
	return secret, nil
}

// Placeholder returns what stands for a secret in a run. Holding it grants
// nothing: each swap is decided for the surface that sends it.
func (s *Service) Placeholder(_ context.Context, r *gate.Run, name string) (string, error) {
	secret, err := s.usable(r, name)
	if err != nil {
		return "", err
	}
	return s.lend(r, secret, nil).placeholder, nil
}

// Env returns VARIABLE=placeholder for the named secrets, or with no names for
// all that the run is granted. Secrets with no variable are left out.
func (s *Service) Env(ctx context.Context, r *gate.Run, names ...string) ([]string, error) {
	var secrets []*Secret
	for _, name := range names {
		secret, err := s.usable(r, name)
		if err != nil {
			return nil, err
		}
		secrets = append(secrets, secret)
	}
	if len(names) == 0 {
		secrets = s.granted(ctx, r)
	}
	var env []string
	for _, secret := range secrets {
		if secret.Env != "" {
			env = append(env, secret.Env+"="+s.lend(r, secret, nil).placeholder)
		}
	}
	return env, nil
}

// Granted implements [proxy.Secrets].
func (s *Service) Granted(ctx context.Context, r *gate.Run, u *url.URL) bool {
	return slices.ContainsFunc(s.granted(ctx, r), func(secret *Secret) bool { return secret.knownTo(u) })
}

// granted returns the usable secrets that a run's grants name.
func (s *Service) granted(ctx context.Context, r *gate.Run) []*Secret {
	grants, _ := r.Grants(ctx, policy.Secret) // with none, nothing is granted
	var secrets []*Secret
	for _, g := range grants {
		if secret, err := s.usable(r, g.Resource); err == nil && !slices.Contains(secrets, secret) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}
