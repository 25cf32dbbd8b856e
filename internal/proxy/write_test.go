package proxy_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/proxy/proxytest"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func TestWriteIsHeldShownAndSentOnce(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(nil)
	b := h.Box("browser", sites(site.Host))
	body := "text=Z%C3%BCrich+at+9&_csrf=t0k3n&big=" + strings.Repeat("x", 3<<20)
	wait := b.Start(t.Context(), "POST", site.URL+"/notes", body, document...)
	card := h.Card()
	shown := []event.Field{{Name: "text", Value: "Zürich at 9"}, {Name: "_csrf", Value: "[redacted]"}}
	if card.Risk != tool.R3 || card.Target != site.Host+"/notes" || !card.Navigation || !slices.Equal(card.Fields[:2], shown) || len(site.Requests()) > 0 {
		t.Fatalf("card: %.500v", card)
	}
	h.Approve(event.Answer{})
	if want(t, wait(), 200, ""); len(site.Requests()) != 1 || site.Last().Body != body {
		t.Fatalf("the site got %d requests", len(site.Requests()))
	}
}

func TestDenialKeepsAPageAndFailsAScript(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(nil)
	b := h.Box("browser", sites(site.Host))
	for status, header := range map[int][]string{204: document, 403: nil} {
		wait := b.Start(t.Context(), "POST", site.URL, "a=1", header...)
		h.Deny()
		want(t, wait(), status, "denied_by_person")
		if got := b.Refusals(); len(got) != 1 || len(site.Requests()) > 0 {
			t.Fatalf("refusals %v, requests %v", got, site.Requests())
		}
	}
}

func TestUnansweredWriteIsNeverRepeated(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/lose" {
			panic(http.ErrAbortHandler)
		}
	})
	b := h.Box("shell", tool.Access{Sites: []string{site.Host}, Allow: []string{"POST " + site.Host + "/*", "GET " + site.Host + "/*"}})
	for i, request := range [][]string{{"POST", "/lose"}, {"GET", "/lose?sectok=1"}} {
		want(t, b.Do("GET", site.URL, ""), 200, "") // leaves a connection to reuse
		want(t, b.Do(request[0], site.URL+request[1], "", "Idempotency-Key", "k"), 502, "fate_unknown")
		wait := b.Start(t.Context(), request[0], site.URL+request[1], "")
		if card := h.Deny(); card.Reason != "unknown_fate" || wait().Status != 403 || len(site.Requests()) != 2*(i+1) {
			t.Fatalf("asked because %s; the site got %v", card.Reason, site.Requests())
		}
	}
}

func TestTransportSaysWhatWasNeverSent(t *testing.T) {
	h := proxytest.New(t)
	site := h.SecureSite(nil) // whose certificate is not trusted
	b := h.Box("fetch", tool.Access{Sites: []string{site.Host}, Allow: []string{"POST " + site.Host + "/*"}})
	_, err := (&http.Client{Transport: h.Proxy.Transport(b.Run, "fetch")}).Post(site.URL+"/a", "text/plain", strings.NewReader("a")) //nolint:bodyclose // there is none
	if !errors.Is(err, tool.ErrNotDelivered) || tool.Reason(err) != "bad_certificate" || !strings.Contains(h.Events("write"), `"not_sent"`) {
		t.Fatalf("got %v, and %s", err, h.Events("write"))
	}
}

func TestOnlyReadsPinsWords(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(nil)
	b := h.Box("browser", sites(site.Host))
	wait := b.Start(t.Context(), "POST", site.URL+"/items/12/ajax", "call=find&q=a")
	h.Approve(event.Answer{Reads: true})
	want(t, wait(), 200, "")
	want(t, h.Box("browser", sites(site.Host)).Do("POST", site.URL+"/items/7/ajax", "q=a&call=find"), 200, "")
	for _, body := range []string{"call=find&q=b", "call=save&q=a", "call=find&q=a&text=b", "call=find&call=save&q=a"} {
		wait := b.Start(t.Context(), "POST", site.URL+"/items/12/ajax", body)
		h.Deny()
		want(t, wait(), 403, "denied_by_person")
	}
}

