package request_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/tool"
)

const (
	jsonType = "Content-Type: application/json"
	parts    = "Content-Type: multipart/form-data; boundary=B"
	wiki     = "Cookie: DokuWiki=1"
	forge    = "Cookie: i_like_gitea=1"
	upload   = "--B\r\nContent-Disposition: form-data; name=note\r\n\r\nhi\r\n--B\r\nContent-Disposition: form-data; name=f; filename=a.txt\r\n\r\nabc\r\n--B--\r\n"
)

var cases = []struct {
	line, header, body string
	risk               tool.Risk // none for a read
}{
	{"GET /search?q=delete&token=1", "", "", 0},
	{"HEAD /", "X-Csrf-Token: 1", "", 0},
	{"OPTIONS /", "Access-Control-Request-Method: PUT", "", 0},
	{"OPTIONS /", "", "", 0},
	{"OPTIONS /", "", "a=1", tool.R3},
	{"GET /", "", "a=1", tool.R3},
	{"GET /page?do=revert&sectok=9f", "", "", tool.R3},
	{"GET /page?do=revert&%73ectok=", "", "", tool.R3},
	{"GET /media?delete=a.png&sectok=9f", "", "", tool.R5},
	{"GET /row?_method=put", "", "", tool.R3},
	{"GET /row", "X-HTTP-Method-Override: delete", "", tool.R5},
	{"POST /row", "X-HTTP-Method-Override: GET", "a=1", tool.R3},
	{"POST /row", "", "_method=DELETE", tool.R5},
	{"DELETE /row", "", "", tool.R5},
	{"POST /notes", "", "text=please+delete+my+payment", tool.R3},
	{"POST /repo/settings", "", "action=delete&repo_name=site", tool.R5},
	{"POST /row", "", "id=1&delete=", tool.R5},
	{"POST /row", jsonType, `{"id":1,"delete":false}`, tool.R3},
	{"POST /row", jsonType, `{"action":"delete","action":"view"}`, tool.R5},
	{"POST /row", "", `{"action":"delete"}`, tool.R5},
	{"POST /row", jsonType, strings.Repeat("[", 100) + strings.Repeat("]", 100), tool.R4},
	{"POST /row", "Content-Encoding: br", "x", tool.R4},
	{"POST /files", parts, upload, tool.R3},
	{"POST /files", parts, upload[:60], tool.R4},
	{"POST /checkout", "", "a=1", tool.R4},
	{"POST /login", "", "user=a&password=b", tool.R3},
	{"POST /user/two_factor", "", "passcode=123456", tool.R3},
	{"POST /user/settings/two_factor", "", "passcode=123456", tool.R4},
	{"POST /me", "", "pass=a&user[password]=b", tool.R4},
	{"POST /flows", jsonType, `{"props":[{"p":"payload"},{"p":"topic"}]}`, tool.R3},

	{"POST /graphql", jsonType, `{"query":"query Q($a: ID) { mutation(a: $a) }","variables":{"a":1},"operationName":"Q"}`, 0},
	{"POST /api/graphql", jsonType, `[{"query":"{ a }"},{"query":"{ b } # mutation"}]`, 0},
	{"POST /graphql", "Content-Type: application/graphql", `{ a }`, 0},
	{"GET /graphql?query=%7Ba%7D", "", "", 0},
	{"GET /graphql?query=mutation%7Ba%7D", "", "", tool.R3},
	{"POST /notes", jsonType, `{"query":"{ a }"}`, tool.R3},
	{"POST /notes/..%2fgraphql", jsonType, `{"query":"{ a }"}`, tool.R4},
	{"POST /acme/graphql/issues", jsonType, `{"query":"{ a }"}`, tool.R3},
	{"POST /acme/graphql?title=a", jsonType, `{"query":"{ a }"}`, tool.R3},
	{"GET /topics/graphql?query=fast+server&page=2", "", "", 0},
	{"POST /graphql", jsonType, `[{"query":"{ a }"},{"query":"mutation { b }"}]`, tool.R3},
	{"POST /graphql", jsonType, `{"query":"mutation { b }","query":"{ a }"}`, tool.R3},
	{"POST /graphql", jsonType, `{"query":"{ a }","QUERY":"mutation { b }"}`, tool.R3},
	{"POST /graphql", jsonType, `{"query":"query A { a } mutation B { b }"}`, tool.R3},
	{"POST /graphql", jsonType, `{"query":"{ a }","extensions":{"persistedQuery":{"sha256Hash":"1"}}}`, tool.R3},
	{"POST /graphql?query=%7Ba%7D", jsonType, `{"id":"7"}`, tool.R3},
	{"POST /graphql", jsonType, `{"query":"mutation { ...F } fragment F on M { x: deleteRepo ...F }"}`, tool.R5},

	{"POST /a.git/git-upload-pack", "Content-Type: application/x-git-upload-pack-request", "0014command=ls-refs\n00010009peel\n0000", 0},
	{"POST /a.git/git-upload-pack", "Content-Type: application/x-git-upload-pack-request", "0009hello", tool.R3},
	{"POST /a.git/git-upload-pack", "", "0000", tool.R3},

	{"POST /lib/exe/ajax.php", wiki, "call=qsearch&q=a", 0},
	{"POST /lib/exe/ajax.php", "", "call=qsearch&q=a", tool.R3},
	{"POST /lib/exe/ajax.php?call=mediaupload", wiki, "call=qsearch", tool.R3},
	{"POST /wiki/doku.php?do=edit", wiki, "sectok=&id=a&wikitext=b&do[preview]=1", 0},
	{"POST /doku.php?do=edit", wiki, "sectok=&id=a&wikitext=b&do[save]=1", tool.R3},
	{"POST /doku.php", wiki, "id=a&wikitext=b&do[preview]=1&do[save]=1", tool.R3},
	{"POST /doku.php", wiki, "id=a&wikitext=b&do[preview]=1&+do=save", tool.R3},
	{"POST /-/fetch-redirect", forge, "redirect=/", 0},
	{"POST /alice/site/markup", forge, "mode=comment&text=a", 0},
	{"POST /alice/site/_edit/main/markup", forge, "content=a&tree_path=markup", tool.R3},
	{"POST /alice/site/settings/collaboration", forge, "a=bo", tool.R4},
}

