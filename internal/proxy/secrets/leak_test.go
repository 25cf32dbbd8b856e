package secrets_test

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/proxytest"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/tool"
)

const typedValue = "typed-marmot"

// typedWorld is a run that has typed a secret of own, and may write to other too.
func typedWorld(t *testing.T, handler http.HandlerFunc) (b *proxytest.Box, own, other *proxytest.Site) {
	t.Helper()
	h := proxytest.New(t)
	own, other = h.Site(handler), h.Site(handler)
	_, err := h.Secrets.Set(t.Context(), gate.Owner, "wiki", secrets.Spec{Sites: []string{own.Host}, Typed: true}, typedValue)
	must(t, err)
	b = h.Box("browser", tool.Access{
		Sites: []string{own.Host, other.Host}, Secrets: []string{"wiki"},
		Allow: []string{"POST " + other.Host + "/in", "WEBSOCKET " + other.Host + "/in", "WEBSOCKET " + own.Host + "/in"},
	})
	must(t, h.Secrets.Typed(t.Context(), b.Run, "wiki", secrets.Field{URL: own.URL}))
	return b, own, other
}

func TestTypedSecretIsFoundInAnyBody(t *testing.T) {
	b, _, other := typedWorld(t, nil)
	for value, refusal := range map[string]string{typedValue: "secret_misplaced", "typed-mar": ""} {
		var packed bytes.Buffer
		z := gzip.NewWriter(&packed)
		_, _ = z.Write([]byte(strings.Repeat("\x00", 999) + value))
		must(t, z.Close())
		var squeezed bytes.Buffer
		br := brotli.NewWriter(&squeezed)
		_, _ = br.Write([]byte(strings.Repeat(value, 99)))
		must(t, br.Close())
		if refusal != "" && b.Do("POST", other.URL+"/in", squeezed.String(), "Content-Encoding", "br").Refusal != refusal {
			t.Error("it passed in Brotli")
		}
		for name, c := range map[string][3]string{
			"binary": {value + "\x00", "Content-Type", "application/x-protobuf"},
			"large":  {strings.Repeat("\x00", 2<<20-4) + value, "Content-Type", "application/octet-stream"},
			"packed": {packed.String(), "Content-Encoding", "gzip"},
			"file":   {"--B\r\nContent-Disposition: form-data; name=f; filename=a\r\n\r\n" + value + "\r\n--B--\r\n", "Content-Type", "multipart/form-data; boundary=B"},
		} {
			if got := b.Do("POST", other.URL+"/in", c[0], c[1], c[2]); got.Refusal != refusal {
				t.Errorf("%s with %s: %v", name, value, got)
			}
		}
	}
}

func TestTypedSecretIsFoundInWebSocketMessages(t *testing.T) {
	b, own, other := typedWorld(t, func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			if _, _, err := conn.Read(r.Context()); err == nil {
				_ = conn.Close(websocket.StatusNormalClosure, "")
			}
		}
	})
	const signIn = `{"password":"` + typedValue + `"}`
	for _, class := range []string{"read", "write"} {
		for _, c := range []struct {
			site *proxytest.Site
			text string
			want websocket.StatusCode
		}{
			{other, signIn, websocket.StatusPolicyViolation},
			{other, typedValue + "\x00", websocket.StatusPolicyViolation},
			{other, "hello", websocket.StatusNormalClosure},
			{own, `{"say":"` + typedValue + `"}`, websocket.StatusPolicyViolation},
			{own, signIn, websocket.StatusNormalClosure},
			{own, `421["login",` + signIn + `]`, websocket.StatusNormalClosure},
		} {
			conn, _, err := websocket.Dial(t.Context(), c.site.URL+"/in?EIO=4", &websocket.DialOptions{HTTPClient: &http.Client{Transport: b.Transport}}) //nolint:bodyclose // Dial owns it
			must(t, err)
			if class == "write" {
				b.Press("")
			}
			must(t, conn.Write(t.Context(), websocket.MessageBinary, []byte(c.text)))
			if _, _, err := conn.Read(t.Context()); websocket.CloseStatus(err) != c.want {
				t.Errorf("%q as a %s: %v", c.text, class, err)
			}
			_ = conn.CloseNow()
		}
	}
}