// Such answers were stored before words were pinned.
func TestAnAnswerAboutFieldNamesAloneAsksOnceMore(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(nil)
	b := h.Box("browser", sites(site.Host))
	for _, shape := range []string{"/q {sql}", "/refresh {}"} {
		grant(t, h, b, policy.Grant{
			Capability: policy.External, Resource: site.Host, Actions: []string{"POST"}, Constraints: policy.Constraints{Reads: true, Shape: "POST " + site.Host + shape},
		})
	}
	want(t, b.Do("POST", site.URL+"/refresh", ""), 200, "")
	wait := b.Start(t.Context(), "POST", site.URL+"/q", "sql=SELECT+1")
	h.Approve(event.Answer{Reads: true})
	want(t, wait(), 200, "")
	want(t, b.Do("POST", site.URL+"/q", "sql=SELECT+1"), 200, "")
}

func TestShippedRulesNeedTheServersWord(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Set-Cookie", "DokuWiki=1") })
	b := h.Box("shell", sites(site.Host))
	wait := b.Start(t.Context(), "POST", site.URL+"/restart", "do=preview", "Cookie", "DokuWiki=1")
	h.Deny()
	want(t, wait(), 403, "denied_by_person")
	want(t, b.Do("GET", site.URL, ""), 200, "")
	want(t, b.Do("POST", site.URL+"/doku.php", "do=preview", "Cookie", "DokuWiki=1"), 200, "")
}

func TestLabelsAndRulesRaiseRisk(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(nil)
	h.Configure("rules: [{path: /orders, amount: total}]")
	b := h.Box("browser", tool.Access{Sites: []string{site.Host}, Allow: []string{"POST " + site.Host + "/*"}})
	grant(t, h, b, policy.Grant{Capability: policy.Limit, Resource: "*", Constraints: policy.Constraints{Spend: 50}})
	wait := b.Start(t.Context(), "POST", site.URL+"/orders", "total=30,50")
	if card := h.Approve(event.Answer{}); card.Risk != tool.R4 || !slices.Contains(card.Consequences, "It spends 30.50.") {
		t.Fatalf("card: %+v", card)
	}
	want(t, wait(), 200, "")
	want(t, b.Do("POST", site.URL+"/orders", "total=20"), 403, "limit_reached")
	want(t, b.Do("POST", site.URL+"/orders", "total=lots"), 403, "limit_reached")
	want(t, b.Do("POST", site.URL+"/rows", "id=1"), 200, "")
	b.Press(`button "Delete row"`)
	want(t, b.Do("POST", site.URL+"/rows", "id=1"), 403, "destructive")
}

// However answers, denials and senders who give up interleave, the site gets
// exactly the writes that were approved, each once.
func TestOnlyApprovedWritesArrive(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(nil)
	b := h.Box("browser", sites(site.Host))
	rng := rand.New(rand.NewPCG(3, 3))
	type held struct {
		wait   func() proxytest.Answer
		giveUp func()
	}
	open, approved := map[string]held{}, []string{}
	for i := 0; i < 30 || len(open) > 0; i++ {
		if i < 30 {
			ctx, giveUp := context.WithCancel(t.Context())
			name := fmt.Sprint("f", i)
			open[name] = held{b.Start(ctx, "POST", site.URL, name+"=1"), giveUp}
		}
		proxytest.Until(t, "each has a card", func() bool { return len(h.Cards()) == len(open) })
		if rng.IntN(3) == 0 {
			continue
		}
		card := h.Cards()[rng.IntN(len(open))]
		name := card.Fields[0].Name
		switch rng.IntN(3) {
		case 0:
			must(t, h.Gate.Approve(t.Context(), gate.Owner, card.ID, event.Answer{}))
			approved = append(approved, name+"=1")
		case 1:
			must(t, h.Gate.Deny(t.Context(), gate.Owner, card.ID, false))
		default:
			open[name].giveUp()
			proxytest.Until(t, "its card is stale", func() bool { return len(h.Cards()) < len(open) })
		}
		open[name].wait()
		open[name].giveUp()
		delete(open, name)
	}
	var got []string
	for _, r := range site.Requests() {
		got = append(got, r.Body)
	}
	if len(got) == 0 || !slices.Equal(got, approved) {
		t.Fatalf("the site got %v, approved were %v", got, approved)
	}
}

