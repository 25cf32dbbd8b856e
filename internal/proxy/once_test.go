package proxy_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/proxy/proxytest"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

func anyPost(site *proxytest.Site) tool.Access {
	return tool.Access{Sites: []string{site.Host}, Allow: []string{"POST " + site.Host}}
}

func TestLostWriteIsKnownWithANewTimeOrNonce(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	b := h.Box("shell", anyPost(site))
	for _, c := range [][4]string{
		{"/a", "text=hi&ts=1798540000123", "/a", "text=hi&ts=1798540009456"},
		{"/b", "text=hi&nonce=a", "/b", "text=hi&nonce=b"},
		{"/c?1798540000123", "text=hi", "/c?1798540009456", "text=hi"},
		{"/d", `{"text":"hi","at":"2026-12-29T10:00:01.5Z"}`, "/d", `{"text":"hi","at":"2026-12-29T10:02:44.1Z"}`},
		{"/e", `{"text":"hi","x":"k3j4h5g6f7d"}`, "/e", `{"text":"hi","x":"9s8d7f6g5h4"}`},
		{"/f/0b8f4e1c-1a2b-4c3d-8e9f-001122334455", "text=hi", "/f/7c1d2e3f-4a5b-4c6d-9e8f-998877665544", "text=hi"},
		{"/g", "text=hi&r=0.8214539021877", "/g", "text=hi&r=0.1190384756102"},
	} {
		want(t, b.Do("POST", site.URL+c[0], c[1]), 502, "fate_unknown")
		sent := len(site.Requests())
		wait := b.Start(t.Context(), "POST", site.URL+c[2], c[3])
		if card := h.Deny(); card.Reason != "unknown_fate" || wait().Status != 403 || len(site.Requests()) != sent {
			t.Errorf("%v asked because %s", c, card.Reason)
		}
		want(t, b.Do("POST", site.URL+c[2], strings.Replace(c[3], "hi", "ho", 1)), 502, "fate_unknown")
	}
}

func TestSlowWriteIsNotSentTwiceAndKeepsItsRunIncomplete(t *testing.T) {
	h, over := proxytest.New(t), make(chan struct{})
	site := h.Site(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-over:
		case <-r.Context().Done():
		}
	})
	b := h.Box("browser", anyPost(site))
	first := b.Start(t.Context(), "POST", site.URL, "t=order&ts=1")
	proxytest.Until(t, "it arrives", func() bool { return len(site.Requests()) == 1 })
	want(t, b.Do("POST", site.URL, "t=order&ts=1"), 403, "in_flight")
	alike := b.Start(t.Context(), "POST", site.URL, "t=order&ts=2")
	if card := h.Deny(); card.Reason != "in_flight" || alike().Status != 403 || len(site.Requests()) != 1 {
		t.Fatalf("asked because %s; the site got %v", card.Reason, site.Requests())
	}
	now, cancel := context.WithCancel(t.Context())
	if cancel(); len(b.Run.Unanswered(now)) != 1 {
		t.Error("the slow write is not listed")
	}
	if close(over); len(b.Run.Unanswered(t.Context())) != 0 {
		t.Error("the answer was not awaited")
	}
	want(t, first(), 200, "")
	want(t, b.Do("POST", site.URL, "t=order&ts=1"), 200, "")
}

func TestCardDetailsAreSentButNeverStored(t *testing.T) {
	h := proxytest.New(t)
	site := h.Site(nil)
	b := h.Box("browser", sites(site.Host))
	b.Run.Conceal("7391")
	for _, body := range []string{
		"card_number=4111111111111111&cvv=7392&total=1250", "a=4111+1111+1111+1111&b=7391&total=1250",
		`{"card":{"number":4111111111111111,"cvc":"7392"},"total":1250}`, `<pay total="1250"><pan>4111-1111-1111-1111</pan><cvv>7392</cvv></pay>`,
	} {
		header := http.Header{"Content-Type": {map[bool]string{true: "text/xml", false: "application/x-www-form-urlencoded"}[body[0] == '<']}}
		wait := b.Start(t.Context(), "POST", site.URL+"/order", body, "Content-Type", header.Get("Content-Type"))
		card := h.Approve(event.Answer{})
		var shown string
		for _, f := range card.Fields {
			shown += f.Value + " "
		}
		if want(t, wait(), 200, ""); site.Last().Body != body || !strings.Contains(shown, "[card ending 1111]") || !strings.Contains(shown, "1250") || strings.Contains(shown, "739") {
			t.Errorf("%s is shown as %s", body, shown)
		}
		sent, err := http.NewRequest(http.MethodPost, site.URL+"/order", nil)
		if must(t, err); card.Digest == request.Parse("POST", sent.URL, header, request.Bytes([]byte(body))).Digest() {
			t.Errorf("%s can be guessed from its digest", body)
		}
	}
	if stored := h.Events(); strings.Contains(stored, "41111111") || strings.Contains(stored, "1111 1111") || strings.Contains(stored, "1111-1111") {
		t.Errorf("the ledger has %s", stored)
	}
}
