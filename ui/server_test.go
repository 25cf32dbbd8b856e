package ui

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"
)

func listen(t *testing.T, c Config) *Server {
	t.Helper()
	c.API = func(w http.ResponseWriter, _ *http.Request, person string) { _, _ = io.WriteString(w, person) }
	s, err := Listen(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// send makes a request with headers given as names and values in turn.
func send(t *testing.T, method, url, body string, headers ...string) (int, string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Security-Policy") != contentPolicy {
		t.Errorf("%s has no content security policy", url)
	}
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func redeem(t *testing.T, link string) string {
	t.Helper()
	page, code, _ := strings.Cut(link, "#code=")
	_, text := send(t, "POST", page+"session", `{"code":"`+code+`"}`)
	var out struct{ Credential string }
	if err := json.Unmarshal([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return out.Credential
}

func TestLinksWorkOnceAndExpire(t *testing.T) {
	var elapsed atomic.Int64
	s := listen(t, Config{Now: func() time.Time { return time.Unix(0, elapsed.Load()) }})
	link, late := s.Link("ana"), s.Link("ana")
	credential := redeem(t, link)
	if credential == "" || redeem(t, link) != "" {
		t.Error("a link must work exactly once")
	}
	elapsed.Add(int64(linkLife + time.Second))
	if redeem(t, late) != "" {
		t.Error("an old link worked")
	}
	elapsed.Add(int64(sessionLife))
	if status, _ := send(t, "GET", s.URL()+"api/runs", "", "Authorization", "Bearer "+credential); status != 401 {
		t.Errorf("an old session got %d", status)
	}
}

func TestOnlyThePersonsOwnPageReachesTheAPI(t *testing.T) {
	s := listen(t, Config{})
	token := redeem(t, s.Link("ana"))
	_, unspent, _ := strings.Cut(s.Link("ana"), "#code=")
	signed := func(more ...string) []string { return append(more, "Authorization", "Bearer "+token) }
	for name, c := range map[string]struct {
		headers []string
		want    int
	}{
		"a script":        {signed(), 200},
		"the page":        {signed("Origin", strings.TrimSuffix(s.URL(), "/"), "Sec-Fetch-Site", "same-origin"), 200},
		"its WebSocket":   {[]string{"Sec-WebSocket-Protocol", "binary, bearer." + token}, 200},
		"nobody":          {nil, 401},
		"a cookie":        {[]string{"Cookie", "credential=" + token}, 401},
		"a link's code":   {[]string{"Authorization", "Bearer " + unspent}, 401},
		"another port":    {signed("Origin", "http://127.0.0.1:1"), 403},
		"an opaque frame": {signed("Origin", "null"), 403},
		"an image tag":    {signed("Sec-Fetch-Site", "same-site"), 403},
		"a rebound name":  {signed("Host", "rebound.example"), 421},
	} {
		status, body := send(t, "POST", s.URL()+"api/runs", "", c.headers...)
		if status != c.want || (body == "ana") != (c.want == 200) {
			t.Errorf("%s: got %d %s, want %d", name, status, body, c.want)
		}
	}
}

func TestBeyondLoopbackNeedsTLS(t *testing.T) {
	for _, address := range []string{":8443", "0.0.0.0:8443", "[::]:8443", "192.0.2.1:8443", "belay.example:8443"} {
		if _, err := Listen(t.Context(), Config{Address: address}); err == nil || !strings.Contains(err.Error(), "TLS") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAnUnbuiltWindowSaysWhatToRun(t *testing.T) {
	page, err := embedded.ReadFile("static/unbuilt.html")
	if err != nil {
		t.Fatal(err)
	}
	w := httptest.NewRecorder()
	assets(fstest.MapFS{"static/unbuilt.html": {Data: page}})(w, httptest.NewRequestWithContext(t.Context(), "GET", "/", nil))
	if !strings.Contains(w.Body.String(), "make build") {
		t.Errorf("got %q", w.Body)
	}
}
