package proxy_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/proxy/proxytest"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func private(b *proxytest.Box) bool { return slices.Contains(b.Run.Info().Marks, policy.Private) }

func TestACredentialSentOrIssuedMarksTheRun(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(func(w http.ResponseWriter, r *http.Request) {
		if cookie := r.Header.Get("Answer-With"); cookie != "" {
			w.Header().Set("Set-Cookie", cookie)
		}
		if r.URL.Path == "/refused" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	const session = "s=5f0c9a7e41d2b8c3; HttpOnly"
	script := []string{"Sec-Fetch-Mode", "cors", "Sec-Fetch-Site", "same-origin"}
	for _, c := range []struct {
		name, method, path, body, cookie string
		header                           []string
		want                             bool
	}{
		{"emailed link", "GET", "/auth?code=8c1d77e0a95b4f26", "", session, document, true},
		{"link with its token in the path", "GET", "/l/8c1d77e0a95b4f26", "", session, document, true},
		{"link that lets the old session in", "GET", "/welcome?token=Zk3pQ9", "", "", document, true},
		{"sign-in path that issues nothing", "GET", "/magic/8c1d77e0a95b4f26", "", "", document, true},
		{"code sent by a script", "POST", "/api/verify", "code=482913", "", script, true},
		{"passkey", "POST", "/finish", "response=abc", session, script, true},
		{"script's bearer token", "GET", "/api/me", "", "", []string{"Authorization", "Bearer abc"}, true},
		{"cookie that a script stored", "GET", "/inbox", "", "", []string{"Cookie", "access_token=5f0c9a7e41d2b8c3"}, true},

		{"anonymous session", "GET", "/wiki/start?do=show", "", session, document, false},
		{"sign-in form", "GET", "/user/login?redirect_to=/", "", session, document, false},
		{"commit's page", "GET", "/commit/8c1d77e0a95b4f26", "", "theme=dark", document, false},
		{"campaign link", "GET", "/?utm_id=8c1d77e0a95b4f26&pageToken=8c1d77e0a95b4f26", "", session, document, false},
		{"CSRF cookie", "POST", "/search", "q=a", "csrf_token=5f0c9a7e41d2b8c3; HttpOnly", script, false},
		{"another site's image", "GET", "/p.png?token=8c1d77e0a95b4f26", "", session, []string{"Sec-Fetch-Mode", "no-cors", "Sec-Fetch-Site", "cross-site"}, false},
		{"refused token", "GET", "/refused", "", "", []string{"Authorization", "Bearer abc"}, false},
	} {
		b := h.Box("browser", tool.Access{Sites: []string{site.Host}, Allow: []string{"POST " + site.Host}})
		if got := b.Do(c.method, site.URL+c.path, c.body, append([]string{"Answer-With", c.cookie}, c.header...)...); got.Refusal != "" || private(b) != c.want {
			t.Errorf("%s: private is %v, after %+v", c.name, private(b), got)
		}
	}
}

func TestASignInOverAWebSocketMarksTheRun(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		_, data, _ := conn.Read(r.Context())
		answer := map[bool]string{true: `{"sessionToken":"5f0c9a7e"}`, false: "ok"}[string(data) == "482913"]
		_ = conn.Write(r.Context(), websocket.MessageText, []byte(answer))
		_, _, _ = conn.Read(r.Context())
	})
	for message, marks := range map[string]bool{
		`{"user":"kim","password":"larch"}`: true, `40{"token":"abc"}`: true, "CONNECT\nlogin:kim\npasscode:larch\n": true,
		`["{\"pw\":\"larch\"}"]`: true, "LOGIN kim larch": true, "482913": true, `{"subscribe":"prices","token":null}`: false,
	} {
		b := h.Box("browser", sites(site.Host))
		conn, _, err := websocket.Dial(t.Context(), site.URL, &websocket.DialOptions{HTTPClient: &http.Client{Transport: b.Transport}}) //nolint:bodyclose // Dial owns it
		must(t, err)
		must(t, conn.Write(t.Context(), websocket.MessageText, []byte(message)))
		_, _, err = conn.Read(t.Context())
		if must(t, err); private(b) != marks {
			t.Errorf("after %q, private is %v", message, !marks)
		}
		_ = conn.CloseNow()
	}
}

func TestWhatAWrappedAgentFetchesWithItsModelKeyIsPrivate(t *testing.T) {
	h := proxytest.New(t)
	model := h.Site(nil)
	_, err := h.Secrets.Set(t.Context(), gate.Owner, "key", secrets.Spec{Sites: []string{model.Host}, Env: "KEY"}, "sk-marmot")
	must(t, err)
	b := h.Box("agent", tool.Access{Sites: []string{model.Host}, Secrets: []string{"key"}})
	h.Proxy.UseVendor(b.Run, "agent", proxy.Vendor{}, model.URL)
	key, err := h.Secrets.Placeholder(t.Context(), b.Run, "key")
	must(t, err)
	if want(t, b.Do("POST", model.URL+"/v1/messages", `{}`, "X-Api-Key", key), 200, ""); private(b) {
		t.Error("a call of the model marked the run")
	}
	if want(t, b.Do("GET", model.URL+"/v1/files/7/content", "", "X-Api-Key", key), 200, ""); !private(b) {
		t.Error("a stored file did not mark the run")
	}
}
