package secrets_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/proxytest"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

func TestBadSecretsAreRefused(t *testing.T) {
	h := proxytest.New(t)
	site := []string{"wiki.example"}
	for advice, c := range map[string]struct {
		secrets.Spec
		value string
	}{
		"--site HOST":     {secrets.Spec{}, password},
		"its own sites":   {secrets.Spec{Sites: []string{"*"}}, password},
		"Anyone can have": {secrets.Spec{Sites: []string{"*.github.io"}}, password},
		"--typed":         {secrets.Spec{Apps: []string{"mousepad"}}, password},
		"--user":          {secrets.Spec{Sites: site, Kind: "basic"}, password},
		"API_TOKEN":       {secrets.Spec{Sites: site, Env: "https_proxy"}, password},
		"QR code":         {secrets.Spec{Sites: site, Kind: "totp"}, "234567"},
		"too short":       {secrets.Spec{Sites: site}, "abc"},
		"too_large":       {secrets.Spec{Sites: site}, strings.Repeat("a", 20_000)},
		"full path":       {secrets.Spec{Sites: site, Command: []string{"./pass"}}, ""},
	} {
		if _, err := h.Secrets.Set(t.Context(), gate.Owner, "a", c.Spec, c.value); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("want %q, got %v", advice, err)
		}
	}
}

func TestSecretsStayWithTheirProjectAndPerson(t *testing.T) {
	h := proxytest.New(t)
	site := []string{"wiki.example"}
	for _, c := range [][3]string{{"ours", "p", gate.Owner}, {"any", "", gate.Owner}, {"hers", "", "ana"}} {
		_, err := h.Secrets.Set(t.Context(), c[2], c[0], secrets.Spec{Project: c[1], Sites: site}, password)
		must(t, err)
	}
	for _, c := range [][3]string{{"ours", "p", ""}, {"ours", "q", "no_such_secret"}, {"any", "q", ""}, {"hers", "p", "secret_not_yours"}} {
		if _, err := h.Secrets.Placeholder(t.Context(), h.Box("shell", tool.Access{Project: c[1]}).Run, c[0]); tool.Reason(err) != c[2] {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestExpiryEndsGrants(t *testing.T) {
	h := proxytest.New(t)
	h.Box("shell", tool.Access{Secrets: []string{"a"}})
	h.Skew.Store(int64(-time.Hour))
	set := func(after time.Duration) {
		_, err := h.Secrets.Set(t.Context(), gate.Owner, "a", secrets.Spec{Sites: []string{"wiki.example"}, Expires: time.Now().Add(after - time.Hour)}, password)
		must(t, err)
	}
	status := func() string {
		infos, err := h.Secrets.List(t.Context())
		must(t, err)
		return infos[0].Status
	}
	if set(time.Hour); status() != secrets.Authorized {
		t.Fatal(status())
	}
	set(time.Second)
	proxytest.Until(t, "its grant is gone", func() bool { grants, _ := h.Gate.Grants(t.Context()); return len(grants) == 0 })
	if status() != secrets.Expired {
		t.Fatal(status())
	}
}

func TestSignInIsJudgedByWhatFollows(t *testing.T) {
	w := newWorld(t, secrets.Spec{}, password, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("u") == "stranger" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	const failure, unproven = "Signing in with wiki failed", "no proof"
	code := &screen.Node{Role: "textbox", States: screen.OneTime}
	for _, c := range []struct {
		node screen.Node
		want string
	}{
		{screen.Node{Role: "heading", Name: "Welcome"}, unproven},
		{screen.Node{Role: "link", Name: "Log Out"}, "Signed in"},
		{screen.Node{Role: "link", Name: "Log out is broken"}, unproven},
		{screen.Node{Role: "heading", Name: "Wrong"}, failure},
		{screen.Node{Role: "text", Name: "Username or password is incorrect."}, failure},
		{screen.Node{Role: "text", Name: "We couldn't sign you in."}, failure},
		{screen.Node{Role: "text", Name: "That password isn’t right."}, failure},
		{screen.Node{Role: "alert", Name: "Your account is locked."}, failure},
		{screen.Node{Role: "text", Name: "Unable to sign in?"}, unproven},
		{screen.Node{Role: "textbox", States: screen.Secret}, failure},
		{screen.Node{Role: "form", Children: []*screen.Node{{Role: "textbox", States: screen.Secret}, code}}, failure},
		{*code, "one-time code"},
		{screen.Node{Role: "link", Name: "Login failed on Tuesday"}, unproven},
		{screen.Node{Role: "text", Name: "3 builds failed"}, unproven},
	} {
		w.post(t, "/login", "pw=$")()
		if failed, note := w.Secrets.SignIn(w.Run, &screen.Screen{Root: &c.node}, false); failed != (c.want == failure) || !strings.Contains(note, c.want) {
			t.Errorf("%s: %v %s", c.node.Describe(), failed, note)
		}
	}
	w.post(t, "/login", "u=stranger&pw=$")()
	if failed, note := w.Secrets.SignIn(w.Run, &screen.Screen{Root: code}, false); !failed {
		t.Errorf("after HTTP 401: %s", note)
	}
	if failed, note := w.Secrets.SignIn(w.Run, nil, false); failed || note != "" {
		t.Errorf("with no sign-in: %s", note)
	}
}
