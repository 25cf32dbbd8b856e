package secrets

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// place is one spot in a request where a secret goes.
type place struct {
	loan
	name string                   // header NAME or field NAME
	put  func(value string) error // nil if the real value is there already
	pin  string                   // the form to pin, if this is the first sign-in
	form bool
}

// plan is the use of secrets in one request.
type plan struct {
	*Service
	run     *gate.Run
	surface tool.Surface
	req     *request.Request
	places  []place
	swap    proxy.Swap
}

// Plan implements [proxy.Secrets].
func (s *Service) Plan(ctx context.Context, r *gate.Run, surface tool.Surface, req *request.Request) (*proxy.Swap, error) {
	p := &plan{Service: s, run: r, surface: surface, req: req}
	for _, l := range s.loans(r) {
		if err := s.checkLeak(l, req); err != nil {
			return nil, err
		}
		if l.secret.goesTo(req.URL) {
			p.findHeaders(l)
			p.findField(l)
		}
	}
	if surface == tool.BrowserSurface && req.Header.Get("Authorization") == "" {
		p.addBasic(ctx)
	}
	for _, at := range p.places {
		if _, err := s.live(at.loan); err != nil {
			return nil, err
		}
		if _, err := r.Authorize(ctx, p.action(at.secret)); err != nil {
			return nil, err
		}
	}
	if len(p.places) > 0 {
		p.swap.Apply = p.apply
	} else if p.swap.Warnings == nil {
		return nil, nil
	}
	if p.swap.Risk > 0 {
		p.swap.SignIn = ""
	}
	return &p.swap, nil
}

func (p *plan) action(secret *Secret) gate.Action {
	return gate.Action{
		Action:  policy.Action{Capability: policy.Secret, Verb: "use", Target: secret.Name},
		Surface: p.surface, Held: true, Summary: fmt.Sprintf("Send the secret %s to %s", secret.Name, p.req.URL.Host),
	}
}

// findField looks for the loan in the request's body.
func (p *plan) findField(l loan) {
	fields, secret := p.req.Fields, l.secret
	i := slices.IndexFunc(fields, func(f request.Field) bool {
		return secret.takes(f) && (f.Value == l.placeholder || l.real && l.filled && f.Value != "")
	})
	if i < 0 {
		p.explainMiss(l)
		return
	}
	f := fields[i]
	at := place{loan: l, name: "field " + f.Name, form: true}
	if f.Value == l.placeholder {
		at.put = func(value string) error { return putField(p.req, i, value) }
	}
	risk := request.AsWrite(p.req).Risk
	if risk == tool.R5 {
		p.warn("It is no sign-in, so the secret %s is not put into it.", secret.Name)
		return
	}
	if now, _ := p.live(l); now != nil {
		secret = now // with its pins
	}
	form := p.req.Intent() + " (" + f.Name + ")"
	pinned, isPinned := secret.Pins[p.req.URL.Host]
	switch {
	case risk == tool.R3 && pinned == form:
		p.swap.SignIn = secret.Name
	case !isPinned && p.req.LooksLikeSignIn(f.Name):
		p.swap.SignIn, at.pin = secret.Name, form
	case !isPinned && risk == tool.R3:
		p.swap.Risk, at.pin = tool.R4, form
		p.warn("It sends the secret %s, and does not look like a sign-in. If you approve, it is pinned as that secret's sign-in form.", secret.Name)
	default:
		p.swap.Risk = tool.R4
		p.warn("It sends the secret %s to a form that is not the one that it signs in with.", secret.Name)
	}
	p.places = append(p.places, at)
}

// explainMiss notes why a form that was filled with a placeholder is about to
// be sent without the secret.
func (p *plan) explainMiss(l loan) {
	name := l.secret.Name
	if i := slices.IndexFunc(p.req.Fields, func(f request.Field) bool { return f.Value == l.placeholder }); i >= 0 {
		f := p.req.Fields[i]
		p.warn("It holds the placeholder of the secret %s in %q, which is no password parameter, so that is not swapped.", name, f.Name)
		if l.filled && f.Format != request.Query && p.req.LooksLikeSignIn(f.Name) {
			p.attempted(l, fmt.Sprintf("The page sent the placeholder as %.60q, where Belay does not swap it. If that is its password parameter, the person can set %s again with --field.", f.Name, name))
		}
	} else if l.filled && !l.real && l.secret.Kind != TOTP && (len(p.req.Passwords()) > 0 || p.req.Method == http.MethodPost && strings.Contains(strings.ToLower(p.req.Intent()), "login")) {
		why := fmt.Sprintf("The page seems to hash or encrypt the password before sending it, so its placeholder could not be swapped. The person can set %s again with --typed.", name)
		p.warn("%s", why)
		p.attempted(l, why)
	}
}

func (p *plan) warn(format string, args ...any) {
	p.swap.Warnings = append(p.swap.Warnings, fmt.Sprintf(format, args...))
}

// attempted arranges for a sign-in to be noted once the site has answered it.
func (p *plan) attempted(l loan, why string) {
	p.swap.Answered = func(status int) { p.note(p.run, attempt{secret: l.secret, status: status, why: why}) }
}

// apply puts the values in. The request may have been held for long, so it
// checks everything again.
func (p *plan) apply(ctx context.Context) error {
	for _, at := range p.places {
		secret, err := p.live(at.loan)
		if err != nil {
			return err
		}
		if a := p.action(secret); !p.run.Allows(ctx, a) {
			if _, err := p.run.Authorize(ctx, a); err != nil {
				return err
			}
		}
		if at.put != nil {
			value, err := p.read(ctx, secret)
			if err != nil {
				return err
			}
			if _, err := p.live(at.loan); err != nil { // a password manager can take a minute
				return err
			}
			if err := at.put(value); err != nil {
				return err
			}
		}
		if at.pin != "" {
			if err := p.pin(ctx, at); err != nil {
				return err
			}
		}
		if err := p.recordUse(ctx, p.run, "", event.SecretUse{
			Name: secret.Name, Kind: secret.Kind, Surface: p.surface, Target: p.req.Target(), Place: at.name,
		}); err != nil {
			return err
		}
		if at.form {
			p.attempted(at.loan, "")
		}
	}
	return nil
}

func (p *plan) pin(ctx context.Context, at place) error {
	p.editing.Lock()
	defer p.editing.Unlock()
	secret, err := p.live(at.loan)
	if err != nil {
		return err
	}
	host := p.req.URL.Host
	if pinned, ok := secret.Pins[host]; ok && pinned != at.pin {
		return tool.Deny("secret_pinned", "The secret %s was pinned to another form meanwhile, so the request was not sent.", secret.Name)
	}
	next := *secret
	next.Pins = map[string]string{host: at.pin}
	maps.Copy(next.Pins, secret.Pins)
	if err := p.table.Put(ctx, next.key(), next); err != nil {
		return err
	}
	p.keep(next.key(), &next)
	return nil
}
