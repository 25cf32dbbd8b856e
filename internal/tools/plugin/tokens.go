package plugin

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	"golang.org/x/oauth2"

	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// grant is what an OAuth sign-in leaves.
type grant struct {
	Client oauth2.Config
	Token  oauth2.Token
}

// tokens keeps grants, encrypted under a key in the keychain, which itself has
// too little room for some tokens.
type tokens struct {
	table   *store.Table[[]byte]
	key     func(ctx context.Context, name string) ([]byte, error)
	conceal func(string)

	renewing sync.Map // of a *sync.Mutex by token key: a refresh token may work only once
}

// tokenKey binds a grant to the address that it was given for.
func (s Spec) tokenKey() string { return s.Name + " " + s.URL }

func signedOut(name string) error {
	return tool.Fail("plugin_signed_out", "%s is not signed in. The person can run `belay plugin login %[1]s`.", name)
}

func (t *tokens) cipher(ctx context.Context) (cipher.AEAD, error) {
	key, err := t.key(ctx, vault.PluginsKey)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (t *tokens) save(ctx context.Context, p Plugin, g grant) error {
	t.hide(g)
	aead, err := t.cipher(ctx)
	if err != nil {
		return err
	}
	plain, err := json.Marshal(g)
	if err != nil {
		return err
	}
	return t.table.Put(ctx, p.tokenKey(), aead.Seal(nil, nil, plain, []byte(p.tokenKey())))
}

func (t *tokens) load(ctx context.Context, p Plugin) (g grant, err error) {
	sealed, ok, err := t.table.Get(ctx, p.tokenKey())
	if err != nil || !ok {
		return g, errors.Join(err, signedOut(p.Name))
	}
	aead, err := t.cipher(ctx)
	if err != nil {
		return g, err
	}
	plain, err := aead.Open(nil, nil, sealed, []byte(p.tokenKey()))
	if err != nil || json.Unmarshal(plain, &g) != nil {
		return g, signedOut(p.Name) // the keychain has another key now
	}
	t.hide(g)
	return g, nil
}

func (t *tokens) hide(g grant) {
	for _, value := range []string{g.Token.AccessToken, g.Token.RefreshToken, g.Client.ClientSecret} {
		if value != "" {
			t.conceal(value)
		}
	}
}

// access returns the plugin's access token, renewed if it has expired or is the stale one.
func (t *tokens) access(ctx context.Context, p Plugin, via http.RoundTripper, stale string) (string, error) {
	entry, _ := t.renewing.LoadOrStore(p.tokenKey(), new(sync.Mutex))
	if lock, ok := entry.(*sync.Mutex); ok {
		lock.Lock()
		defer lock.Unlock()
	}
	g, err := t.load(ctx, p)
	if err != nil || g.Token.Valid() && g.Token.AccessToken != stale {
		return g.Token.AccessToken, err
	}
	client := &http.Client{Transport: via, Timeout: startTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, client) // a renewal that is cut off loses the grant
	renewed, err := g.Client.TokenSource(ctx, &oauth2.Token{RefreshToken: g.Token.RefreshToken}).Token()
	if tool.Reason(err) != "" {
		return "", err
	}
	if err != nil {
		return "", signedOut(p.Name)
	}
	g.Token = *renewed
	return g.Token.AccessToken, t.save(ctx, p, g)
}
