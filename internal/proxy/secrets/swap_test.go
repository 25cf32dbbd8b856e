package secrets_test

import (
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/pquerna/otp/totp"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/proxytest"
	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

const password = `Zé&bra="4 2"<marmot>'+%41\ok`

var must = proxytest.Must

// world is a run that holds the secret "wiki" for a site.
type world struct {
	*proxytest.Host
	*proxytest.Box
	site        *proxytest.Site
	placeholder string
}

func newWorld(t *testing.T, spec secrets.Spec, value string, handler http.HandlerFunc, more ...string) world {
	t.Helper()
	w := world{Host: proxytest.New(t)}
	w.site = w.Site(handler)
	spec.Sites = append(spec.Sites, w.site.Host)
	_, err := w.Secrets.Set(t.Context(), gate.Owner, "wiki", spec, value)
	must(t, err)
	w.Box = w.Host.Box("browser", tool.Access{Sites: append(more, w.site.Host), Secrets: []string{"wiki"}})
	w.placeholder, err = w.Secrets.Placeholder(t.Context(), w.Run, "wiki")
	must(t, err)
	return w
}

// post starts a POST in which $ stands for the placeholder.
func (w world) post(t *testing.T, address, body string, header ...string) func() proxytest.Answer {
	if strings.HasPrefix(address, "/") {
		address = w.site.URL + address
	}
	return w.Start(t.Context(), "POST", strings.ReplaceAll(address, "$", w.placeholder), strings.ReplaceAll(body, "$", w.placeholder), header...)
}

func TestSignInIsSwappedInEachFormat(t *testing.T) {
	quoted, _ := json.Marshal(password)
	const part = "--B\r\nContent-Disposition: form-data; name=%s\r\n\r\n%s\r\n"
	for kind, c := range map[string][2]string{
		"application/x-www-form-urlencoded": {"note=$&password=@&u=a%20b", url.QueryEscape(password)},
		"application/json":                  {`{"note": "$", "user": {"password": "@"}}`, string(quoted[1 : len(quoted)-1])},
		"multipart/form-data; boundary=B":   {fmt.Sprintf(part+part+"--B--\r\n", "note", "$", "pw", "@"), password},
	} {
		w := newWorld(t, secrets.Spec{}, password, nil)
		got := w.post(t, "/login", strings.ReplaceAll(c[0], "@", "$"), "Content-Type", kind)()
		if want := strings.NewReplacer("$", w.placeholder, "@", c[1]).Replace(c[0]); got.Status != 200 || w.site.Last().Body != want {
			t.Errorf("%s: %v; the site got %q, want %q", kind, got, w.site.Last().Body, want)
		}
		if !slices.Contains(w.Run.Info().Marks, policy.Private) || strings.Count(w.Events("secret.use"), "field ") != 1 || strings.Contains(w.Events(), "marmot") {
			t.Errorf("%s: marks %v, ledger:\n%s", kind, w.Run.Info().Marks, w.Events())
		}
	}
}

func TestPlaceholderIsSwappedNowhereElse(t *testing.T) {
	w := newWorld(t, secrets.Spec{Sites: []string{"plain.test:1"}}, password, nil)
	other := w.Site(nil)
	_, err := w.Gate.AddGrants(t.Context(), "person:test", policy.Grant{Capability: policy.Destructive, Scope: policy.Run, Run: w.Run.ID()})
	must(t, err)
	for _, c := range [][2]string{
		{"/comments", "content=$"}, {"/login", "password=x$"}, {"/login?password=$", "a=1"}, {"/login", "$"},
		{"/user/settings/account/delete", "password=$"}, {other.URL + "/login", "password=$"},
	} {
		wait := w.post(t, c[0], c[1], "Cookie", "a="+w.placeholder, "X-Note", w.placeholder, "Authorization", "Bearer x"+w.placeholder)
		if w.Approve(event.Answer{}); wait().Status != 200 {
			t.Fatalf("%v: %v", c, wait())
		}
	}
	if sent := fmt.Sprint(w.site.Requests(), other.Requests()); strings.Contains(sent, "marmot") || w.Events("secret.use") != "" {
		t.Fatalf("the secret was sent: %s", sent)
	}
}

func TestPlainHTTPNeedsToBeBound(t *testing.T) {
	for bound, swapped := range map[string]bool{"wiki.test": false, "http://wiki.test": true} {
		h := proxytest.New(t)
		site := h.Site(nil)
		port := strings.TrimPrefix(site.Host, "127.0.0.1")
		_, err := h.Secrets.Set(t.Context(), gate.Owner, "api", secrets.Spec{Sites: []string{bound + port}, Env: "TOKEN"}, "tok-marmot")
		must(t, err)
		b := h.Box("shell", tool.Access{Sites: []string{"wiki.test" + port}, Secrets: []string{"api"}})
		env, err := h.Secrets.Env(t.Context(), b.Run)
		must(t, err)
		b.Do("GET", "http://wiki.test"+port, "", "Authorization", strings.Replace(env[0], "TOKEN=", "Bearer ", 1))
		if got := site.Last().Header.Get("Authorization"); got == "" || (got == "Bearer tok-marmot") != swapped {
			t.Errorf("bound to %s, the site got %q", bound, got)
		}
	}
}

func TestFirstSignInPinsItsForm(t *testing.T) {
	w := newWorld(t, secrets.Spec{}, password, nil)
	asked := func(path, body string) {
		t.Helper()
		wait := w.post(t, path, body)
		if card := w.Deny(); card.Risk != tool.R4 || wait().Status != 403 {
			t.Fatalf("%s %s: %+v", path, body, card)
		}
	}
	asked("/issues/new", "title=hello&password=$") // a secret's grant is no leave to write
	for range 2 {
		if got := w.post(t, "/doku.php", "do=login&u=a&p=$")(); got.Status != 200 {
			t.Fatal(got)
		}
	}
	asked("/login", "u=a&p=$")
	asked("/doku.php", "do=login&u=a&pass=$")
	asked("/doku.php?do=login", "do[save]=1&wikitext=a&p=$")
	asked("/doku.php", "do=login&p=$&newpass=b")
	if len(w.site.Requests()) != 2 {
		t.Fatalf("the site got %v", w.site.Requests())
	}
}

func TestHeaders(t *testing.T) {
	w := newWorld(t, secrets.Spec{Kind: "basic", User: "ana", Header: "x-own"}, "tok-marmot", nil)
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	for _, c := range [][3]string{
		{"Authorization", "token " + w.placeholder, "token tok-marmot"}, {"Authorization", basic("bo:" + w.placeholder), basic("bo:tok-marmot")},
		{"Authorization", "Basic " + w.placeholder, basic("ana:tok-marmot")}, {"Authorization", "", basic("ana:tok-marmot")},
		{"X-Goog-Api-Key", w.placeholder, "tok-marmot"}, {"X-Own", w.placeholder, "tok-marmot"}, {"User-Agent", w.placeholder, w.placeholder},
	} {
		if w.Do("GET", w.site.URL, "", c[0], c[1]); w.site.Last().Header.Get(c[0]) != c[2] {
			t.Errorf("%v: the site got %v", c, w.site.Last().Header)
		}
	}
}

func TestOneTimeCode(t *testing.T) {
	const seed = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
	w := newWorld(t, secrets.Spec{Kind: "totp"}, "otpauth://totp/a?secret="+seed, nil)
	w.post(t, "/user/two_factor", "_csrf=1$2&passcode=$")()
	form, _ := url.ParseQuery(w.site.Last().Body)
	if !totp.Validate(form.Get("passcode"), seed) || form.Get("_csrf") != "1"+w.placeholder+"2" {
		t.Fatalf("the site got %v", form)
	}
}

func TestAnswersAreScrubbedInEachCoding(t *testing.T) {
	w := newWorld(t, secrets.Spec{}, password, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.FormValue("coding"))
		w.Header().Set("Location", "/?p="+url.QueryEscape(password))
		var out io.WriteCloser
		switch r.FormValue("coding") {
		case "br":
			out = brotli.NewWriter(w)
		case "zstd":
			out, _ = zstd.NewWriter(w)
		case "deflate":
			out = zlib.NewWriter(w)
		default:
			out = gzip.NewWriter(w)
		}
		defer out.Close()
		for _, b := range []byte("<p>" + html.EscapeString(password) + r.Header.Get("Range")) {
			_, _ = out.Write([]byte{b})
			_, _ = out.(interface{ Flush() error }).Flush(), http.NewResponseController(w).Flush()
		}
	})
	for _, coding := range []string{"gzip", "br", "zstd", "deflate"} {
		if got := w.Do("GET", w.site.URL+"?coding="+coding, "", "Range", "bytes=3-5"); got.Body != "<p>[redacted]" || got.Header.Get("Location") != "/?p=[redacted]" {
			t.Errorf("%s: %v", coding, got)
		}
	}
	if got := w.Do("GET", w.site.URL+"?coding=dcb", ""); got.Refusal != "unscrubbable" {
		t.Errorf("an unknown coding: %v", got)
	}
}

