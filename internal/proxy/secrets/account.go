package secrets

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Account implements [proxy.Account] for one wrapped agent. The agent signs in
// and renews its tokens as it always does, and Belay stands in between: each token
// that is issued goes to the vault, and the agent gets a placeholder.
//
// The agent keeps those in its saved home, so they must outlast the run. Each
// therefore only names a slot, and is worth nothing but in a run with this account.
type Account struct {
	service *Service
	run     *gate.Run
	name    string            // of the secret that holds the slots, as JSON
	keys    map[string]string // from the person's environment, by variable; never stored
	known   *Secret           // says which sites' answers are scrubbed
	empty   bool
}

var (
	slotOf = regexp.MustCompile(`(?:^|[ .])belay0-(\w+)-\w+$`)
	// issued are the fields of an answer that hold a token.
	issued = []string{"access_token", "refresh_token", "id_token", "raw_key"}
	jwt    = regexp.MustCompile(`^(eyJ[\w-]+\.[\w-]+\.)[\w-]+$`)
)

// Account returns a program's account in a run, and a VARIABLE=placeholder for each of keys.
func (s *Service) Account(r *gate.Run, program string, sites []string, keys map[string]string) (*Account, []string) {
	a := &Account{service: s, run: r, name: program + "-login", keys: keys, known: &Secret{}}
	for _, site := range sites {
		if host, _, err := request.ParseSite(site); err == nil {
			a.known.Sites = append(a.known.Sites, host)
		}
	}
	a.known.Version = strings.Join(a.known.Sites, " ")
	a.empty = len(keys) == 0 && s.byKey(key("", a.name)) == nil
	var env []string
	for variable, value := range keys {
		s.learn(a.known, value)
		env = append(env, variable+"=belay0-"+variable+"-placeholder")
	}
	return a, env
}

// Empty implements [proxy.Account].
func (a *Account) Empty() bool { return a.empty }

func (a *Account) slots(ctx context.Context) (map[string]string, error) {
	slots := map[string]string{}
	secret := a.service.byKey(key("", a.name))
	if secret == nil {
		return slots, nil
	}
	stored, err := a.service.stored(ctx, secret)
	if err != nil {
		return nil, err
	}
	_ = json.Unmarshal([]byte(stored), &slots) // anything else by that name is no sign-in
	return slots, nil
}

// token returns what a slot holds now, and records its use.
func (a *Account) token(ctx context.Context, req *request.Request, slot, place string) (string, error) {
	name, value := "$"+slot, a.keys[slot]
	if value == "" {
		slots, err := a.slots(ctx)
		if name, value = a.name, slots[slot]; err != nil {
			return "", err
		}
	}
	if value == "" {
		return "", tool.Deny("signed_out", "Belay no longer holds this sign-in. Sign in again.")
	}
	a.service.learn(a.known, value)
	return value, a.service.recordUse(ctx, a.run, "", event.SecretUse{Name: name, Kind: Token, Surface: tool.AgentSurface, Target: req.Target(), Place: place})
}

// Present implements [proxy.Account].
func (a *Account) Present(req *request.Request, toVendor bool) (apply func(context.Context) error, foreign bool) {
	slots := map[string]string{}
	for name, values := range req.Header {
		if !authHeader.MatchString(name) {
			continue
		}
		if m := slotOf.FindStringSubmatch(values[0]); m != nil && len(values) == 1 && (toVendor || a.keys[m[1]] != "") {
			slots[name] = m[1]
		} else {
			foreign = true
		}
	}
	query := req.URL.Query()
	if foreign = foreign || query.Has("key") || query.Has("access_token"); len(slots) == 0 {
		return nil, foreign
	}
	return func(ctx context.Context) error {
		for name, slot := range slots {
			value, err := a.token(ctx, req, slot, "header "+name)
			if err != nil {
				return err
			}
			if strings.Contains(req.Header.Get(name), " ") {
				value = "Bearer " + value
			}
			req.Header.Set(name, value)
		}
		return nil
	}, foreign
}

// Renews implements [proxy.Account].
func (a *Account) Renews(req *request.Request) func(context.Context) error {
	proof := map[string]string{"refresh_token": "refresh_token", "urn:ietf:params:oauth:grant-type:token-exchange": "subject_token"}[strings.Join(req.Values("grant_type"), " ")]
	i := slices.IndexFunc(req.Fields, func(f request.Field) bool { return f.Name == proof })
	if proof == "" || req.Unreadable != "" || req.URL.RawQuery != "" || len(req.Values(proof)) != 1 || !slotOf.MatchString(req.Fields[i].Value) {
		return nil
	}
	return func(ctx context.Context) error {
		if err := a.takeTurn(ctx); err != nil {
			return err
		}
		value, err := a.token(ctx, req, slotOf.FindStringSubmatch(req.Fields[i].Value)[1], "field "+proof)
		if err != nil {
			return err
		}
		return putField(req, i, value)
	}
}

// takeTurn lets one renewal at a time read the vault, until its request has
// ended. Most refresh tokens work once, and a second use ends the sign-in.
func (a *Account) takeTurn(ctx context.Context) error {
	found, _ := a.service.renewing.LoadOrStore(a.name, make(chan struct{}, 1))
	turn, _ := found.(chan struct{})
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	context.AfterFunc(ctx, func() { <-turn })
	return nil
}

// Settle waits a moment for a renewal that is under way, so that a host which
// is quitting does not lose its tokens.
func (a *Account) Settle() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = a.takeTurn(ctx) // past that, the person signs in again
}

// Keep implements [proxy.Account].
func (a *Account) Keep(ctx context.Context, req *request.Request, answer []byte) ([]byte, error) {
	var fields map[string]any
	if json.Unmarshal(answer, &fields) != nil {
		return nil, tool.Fail("sign_in_failed", "%s did not answer in JSON, so Belay could not keep its tokens.", req.Target())
	}
	slots, err := a.slots(ctx)
	if err != nil {
		return nil, err
	}
	if req.Values("code") != nil { // a new sign-in
		clear(slots)
	}
	for _, field := range issued {
		value, _ := fields[field].(string)
		if value == "" {
			continue
		}
		slot := field
		if req.Values("subject_token") != nil {
			slot = "exchanged_" + field
		}
		a.service.learn(a.known, value)
		// Agents read a JWT's claims, which prove nothing without its signature.
		claims := ""
		if m := jwt.FindStringSubmatch(value); m != nil {
			claims = m[1]
		}
		slots[slot], fields[field] = value, claims+"belay0-"+slot+"-"+rand.Text()[:8]
	}
	stored, _ := json.Marshal(slots) // they are text
	if _, err := a.service.Set(ctx, a.run.Info().Person, a.name, Spec{Kind: Token, ForHost: true}, string(stored)); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
