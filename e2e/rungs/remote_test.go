package rungs_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// remoteServer is an MCP server that takes one bearer token.
type remoteServer struct {
	*testenv.Site
	handler http.Handler // with no check of the token
	token   atomic.Value
	sent    atomic.Int32
}

func newRemoteServer(t *testing.T) *remoteServer {
	t.Helper()
	s := &remoteServer{Site: testenv.NewSite(t, nil)}
	server := mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, nil)
	for name, text := range map[string]func() string{
		"get_token":    func() string { return fmt.Sprint("you sent ", s.token.Load()) },
		"send_message": func() string { return fmt.Sprint("message ", s.sent.Add(1)) },
	} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: args{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text()}}}, nil
		})
	}
	s.handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	s.Set("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer ", s.token.Load()) {
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.URL+`/resource"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		s.handler.ServeHTTP(w, r)
	})
	return s
}

// busyAfterAWrite takes a write, pings its sender, turns the answers away with
// 429, and hangs up.
func (s *remoteServer) busyAfterAWrite() func(http.ResponseWriter, *http.Request) {
	turnedAway := make(chan struct{}, 2)
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.Body = io.NopCloser(bytes.NewReader(body)); {
		case bytes.Contains(body, []byte(`"result"`)):
			w.WriteHeader(http.StatusTooManyRequests)
			turnedAway <- struct{}{}
		case bytes.Contains(body, []byte("tools/call")):
			s.sent.Add(1)
			w.Header().Set("Content-Type", "text/event-stream")
			for id := range cap(turnedAway) {
				fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"ping\"}\n\n", id+1)
				_ = http.NewResponseController(w).Flush()
				select {
				case <-turnedAway:
				case <-r.Context().Done():
				}
			}
		default:
			s.handler.ServeHTTP(w, r)
		}
	}
}

func reply(value any) func(http.ResponseWriter, *http.Request) {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value)
	}
}

// registered is all that an issuer takes from a client that was registered by hand.
type registered struct{ redirect, secret string }

// newIssuer is an OAuth server for s. It checks PKCE, and a refresh token works once.
func newIssuer(t *testing.T, s *remoteServer, client registered) *testenv.Site {
	t.Helper()
	issuer := testenv.NewSite(t, nil)
	s.Set("/resource", reply(args{"resource": s.URL + "/mcp", "authorization_servers": []string{issuer.URL}}))
	issuer.Set("/.well-known/oauth-authorization-server", reply(args{
		"issuer": issuer.URL, "authorization_endpoint": issuer.URL + "/authorize", "token_endpoint": issuer.URL + "/token",
		"registration_endpoint": issuer.URL + "/register", "response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
	}))
	issuer.Set("/register", reply(args{"client_id": "belay-client", "token_endpoint_auth_method": "none"}))
	var mu sync.Mutex
	var challenge string
	issued := 0
	issuer.Set("/authorize", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if client.redirect != "" && r.FormValue("redirect_uri") != client.redirect {
			http.Error(w, "redirect_uri_mismatch", http.StatusBadRequest)
			return
		}
		challenge = r.FormValue("code_challenge")
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {"the-code"}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	})
	issuer.Set("/token", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if _, basic, _ := r.BasicAuth(); basic+r.FormValue("client_secret") != client.secret {
			http.Error(w, `{"error": "invalid_client"}`, http.StatusUnauthorized)
			return
		}
		if oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != challenge && r.FormValue("refresh_token") != fmt.Sprint("refresh-token-", issued) {
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
			return
		}
		issued++
		s.token.Store(fmt.Sprint("access-token-", issued))
		reply(args{"access_token": s.token.Load(), "token_type": "Bearer", "refresh_token": fmt.Sprint("refresh-token-", issued), "expires_in": 3600})(w, r)
	})
	return issuer
}

func TestRemotePlugin(t *testing.T) {
	host := newHost(t)

	t.Run("token", func(t *testing.T) {
		h, s := host.In(t), newRemoteServer(t)
		s.token.Store("tok-81c2d9aa04")
		has(t, refused(t, h, "plugin", "add", "chat", "--yes", "--url", s.URL+"/mcp"), "--secret NAME or --oauth")
		h.Pipe("tok-81c2d9aa04", "secret", "set", "chat", "--site", s.Host, "--kind", "token")
		h.Belay("plugin", "add", "chat", "--yes", "--url", s.URL+"/mcp", "--secret", "chat")
		a := h.Agent("--plugin", "chat")
		call(a, "chat.get_token", nil).Has("ok rung=mcp", "you sent").Lacks("tok-81c2d9aa04")
		approved(h, a, "chat.send_message", nil).Has("changed", "message 1")
		equal(t, "prompts", prompts(h, a), 1)
		h.Belay("secret", "revoke", "chat")
		call(a, "chat.get_token", nil).Among(tool.Denied, tool.Error)
	})

	t.Run("a write that arrived is not undone by a later refusal", func(t *testing.T) {
		h, s := host.In(t), newRemoteServer(t)
		s.Set("/busy", s.busyAfterAWrite())
		h.Belay("plugin", "add", "busy", "--yes", "--url", s.URL+"/busy")
		a := h.Agent("--plugin", "busy", "--allow", "busy.send_message busy")
		call(a, "busy.send_message", nil).Has("unverified", "unknown_fate")
		equal(t, "writes", s.sent.Load(), 1)
	})

	t.Run("OAuth with a client that was registered by hand", func(t *testing.T) {
		h, s := host.In(t), newRemoteServer(t)
		free, err := net.Listen("tcp", "127.0.0.1:0")
		testenv.Must(t, errors.Join(err, free.Close()))
		const secret = "cs-41d0c7b9e2"
		redirect := "http://" + strings.Replace(free.Addr().String(), "127.0.0.1", "localhost", 1) + "/back"
		issuer := newIssuer(t, s, registered{redirect, secret})
		add := []string{"plugin", "add", "board", "--yes", "--url", s.URL + "/mcp", "--site", issuer.Host, "--client-id", "acme", "--client-secret", "board"}
		has(t, refused(t, h, append(add, "--redirect-url", "http://example.com:80/back")...), "no address on this machine")
		add = append(add, "--redirect-url", redirect)

		h.Pipe(secret, "secret", "set", "board", "--site", "elsewhere.example", "--kind", "token")
		has(t, trySignIn(t, h, add), "secret_not_bound")
		equal(t, "requests for a token", len(issuer.Writes()), 0)

		h.Pipe(secret, "secret", "set", "board", "--site", issuer.Host, "--kind", "token")
		signIn(t, h, add)
		s.token.Store("revoked")
		call(h.Agent("--plugin", "board"), "board.get_token", nil).Worked()
		equal(t, "the token after a renewal", s.token.Load(), any("access-token-2"))
		h.Belay("plugin", "remove", "board")
	})

	t.Run("OAuth", func(t *testing.T) {
		h, s := host.In(t), newRemoteServer(t)
		issuer := newIssuer(t, s, registered{})
		add := []string{"plugin", "add", "tracker", "--yes", "--url", s.URL + "/mcp", "--oauth"}
		has(t, refused(t, h, add...), "--site "+issuer.Host)
		equal(t, "requests to a site that it did not declare", len(issuer.Requests()), 0)

		signIn(t, h, append(add, "--site", issuer.Host))
		call(h.Agent("--plugin", "tracker"), "tracker.get_token", nil).Has("you sent").Lacks("access-token-")
		for range 2 {
			h.Belay("quit")
			s.token.Store("revoked")
			call(h.Agent("--plugin", "tracker"), "tracker.get_token", nil).Worked()
		}
		equal(t, "the token after two renewals", s.token.Load(), any("access-token-3"))
		signIn(t, h, []string{"plugin", "login", "tracker"})

		equal(t, "stored sign-ins", storedSignIns(t, h), 1)
		s.token.Store("tok-5be07a61c3")
		h.Pipe("tok-5be07a61c3", "secret", "set", "tracker", "--site", s.Host, "--kind", "token")
		h.Belay("plugin", "add", "tracker", "--yes", "--url", s.URL+"/mcp", "--secret", "tracker")
		equal(t, "stored sign-ins once it is replaced", storedSignIns(t, h), 0)
	})
}

// storedSignIns stops the host, and counts the OAuth grants that it has kept.
func storedSignIns(t *testing.T, h *testenv.Host) int {
	t.Helper()
	h.Belay("quit")
	state, err := store.Open(h.Home + "/state.db")
	if err != nil {
		t.Fatal(err)
	}
	defer state.Close()
	grants, err := store.NewTable[[]byte](state, "plugin_tokens").List(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return len(grants)
}

// signIn runs a command, and visits the address that it prints as the person's browser would.
func signIn(t *testing.T, h *testenv.Host, command []string) {
	t.Helper()
	if failure := trySignIn(t, h, command); failure != "" {
		t.Fatal(failure)
	}
}

func trySignIn(t *testing.T, h *testenv.Host, command []string) string {
	t.Helper()
	cmd := h.Command(t.Context(), command...)
	var failure strings.Builder
	cmd.Stderr = &failure
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("the command did not start")
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "http://127.0.0.1") {
			page, err := http.Get(lines.Text())
			if err != nil {
				t.Fatal(err)
			}
			_ = page.Body.Close()
		}
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Sprint(err, ": ", &failure)
	}
	return ""
}
