package proxy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// Vendor is what a confined agent has to do with the maker of its model. A route
// is METHOD HOST/PATH, and may end in *. Its other requests to those hosts are
// dropped: most are telemetry, and the rest would open the person's account,
// with its stored chats, files and connectors, to the agent.
type Vendor struct {
	Own    []string // routes that pass unasked, with the account's tokens
	SignIn []string // routes that issue tokens
	Drop   []string // further hosts to which nothing passes, and routes at other hosts

	Account Account
}

// Account holds the person's keys and tokens for a vendor. The agent has placeholders.
type Account interface {
	// Empty reports whether there was neither a key nor a sign-in when the run began.
	Empty() bool
	// Present returns what puts the real tokens in req's headers, or nil if they
	// have no placeholder. Foreign says that they have someone else's credential.
	// Tokens of a sign-in are given only to the vendor itself.
	Present(req *request.Request, toVendor bool) (apply func(context.Context) error, foreign bool)
	// Renews returns the like for a request that only trades the account's tokens for new ones.
	Renews(req *request.Request) (apply func(context.Context) error)
	// Keep stores the tokens that answer req, and returns the answer with placeholders.
	Keep(ctx context.Context, req *request.Request, answer []byte) ([]byte, error)
}

// Sites returns the hosts of the vendor's routes, which a run must be granted.
func (v Vendor) Sites() (hosts []string, err error) {
	for _, route := range slices.Concat(v.Own, v.SignIn) {
		method, target, _ := strings.Cut(route, " ")
		host, _, hasPath := strings.Cut(target, "/")
		if canonical, _, err := request.ParseSite(host); err != nil || canonical != host || !hasPath || method != strings.ToUpper(method) || strings.Contains(host, "*") {
			return nil, fmt.Errorf("%q is no route. Write one like POST api.example.com/v1/messages", route)
		}
		hosts = append(hosts, host)
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts))), nil
}

// UseVendor applies v to the surface of an agent that itself runs in a sandbox.
// Its calls of a model at the other sites count as reads too, and get the account's
// keys. v may be zero. No site is granted by this.
func (p *Proxy) UseVendor(r *gate.Run, surface tool.Surface, v Vendor, others ...string) {
	hosts, _ := v.Sites() // a bad route matches nothing
	all := &p.trafficOf(r).conversations
	t := &talk{Vendor: v, hosts: hosts}
	for _, entry := range v.Drop {
		if _, target, isRoute := strings.Cut(entry, " "); isRoute {
			host, _, _ := strings.Cut(target, "/")
			all.Store(conversation{surface, host}, &talk{Vendor: v, bystander: true})
		} else {
			t.hosts = append(t.hosts, entry)
		}
	}
	for _, site := range slices.Concat(t.hosts, others) {
		if host, _, err := request.ParseSite(site); err == nil {
			all.Store(conversation{surface, host}, t)
		}
	}
}

func (e *exchange) matches(routes []string) bool {
	u := e.in.URL
	asked := e.in.Method + " " + e.req.Target()
	return u.Scheme == "https" && u.Host+u.Path == e.req.Target() && slices.ContainsFunc(routes, func(route string) bool {
		prefix, wild := strings.CutSuffix(route, "*")
		return asked == route || wild && strings.HasPrefix(asked, prefix)
	})
}

// signIn reports whether a request for tokens may pass unasked. A renewal may, and
// so may the first sign-in, which is the person's: until then no model has spoken.
// Any later one could put the conversation in a stranger's account.
func (e *exchange) signIn(t *talk) bool {
	e.issuer = t.Account
	if renew := t.Account.Renews(e.req); renew != nil {
		e.also(renew)
		return true
	}
	return t.Account.Empty() && !t.spoken.Load()
}

// keepTokens takes the tokens out of an issuer's answer.
func (e *exchange) keepTokens(ctx context.Context, resp *http.Response) error {
	const most = 1 << 20
	if e.issuer == nil || resp.StatusCode >= http.StatusMultipleChoices {
		return nil
	}
	if err := scrub(resp, vault.NewRedactor()); err != nil { // which unpacks it
		return err
	}
	answer, err := io.ReadAll(io.LimitReader(resp.Body, most))
	if err == nil {
		answer, err = e.issuer.Keep(ctx, e.req, answer)
	}
	if err != nil {
		return err
	}
	_ = resp.Body.Close() // it has been read
	resp.Body = io.NopCloser(bytes.NewReader(answer))
	return nil
}
