package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/tool"
)

// signInTime is how long the person has to sign in.
const signInTime = 10 * time.Minute

// signIn is an OAuth sign-in that the person is doing in their own browser.
type signIn struct {
	done chan struct{} // closed once card and err are set
	card Card
	err  error
}

// signInAgain starts a new OAuth sign-in for an installed plugin. The card has the
// address for the person to open.
func (s *Service) signInAgain(ctx context.Context, who api.Person, name string) (Card, error) {
	p, err := s.Get(ctx, name)
	if err != nil {
		return Card{}, err
	}
	if !p.OAuth {
		return Card{}, tool.Fail("bad_plugin", "%s does not use OAuth. Add it again with --oauth.", name)
	}
	return s.signIn(ctx, who, p, func(ctx context.Context, r *run.Run) (Card, error) {
		err := s.Probe(ctx, r, name)
		return s.card(p), err
	})
}

// awaitSignIn returns the plugin's card once its latest sign-in has ended.
func (s *Service) awaitSignIn(ctx context.Context, name string) (Card, error) {
	s.mu.Lock()
	in := s.signIns[name]
	s.mu.Unlock()
	if in == nil {
		return Card{}, tool.Fail("no_such_sign_in", "no sign-in to %.60q is under way. Start one with `belay plugin login`.", name)
	}
	select {
	case <-in.done:
		return in.card, in.err
	case <-ctx.Done():
		return Card{}, ctx.Err()
	}
}

// signIn returns as soon as the address is known, and calls then once the person has signed in.
func (s *Service) signIn(ctx context.Context, who api.Person, p Plugin, then func(context.Context, *run.Run) (Card, error)) (Card, error) {
	if _, err := s.tokens.cipher(ctx); err != nil {
		return Card{}, err
	}
	r, err := s.ownRun(ctx, who, "", "sign in to the plugin "+p.Name)
	if err != nil {
		return Card{}, err
	}
	in, address := &signIn{done: make(chan struct{})}, make(chan string, 1)
	s.mu.Lock()
	s.signIns[p.Name] = in
	s.mu.Unlock()
	go func() {
		ctx, cancel := context.WithTimeout(r.Context(), signInTime)
		defer close(in.done)
		defer r.Leave(ctx, "host")
		defer cancel()
		if in.err = s.authorize(ctx, r, p, address); in.err == nil {
			in.card, in.err = then(ctx, r)
		}
	}()
	card := s.card(p)
	select {
	case card.SignIn = <-address:
		return card, nil
	case <-in.done:
		return in.card, in.err
	case <-ctx.Done():
		r.Leave(ctx, "host")
		return Card{}, ctx.Err()
	}
}

// authorize does the authorization code flow, with every request through the proxy.
func (s *Service) authorize(ctx context.Context, r *run.Run, p Plugin, address chan<- string) error {
	if err := r.Gate.Confine(p.Surface(), p.access()); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(callbackAddress(p.Redirect), "127.0.0.1:0"))
	if err != nil {
		return tool.Fail("sign_in_failed", "Belay cannot wait for the sign-in to come back (%v). End the program that has that port, and try again.", err)
	}
	defer listener.Close()
	via := &watched{RoundTripper: s.cfg.Carrier(r.Gate, p.Surface())}
	redirect := cmp.Or(p.Redirect, "http://"+listener.Addr().String()+"/callback")
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, RequestRefreshToken: true, Client: &http.Client{Transport: via, Timeout: startTimeout},
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			return awaitCode(ctx, listener, args.URL, address)
		},
		NewTokenSource: func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			return oauth2.StaticTokenSource(token), s.tokens.save(ctx, p, grant{Client: *client, Token: *token})
		},
	}
	if p.ClientID != "" {
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: p.ClientID}
	} else {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "Belay", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none", GrantTypes: []string{"authorization_code", "refresh_token"},
		}}
	}
	if p.ClientSecret != "" {
		value, err := s.cfg.Secrets.Value(ctx, p.ClientSecret)
		if err != nil {
			return err
		}
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: value}
		// The plugin names the place that gets the secret, so that must be one of the secret's own sites.
		via.allow = func(req *http.Request) (err error) {
			if req.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
				_, err = s.cfg.Secrets.ValueFor(ctx, p.ClientSecret, req.URL.String())
			}
			return err
		}
	}
	err = challenge(ctx, p.URL, config)
	switch host := via.undeclared.Load(); {
	case err == nil:
		return nil
	case host != nil:
		return tool.Deny("not_declared", "%s signs in at %s, which it did not declare. If you trust that site, add it again with --site %[2]s.", p.Name, *host)
	case tool.Reason(err) != "":
		return err
	}
	return tool.Fail("sign_in_failed", "signing in to %s failed: %.300s. Try again; a server that registers no clients needs --client-id.", p.Name, err)
}

// challenge asks the server how to sign in, and does so.
func challenge(ctx context.Context, endpoint string, config *auth.AuthorizationCodeHandlerConfig) error {
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"ping"}`))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := config.Client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return handler.Authorize(ctx, req, resp)
}

// watched remembers a host that the gate refused, which the SDK's errors lose.
type watched struct {
	http.RoundTripper
	undeclared atomic.Pointer[string]
	allow      func(*http.Request) error // may be nil
}

func (w *watched) RoundTrip(req *http.Request) (*http.Response, error) {
	if w.allow != nil {
		if err := w.allow(req); err != nil {
			return nil, err
		}
	}
	resp, err := w.RoundTripper.RoundTrip(req)
	if tool.Reason(err) == "not_declared" {
		w.undeclared.Store(&req.URL.Host)
	}
	return resp, err
}

// awaitCode announces the address, and waits for the browser to come back with its state.
func awaitCode(ctx context.Context, listener net.Listener, start string, address chan<- string) (*auth.AuthorizationResult, error) {
	parsed, err := url.Parse(start)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("the server's sign-in address is not a web address")
	}
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != parsed.Query().Get("state") {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintln(w, "Belay has the answer. You can close this page.")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }() // it ends with the listener
	server.SetKeepAlivesEnabled(false)
	address <- start
	select {
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, fmt.Errorf("the server answered %.80q", answer.Get("error"))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	case <-ctx.Done():
		return nil, errors.New("nobody signed in")
	}
}