func TestEndingASecretReachesAHeldRequest(t *testing.T) {
	for reason, end := range map[string]func(world){
		"secret_revoked": func(w world) { must(t, w.Secrets.Revoke(t.Context(), gate.Owner, "", "wiki")) },
		"secret_expired": func(w world) { w.Skew.Store(int64(2 * time.Hour)) },
	} {
		w := newWorld(t, secrets.Spec{Expires: time.Now().Add(time.Hour)}, "tok-marmot", nil)
		wait := w.post(t, "/notes", "a=1", "Authorization", "Bearer "+w.placeholder)
		w.Card()
		end(w)
		w.Approve(event.Answer{})
		if got := wait(); got.Refusal != reason || w.post(t, "/login", "pw=$")().Refusal != reason || len(w.site.Requests()) > 0 {
			t.Errorf("want %s, got %v and %v", reason, got, w.site.Requests())
		}
	}
}

func TestManagerIsRunAsTheRequestLeaves(t *testing.T) {
	file := filepath.Join(t.TempDir(), "entry")
	must(t, os.WriteFile(file, []byte("first-value\nlogin: ana\n"), 0o600))
	w := newWorld(t, secrets.Spec{Command: []string{"cat", file}}, "", nil)
	must(t, os.WriteFile(file, []byte("second-value\r\n"), 0o600))
	if w.post(t, "/login", "pw=$")(); w.site.Last().Body != "pw=second-value" {
		t.Fatalf("the site got %v", w.site.Last())
	}
	must(t, os.Remove(file))
	if got := w.post(t, "/login", "pw=$")(); got.Refusal != "manager_failed" || len(w.site.Requests()) != 1 {
		t.Fatal(got)
	}
}
