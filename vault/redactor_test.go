package vault_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/belay-host/belay/vault"
)

func jsonText(s string) string {
	text, _ := json.Marshal(s)
	return string(text[1 : len(text)-1])
}

var encoders = map[string]func(string) string{
	"plain":       func(s string) string { return s },
	"query":       url.QueryEscape,
	"path":        url.PathEscape,
	"query twice": func(s string) string { return url.QueryEscape(url.QueryEscape(s)) },
	"html":        html.EscapeString,
	"php html":    strings.NewReplacer("&", "&amp;", `"`, "&quot;", "'", "&#039;", "<", "&lt;", "é", "&eacute;").Replace,
	"json":        jsonText,
	"php json": func(s string) string {
		return strings.NewReplacer("/", `\/`, "é", `\u00e9`, "🔑", `\ud83d\udd11`).Replace(jsonText(s))
	},
	"json twice":   func(s string) string { return jsonText(jsonText(s)) },
	"html in json": func(s string) string { return jsonText(html.EscapeString(s)) },
	"go":           func(s string) string { q := strconv.Quote(s); return q[1 : len(q)-1] },
	"base64":       func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"base64url":    func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	"base64 query": func(s string) string { return url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(s))) },
	"hex":          func(s string) string { return hex.EncodeToString([]byte(s)) },
	"HEX":          func(s string) string { return fmt.Sprintf("%X", s) },
}

func randomValue(rng *rand.Rand) string {
	alphabet := []rune(`abcXYZ019 &"'<>+/\%=;#éßž🔑`)
	value := make([]rune, 8+rng.IntN(16))
	for i := range value {
		value[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return string(value)
}

func TestEveryEncodingAtEveryChunkBoundary(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 1))
	for range 40 {
		value := randomValue(rng)
		r := vault.NewRedactor()
		r.Add(randomValue(rng))
		r.Add(value)
		for name, encode := range encoders {
			text := "¶ " + encode(value) + "|" + encode(value) + "¶"
			want := "¶ " + vault.Mask + "|" + vault.Mask + "¶"
			if got := r.Redact(text); got != want {
				t.Fatalf("%s of %q: got %q", name, value, got)
			}
			if got, _ := io.ReadAll(r.Reader(iotest.OneByteReader(strings.NewReader(text)))); string(got) != want {
				t.Fatalf("%s of %q, read by the byte: got %q", name, value, got)
			}
			var out bytes.Buffer
			w := r.Writer(&out)
			for rest := text; rest != ""; {
				n := 1 + rng.IntN(len(rest))
				_, _ = io.WriteString(w, rest[:n])
				rest = rest[n:]
			}
			if _ = w.Close(); out.String() != want {
				t.Fatalf("%s of %q, written in chunks: got %q", name, value, &out)
			}
		}
		for _, user := range []string{"al:", "ali:", "alic:"} {
			text := base64.StdEncoding.EncodeToString([]byte(user + value + "!"))
			if got := r.Redact(text); !strings.Contains(got, vault.Mask) || len(got) > len(vault.Mask)+12 {
				t.Fatalf("%q inside base64: got %q", value, got)
			}
		}
	}
}

func TestStreamHoldsBackOnlyWhatCouldBeAValue(t *testing.T) {
	r := vault.NewRedactor()
	r.Add("tok-marmot")
	var out bytes.Buffer
	w := r.Writer(&out)
	_, _ = io.WriteString(w, "data: hello\n\ntok-mar")
	if out.String() != "data: hello\n\n" {
		t.Fatalf("got %q", &out)
	}
	broken := io.MultiReader(strings.NewReader("x tok-marmo"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got, err := io.ReadAll(r.Reader(broken)); string(got) != "x " || err == nil {
		t.Fatalf("a broken stream gave %q, %v", got, err)
	}
}

func FuzzRedactor(f *testing.F) {
	f.Add(`c0rrect h&rse+"é/9`, "a%26", 3)
	f.Add("\xff\xfe\\\\", `\\`, 1)
	f.Fuzz(func(t *testing.T, value, around string, cut int) {
		if len(value) > 200 {
			value = value[:200]
		}
		r := vault.NewRedactor()
		r.Add(value)
		text := around + value + around
		whole := r.Redact(text)
		if len(value) > vault.MinLength && !strings.Contains(whole, vault.Mask) {
			t.Fatalf("%q survived", value)
		}
		cut = int(uint(cut) % uint(len(text)+1))
		got, _ := io.ReadAll(r.Reader(io.MultiReader(strings.NewReader(text[:cut]), strings.NewReader(text[cut:]))))
		if string(got) != whole {
			t.Fatalf("cut at %d: %q, whole: %q", cut, got, whole)
		}
	})
}

func BenchmarkRedact(b *testing.B) {
	r := vault.NewRedactor()
	r.Add(`c0rrect h&rse+"é/9`)
	page := strings.Repeat(`<li class="item"><a href="/acme/site/issues?q=1&amp;page=2">Correct the count</a></li>`, 1000)
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		r.Redact(page)
	}
}

func ExampleRedactor() {
	r := vault.NewRedactor()
	r.Add("fish & chips")
	fmt.Println(r.Redact("<p>fish &amp; chips</p> ?pw=fish+%26+chips"))
	// Output: <p>[redacted]</p> ?pw=[redacted]
}
