package proxy_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/proxy/proxytest"
	"github.com/belay-host/belay/tool"
)

func TestAVendorsTokensStayInTheVault(t *testing.T) {
	h := proxytest.New(t)
	var mu sync.Mutex
	issued, meanwhile := 0, func() {}
	site := h.SecureSite(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch refresh := r.FormValue("refresh_token"); {
		case r.URL.Path != "/token":
			_, _ = fmt.Fprint(w, "you sent ", r.Header.Get("Authorization"))
		case refresh != "" && refresh != fmt.Sprint("marmot-refresh-", issued):
			http.Error(w, "it works once", http.StatusBadRequest)
		default:
			issued++
			meanwhile()
			_, _ = fmt.Fprintf(w, `{"access_token":"marmot-access-%d","refresh_token":"marmot-refresh-%[1]d","expires_in":60}`, issued)
		}
	})
	h.Configure("ca_files: [ca.pem]")
	wrapped := func() *proxytest.Box {
		b := h.Box(tool.AgentSurface, tool.Access{Sites: []string{site.Host}})
		account, _ := h.Secrets.Account(b.Run, "agent", []string{site.Host}, nil)
		h.Proxy.UseVendor(b.Run, tool.AgentSurface, proxy.Vendor{
			Own: []string{"POST " + site.Host + "/v1/messages"}, SignIn: []string{"POST " + site.Host + "/token"}, Account: account,
		})
		return b
	}
	const signIn = "grant_type=authorization_code&code=granted"
	first := wrapped().Do("POST", site.URL+"/token", signIn)
	want(t, first, 200, "")
	access, refresh := "Bearer "+gjson.Get(first.Body, "access_token").String(), gjson.Get(first.Body, "refresh_token").String()

	// Later runs use the same placeholders, and several renew at once.
	var renewing sync.WaitGroup
	for range 3 {
		b := wrapped()
		renewing.Go(func() {
			if got := b.Do("POST", site.URL+"/token", "grant_type=refresh_token&refresh_token="+refresh); got.Status != 200 || strings.Contains(got.Body, "marmot") {
				t.Errorf("a renewal got %+v", got)
			}
		})
	}
	b := wrapped()
	for range 30 { // meanwhile the sign-in can be used
		want(t, b.Do("POST", site.URL+"/v1/messages", "{}", "Authorization", access), 200, "")
	}
	renewing.Wait()

	// One exits in the middle of its renewal.
	leaving := wrapped()
	ctx, exit := context.WithCancel(t.Context())
	mu.Lock()
	meanwhile = sync.OnceFunc(func() {
		exit()
		_ = leaving.Run.End(t.Context(), "host", gate.Ended) // if it fails, the test only shows less
		time.Sleep(50 * time.Millisecond)                    // for a wrong proxy to hang up
	})
	mu.Unlock()
	leaving.Start(ctx, "POST", site.URL+"/token", "grant_type=refresh_token&refresh_token="+refresh)()
	want(t, b.Do("POST", site.URL+"/token", "grant_type=refresh_token&refresh_token="+refresh), 200, "")
	echo := b.Do("POST", site.URL+"/v1/messages", "{}", "Authorization", access)
	if sent := site.Last().Header.Get("Authorization"); sent != "Bearer marmot-access-6" || strings.Contains(first.Body+echo.Body+h.Events(), "marmot") {
		t.Fatalf("the vendor got %q, and the agent %q and %q", sent, first.Body, echo.Body)
	}
	if marks := b.Run.Info().Marks; len(marks) > 0 {
		t.Errorf("talking to the model set the marks %v", marks)
	}

	before := len(site.Requests())
	for _, path := range []string{"/conversations", "/v1/messages/../../conversations"} {
		want(t, b.Do("GET", site.URL+path, "", "Authorization", access), 403, "dropped")
	}
	for name, r := range map[string][]string{
		"another's key":          {"/v1/messages", "{}", "Authorization", "Bearer sk-stranger"},
		"that, beside its own":   {"/v1/messages", "{}", "Authorization", access, "X-Api-Key", "sk-stranger"},
		"a visit by the vendor":  {"/v1/messages", `{"tools":[{"type":"web_fetch_20250910"}]}`, "Authorization", access},
		"another sign-in":        {"/token", signIn},
		"another's renewal":      {"/token", "grant_type=refresh_token&refresh_token=stranger"},
		"that, beside its token": {"/token", "grant_type=refresh_token&refresh_token=" + refresh + "&refresh_token=stranger"},
	} {
		held := b.Start(t.Context(), "POST", site.URL+r[0], r[1], r[2:]...)
		if h.Deny(); held().Status != 403 || len(site.Requests()) != before {
			t.Errorf("%s was not held", name)
		}
	}

	// A placeholder is worth nothing in another sandbox, nor once the person has signed out.
	h.Box(tool.ShellSurface, tool.Access{Sites: []string{site.Host}}).Do("GET", site.URL+"/v1/messages", "", "Authorization", access)
	if sent := site.Last().Header.Get("Authorization"); sent != access {
		t.Errorf("from the shell the vendor got %q", sent)
	}
	must(t, h.Secrets.Revoke(t.Context(), gate.Owner, "", "agent-login"))
	want(t, b.Do("POST", site.URL+"/v1/messages", "{}", "Authorization", access), 403, "signed_out")
}

func TestADroppedRouteLeavesItsHostAlone(t *testing.T) {
	h := proxytest.New(t)
	site := h.SecureSite(nil)
	h.Configure("ca_files: [ca.pem]")
	b := h.Box(tool.AgentSurface, tool.Access{Sites: []string{site.Host}})
	h.Proxy.UseVendor(b.Run, tool.AgentSurface, proxy.Vendor{Drop: []string{"GET " + site.Host + "/tips/*"}})
	want(t, b.Do("GET", site.URL+"/tips/today", ""), 403, "dropped")
	want(t, b.Do("GET", site.URL+"/readme", ""), 200, "")
	held := b.Start(t.Context(), "POST", site.URL+"/v1/messages", "{}")
	if h.Deny(); held().Status != 403 {
		t.Error("the host was taken for a model's")
	}
}