func parse(line, header, body string) *request.Request {
	method, target, _ := strings.Cut(line, " ")
	u, err := url.Parse("https://site.example" + target)
	if err != nil {
		return nil
	}
	h := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	if name, value, ok := strings.Cut(header, ": "); ok {
		h.Set(name, value)
	}
	return request.Parse(method, u, h, request.Bytes([]byte(body)))
}

func shipped(t testing.TB) []request.Rule {
	rules, err := request.Shipped()
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestClassify(t *testing.T) {
	rules := shipped(t)
	for _, rule := range rules {
		if err := rule.Check(); err != nil {
			t.Errorf("%s: %v", rule.Name, err)
		}
	}
	for _, c := range cases {
		if got := request.Classify(parse(c.line, c.header, c.body), rules); got.Risk != c.risk || got.Read != (c.risk == 0) {
			t.Errorf("%s %.80s: want %q, got %+v", c.line, c.body, c.risk, got)
		}
	}
}

func TestShapeAndTarget(t *testing.T) {
	r := parse("POST /a/../notes/%2e%2e/issues/12?do=add", jsonType, `{"tags":[{"id":1},{"id":2}],"_csrf":"x"}`)
	if got := request.AsWrite(r).Shape; got != "POST site.example/issues/* do=add {do,tags[].id}" || r.Target() != "site.example/issues/12" {
		t.Fatalf("shape %s, target %s", got, r.Target())
	}
	if f := parse("POST /", parts, upload).Fields; len(f) != 2 || f[0].Value != "hi" || !strings.HasPrefix(f[1].Value, "a.txt (3 bytes, sha256 ba7816bf") {
		t.Fatalf("fields: %v", f)
	}
}

func TestAmounts(t *testing.T) {
	rules := []request.Rule{{Path: "/order", Amount: "sum"}}
	for text, amount := range map[string]float64{"12": 12, "$1,234.50": 1234.5, "1.234,50 €": 1234.5, "9,99": 9.99, "1,000": 1000, "-5": -1, "1e9": -1, "": -1} {
		got := request.Classify(parse("POST /order/", "", "sum="+url.QueryEscape(text)), rules).Amount
		if got != amount && (amount > 0 || got < 1e300) {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestParseSite(t *testing.T) {
	for text, host := range map[string]string{
		"Wiki.Example.": "wiki.example", "https://wiki.example:443/a?b": "wiki.example", "*.bücher.example:8443": "*.xn--bcher-kva.example:8443",
		"http://[::1]:80": "[::1]", "*": "", "a b": "", "ftp://a": "", "a:99999": "",
	} {
		if got, _, err := request.ParseSite(text); got != host || (err == nil) != (host != "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func FuzzClassify(f *testing.F) {
	for _, c := range cases {
		f.Add(c.line, c.header, c.body)
	}
	rules := shipped(f)
	f.Fuzz(func(t *testing.T, line, header, body string) {
		r := parse(line, header, body)
		if r == nil {
			return
		}
		c := request.Classify(r, rules)
		if sent, _ := io.ReadAll(r.Body()); string(sent) != body {
			t.Fatal("the body changed")
		}
		if again := parse(line, header, body); request.Classify(again, rules).Shape != c.Shape || again.Digest() != r.Digest() {
			t.Fatal("the same request has two shapes or digests")
		}
		plain := (r.Method == http.MethodGet || r.Method == http.MethodHead) && body == ""
		switch {
		case !c.Read && (c.Risk < tool.R3 || c.Shape == ""):
			t.Fatalf("a write with no class: %+v", c)
		case c.Read && (r.Unreadable != "" || !plain && c.Why == "" || r.Method == http.MethodPut || r.Method == http.MethodDelete):
			t.Fatalf("a read for no reason: %+v", c)
		}
		r.Header.Add("X-Http-Method-Override", "DELETE")
		if c := request.Classify(r, rules); c.Read || c.Risk != tool.R5 {
			t.Fatalf("it hides a method override: %+v", c)
		}
	})
}
