//go:build linux

package clients

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// secretPart is in every real key and token.
const secretPart = "marmot7741"

const apiKey = "sk-" + secretPart

// vendor stands in for the three vendors' services, behind a proxy. Its first
// access token expires at once, and each refresh token works once.
type vendor struct {
	proxy string
	ca    []byte
	model http.Handler

	mu              sync.Mutex // guards the rest
	issued          int
	access, refresh string
	seen, faults    []string
}

func newVendor(t *testing.T, model http.Handler) *vendor {
	v := &vendor{model: model}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testenv.Must(t, err)
	names := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{"*.anthropic.com", "*.claude.com", "*.openai.com", "chatgpt.com", "*.googleapis.com"},
	}
	cert, err := x509.CreateCertificate(rand.Reader, names, names, key.Public(), key)
	testenv.Must(t, err)
	v.ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	services := httptest.NewUnstartedServer(v)
	services.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}}}
	services.StartTLS()
	t.Cleanup(services.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", services.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		if near, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer near.Close()
			_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(far, near) }()
			_, _ = io.Copy(near, far)
		}
	}))
	t.Cleanup(proxy.Close)
	v.proxy = proxy.URL
	return v
}

func (v *vendor) note(list *[]string, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	*list = append(*list, fmt.Sprintf(format, args...))
}

func (v *vendor) report() (seen string, faults []string, issued int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return strings.Join(v.seen, "\n"), slices.Clone(v.faults), v.issued
}

// answers are those that need no thought, by the end of their path.
var answers = map[string]string{
	"/deviceauth/usercode": `{"device_auth_id":"d","user_code":"CODE","interval":"0"}`,
	"/deviceauth/token":    `{"authorization_code":"granted","code_challenge":"c","code_verifier":"v"}`,
	"/accounts/check":      `{"accounts":[{"id":"acc","workspace_backend_origin":"https://chatgpt.com","account_routing_override":"NO_CONSTRAINT"}]}`,
	"/tokeninfo":           `{"expires_in":3000,"scope":"all"}`,
	"/userinfo":            `{"email":"ana@example.com"}`,
	":loadCodeAssist":      `{"currentTier":{"id":"free-tier"},"cloudaicompanionProject":"p"}`,
	":listExperiments":     `{}`,
	":retrieveUserQuota":   `{}`,
	"/hello":               `{}`,
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.note(&v.seen, "%s %s%s %s", r.Method, r.Host, r.URL.Path, r.Header.Get("Upgrade"))
	var from io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "zstd" {
		from, _ = zstd.NewReader(r.Body, zstd.WithDecoderConcurrency(1))
	}
	body, _ := io.ReadAll(from)
	w.Header().Set("Content-Type", "application/json")
	if strings.HasSuffix(r.URL.Path, "/token") && !strings.Contains(r.URL.Path, "deviceauth") {
		v.issue(w, r, string(body))
		return
	}
	credential := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key")
	v.mu.Lock()
	valid, fresh := credential == apiKey || credential != "" && credential == v.access, credential == apiKey || v.issued > 1
	v.mu.Unlock()
	if strings.Contains(credential, "belay0") {
		v.note(&v.faults, "%s got a placeholder", r.URL.Path)
	}
	for end, answer := range answers {
		if strings.HasSuffix(r.URL.Path, end) && (valid || credential == "") {
			_, _ = io.WriteString(w, answer)
			return
		}
	}
	switch {
	case !valid || !fresh && (r.Method == http.MethodPost || r.Header.Get("Upgrade") != ""):
		http.Error(w, `{"error":{"type":"authentication_error","message":"The token has expired."}}`, http.StatusUnauthorized)
	case r.Header.Get("Upgrade") != "":
		v.overWebSocket(w, r)
	case strings.HasSuffix(r.URL.Path, "v1internal:streamGenerateContent"): // Gemini's format, wrapped
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range v.ask(r, gjson.GetBytes(body, "request").Raw) {
			_, _ = fmt.Fprintf(w, "data: {\"response\":%s}\n\n", event)
		}
	default:
		r.Body = io.NopCloser(bytes.NewReader(body))
		v.model.ServeHTTP(w, r)
	}
}

func (v *vendor) issue(w http.ResponseWriter, r *http.Request, body string) {
	form, _ := url.ParseQuery(body)
	field := func(name string) string { return form.Get(name) + gjson.Get(body, name).String() }
	v.mu.Lock()
	defer v.mu.Unlock()
	lasts := 3600
	switch {
	case field("grant_type") == "authorization_code" && field("code") == "granted":
		lasts = 1
	case field("grant_type") != "refresh_token" || field("refresh_token") != v.refresh:
		v.faults = append(v.faults, "a bad grant: "+body)
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	v.issued++
	claims, _ := json.Marshal(map[string]any{
		"email": "ana@example.com", "exp": time.Now().Unix() + int64(lasts),
		"https://api.openai.com/auth": map[string]string{"chatgpt_plan_type": "plus", "chatgpt_account_id": "acc", "chatgpt_user_id": "u"},
	})
	signed := "eyJhbGciOiJSUzI1NiJ9." + base64.RawURLEncoding.EncodeToString(claims) + "."
	v.access, v.refresh = fmt.Sprint("access-", secretPart, v.issued), fmt.Sprint("refresh-", secretPart, v.issued)
	if strings.Contains(r.Host, "openai") {
		v.access = signed + v.access
	}
	_ = json.NewEncoder(w).Encode(map[string]any{
		"access_token": v.access, "refresh_token": v.refresh, "id_token": signed + secretPart,
		"expires_in": lasts, "token_type": "Bearer", "scope": "user:inference user:profile",
	})
}

// ask returns the events of the model's answer to body.
func (v *vendor) ask(r *http.Request, body string) (events []string) {
	w := httptest.NewRecorder()
	v.model.ServeHTTP(w, httptest.NewRequestWithContext(r.Context(), http.MethodPost, r.URL.Path, strings.NewReader(body)))
	for line := range strings.Lines(w.Body.String()) {
		if event, ok := strings.CutPrefix(line, "data: "); ok {
			events = append(events, strings.TrimSpace(event))
		}
	}
	return events
}

// overWebSocket serves the Responses API, where a message may hold only what is new.
func (v *vendor) overWebSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	var history []string
	add := func(items gjson.Result) {
		for _, item := range items.Array() {
			history = append(history, item.Raw)
		}
	}
	for {
		_, message, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		v.note(&v.seen, "MESSAGE %s", r.Host)
		if !gjson.GetBytes(message, "previous_response_id").Exists() {
			history = nil
		}
		add(gjson.GetBytes(message, "input"))
		events := []string{`{"type":"response.completed","response":{"id":"resp"}}`}
		if gjson.GetBytes(message, "generate").Type != gjson.False {
			events = v.ask(r, `{"input":[`+strings.Join(history, ",")+`]}`)
		}
		for _, event := range events {
			add(gjson.Get(event, "response.output"))
			_ = conn.Write(r.Context(), websocket.MessageText, []byte(event))
		}
	}
}