func TestWebSocketMessagesAreWritesAfterInput(t *testing.T) {
	h := proxytest.New(t)
	site := h.SecureSite(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"chat"}})
		for err == nil {
			var data []byte
			if _, data, err = conn.Read(r.Context()); err == nil {
				err = conn.Write(r.Context(), websocket.MessageText, data)
			}
		}
	})
	h.Configure("ca_files: [ca.pem]")
	b := h.Box("browser", sites(site.Host))
	conn, _, err := websocket.Dial(t.Context(), site.URL, &websocket.DialOptions{HTTPClient: &http.Client{Transport: b.Transport}, Subprotocols: []string{"x", "chat"}}) //nolint:bodyclose // Dial owns it
	must(t, err)
	defer func() { _ = conn.CloseNow() }()
	echo := func(text string, meanwhile func()) error {
		must(t, conn.Write(t.Context(), websocket.MessageText, []byte(text)))
		meanwhile()
		_, got, err := conn.Read(t.Context())
		if err == nil && (string(got) != text || conn.Subprotocol() != "chat") {
			t.Fatalf("got %q over %q", got, conn.Subprotocol())
		}
		return err
	}
	must(t, echo(`{"subscribe":"room"}`, func() {}))
	b.Press(`button "Go"`)
	must(t, echo(`{"type":"ping"}`, func() {}))
	must(t, echo(`{"type":"say","text":"hi"}`, func() {
		if card := h.Approve(event.Answer{}); card.Verb != "WEBSOCKET" || card.Fields[1].Value != "hi" {
			t.Fatalf("card: %+v", card)
		}
	}))
	if err := echo(`5`, func() { h.Deny() }); websocket.CloseStatus(err) != websocket.StatusPolicyViolation {
		t.Fatalf("after a denial: %v", err)
	}
}

func TestOnlyTheAgentsOwnKeyConverses(t *testing.T) {
	h := proxytest.New(t)
	model := h.Site(nil)
	_, err := h.Secrets.Set(t.Context(), gate.Owner, "key", secrets.Spec{Sites: []string{model.Host}, Env: "KEY"}, "sk-marmot")
	must(t, err)
	b := h.Box("agent", tool.Access{Sites: []string{model.Host}, Secrets: []string{"key"}})
	h.Proxy.UseVendor(b.Run, "agent", proxy.Vendor{}, model.URL)
	key, err := h.Secrets.Placeholder(t.Context(), b.Run, "key")
	must(t, err)
	want(t, b.Do("POST", model.URL+"/v1/messages", `{"tools":{"delete":1}}`, "X-Api-Key", key), 200, "")
	want(t, b.Do("POST", model.URL+"/v1/messages", `{"tools":{"delete":1}}`, "X-Api-Key", "sk-stranger"), 403, "destructive")
	want(t, b.Do("POST", model.URL+"/v1/files", `{"tools":{"delete":1}}`, "X-Api-Key", key), 403, "destructive")
}

func TestAWrappedAgentsLoginIsPrivateButItsModelKeyIsNot(t *testing.T) {
	h := proxytest.New(t)
	model, mail := h.Site(nil), h.Site(nil)
	b := h.Box("agent", tool.Access{Sites: []string{model.Host, mail.Host}})
	h.Proxy.UseVendor(b.Run, "agent", proxy.Vendor{}, model.URL)
	for _, site := range []*proxytest.Site{model, mail} {
		want(t, b.Do("GET", site.URL+"/v1/models", "", "Authorization", "Bearer marmot"), 200, "")
		if marks := b.Run.Info().Marks; slices.Contains(marks, policy.Private) != (site == mail) {
			t.Fatalf("after %s, the marks are %v", site.Host, marks)
		}
	}
}
