package request_test

import (
	"encoding/base64"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/policy"
)

// post reads "PATH BODY" as a request.
func post(text string) *request.Request {
	path, body, _ := strings.Cut(text, " ")
	u, _ := url.Parse("http://app.example" + path)
	return request.Parse(http.MethodPost, u, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, request.Bytes([]byte(body)))
}

func TestOnlyReadsCoversWhatWasSeen(t *testing.T) {
	typed := request.Entries{{Text: "rye", Search: true}, {Text: "Spelt flour", Search: true}, {Text: "4711"}, {Text: "first draft"}, {Text: "second draft"}, {Text: "SELECT a FROM t"}}
	for _, c := range []struct {
		seen, next string
		tick       string
		want       bool
	}{
		{"/a action=list&page=1&size=20", "/a action=list&page=2", "", true},
		{"/a action=list&page=1", "/a page=1", "", false},
		{"/a action=list", "/a action=list&page=1", "", false},
		{"/a id=1&do[view]=", "/a id=1", "", false},
		{"/a op=1", "/a op=2", "", false},
		{"/a id=1&dry_run=1", "/a id=1&dry_run=0", "", false},
		{"/a id=1&preview=1", "/a id=1", "", false},
		{"/i?route=/view id=1", "/i?route=/archive id=1", "", false},
		{"/i?view=list id=1", "/i?view=bin id=1", "", false},
		{"/rows/7/show x=1", "/rows/812/show x=1", "", true},
		{"/rows/7/show x=1", "/rows/7/hide x=1", "", false},
		{"/files/a.txt/versions x=1", "/files/b.md/versions x=1", "", false},
		{"/files/a.txt/versions x=1", "/files/b.md/versions x=1", "/a.txt", true},
		{"/files/a.txt/versions x=1", "/files/b.md/restore x=1", "/a.txt", false},
		{"/files/a.txt/versions x=1", "/files/bin/b.md/versions x=1", "/a.txt", false},
		{"/files/a.txt/versions x=1", "/files/a.txt/versions x=1&/a.txt=y", "/a.txt", false},
		{"/files/a.txt/versions x=1", "/users/a.txt/versions x=1", "/files", false},
		{"/a page=1", "/a page=4711", "", false},
		{"/a _wpnonce=0a1b2c3d4e&ref=3f2a9c1d-0000-4000-8000-0123456789ab", "/a _wpnonce=ffee11dd22&ref=aaaaaaa1-0000-4000-8000-0123456789ab", "", true},
		{"/a token=0a1b2c3d4e%2B%5C", "/a token=ffee11dd22%2B%5C", "", true},
		{"/a token=0a1b2c3d4e", "/a token=second_draft_1", "", false},
		{"/a q=rye", "/a q=Spelt", "", true},
		{"/a q=rye", "/a q=first+draft", "", false},
		{"/a q=rye&kind=rye", "/a q=rye&kind=Spelt", "", false},
		{"/a text=first+draft", "/a text=first+draft", "", true},
		{"/a text=first+draft", "/a text=second+draft", "", false},
		{"/a text=first+draft", "/a text=second+draft", "text", true},
		{"/a do=preview&text=first+draft", "/a do=save&text=x", "do", false},
		{`/a {"data":{"left":"files"},"id":"main"}`, `/a {"data":{"tabs":["a.txt"]},"id":"main"}`, "data", true},
		{`/a {"data":{"left":"files"},"id":"main"}`, `/a {"database":"x"}`, "data", false},
		{"/q sql=SELECT+a+FROM+t", "/q sql=select+count(*)+from+`b`+where+c+in+('x')+limit+0,25%3B", "", true},
		{"/q sql=SELECT+b+FROM+u", "/q sql=SELECT+c+FROM+v", "", false}, // the page wrote it
	} {
		p, ok := post(c.seen).Pin(typed)
		if got := ok && post(c.next).Fits(request.Tick(p, []string{c.tick}), typed, false); got != c.want {
			t.Errorf("after %q, %q fits: %v", c.seen, c.next, got)
		}
	}
	p, _ := post("/q sql=SELECT+a+FROM+t").Pin(typed)
	for _, sql := range []string{
		"SELECT 1; DROP TABLE t", "DELETE FROM t", "SELECT a INTO b FROM t", "SELECT a FROM t INTO OUTFILE '/x'", "SELECT a FROM t FOR UPDATE",
		"SELECT pg_terminate_backend(1)", "SELECT s.count(1)", "SELECT `sleep` (9)", `SELECT '\'; DROP TABLE t; --'`, "SELECT 1 /*!50000 , f() */",
		"SELECT @a := 1", "WITH d AS (DELETE FROM t RETURNING a) SELECT a FROM d", "EXPLAIN ANALYZE DELETE FROM t", "SELECT s.nextval FROM dual", "",
	} {
		if post("/q sql="+url.QueryEscape(sql)).Fits(p, typed, false) {
			t.Errorf("%q passes for a read", sql)
		}
	}
	for _, body := range []string{"\x00\x01\x02", "password=hunter2"} {
		r := post("/a " + body)
		if body[0] == 0 {
			r = request.Parse(request.WebSocket, r.URL, nil, request.Bytes([]byte(body)))
		}
		if _, ok := r.Pin(nil); ok {
			t.Errorf("%q can be remembered", body)
		}
	}
}

func TestHousekeepingRepeatsWhatThePageSent(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		sent []string
		next string
		want bool
	}{
		{[]string{"/beat n=1"}, "/beat n=2", true},
		{[]string{"/beat x=1", "/beat x=2"}, "/beat x=9", true},
		{[]string{"/beat x=1", "/beat x=2"}, "/beat x=4711", false},
		{[]string{"/sync done=0", "/sync done=0"}, "/sync done=7", false},
		{[]string{"/sync qty=1"}, "/sync qty=2", false},
		{[]string{fmt.Sprint("/beat at=", now.UnixMilli())}, fmt.Sprint("/beat at=", now.UnixMilli()+5000), true},
		{[]string{"/sync due=2001-01-01T00:00:00Z"}, "/sync due=2001-02-01T00:00:00Z", false},
		{[]string{"/beat _nonce=0a1b2c3d4e"}, "/beat _nonce=9f8e7d6c5b", true},
		{[]string{`/sync {"queue":[]}`}, `/sync {"queue":[7]}`, false},
		{[]string{`/sync {"keep":[1,2,3]}`}, `/sync {"keep":[1,2]}`, false},
		{[]string{`/sync {"order":[1,2]}`}, `/sync {"order":[2,1]}`, false},
		{[]string{"/sync state=open"}, "/sync state=closed", false},
		{[]string{"/rows/1/seen a=b"}, "/rows/2/seen a=b", false},
	} {
		var samples []policy.Pattern
		for _, text := range c.sent {
			p, _ := post(text).Sample()
			samples = append(samples, p)
		}
		if got := post(c.next).Repeats(samples, request.Entries{{Text: "4711"}}); got != c.want {
			t.Errorf("after %q, %q repeats: %v", c.sent, c.next, got)
		}
	}
}

func TestSQLInPlainWords(t *testing.T) {
	effects, destroys := post("/q sql_query=" + url.QueryEscape("UPDATE products SET price = 5 WHERE name = 'Rye'; DELETE FROM orders") + "&note=DROP+TABLE+x").SQL()
	want := []string{"In the table products, it sets price to 5 in the rows where name = 'Rye'.", "In the table orders, it deletes every row."}
	if !slices.Equal(effects, want) || !destroys {
		t.Errorf("%q, %v", effects, destroys)
	}
	for sql, want := range map[string]bool{
		"DROP TABLE a, b": true, "INSERT INTO t VALUES (1); DROP SCHEMA s CASCADE": true, "-- tidy\nDELETE FROM t RETURNING id": true,
		"ALTER TABLE t DROP COLUMN c": true, "WITH old AS (SELECT 1) DELETE FROM t": true, strings.Repeat("INSERT INTO t VALUES (1);", 1000) + "DROP VIEW v": true,
		"ALTER TABLE t ADD c int": false, "INSERT INTO t VALUES ('a; drop table t') RETURNING id": false, "GRANT ALL ON shop.* TO bo": false,
	} {
		effects, destroys := post("/q sql=" + url.QueryEscape(sql)).SQL()
		if destroys != want || len(effects) == 0 || !strings.Contains(effects[len(effects)-1], "cannot put in plain words") {
			t.Errorf("%.60s: %q, %v", sql, effects, destroys)
		}
	}
	if effects, destroys := post("/search query=drop+shipping").SQL(); effects != nil || destroys {
		t.Errorf("a search is taken for SQL: %q", effects)
	}
}

func TestBinaryMessageOfJSONIsRead(t *testing.T) {
	r := request.Parse(request.WebSocket, post("/ws").URL, nil, request.Bytes([]byte("\x02\x00\x00\x00\x18\x00shell"+`{"type":"run"}{"code":"1+1"}`)))
	if !r.Legible() || !slices.Equal(r.Values("part2.code"), []string{"1+1"}) {
		t.Errorf("%+v", r.Fields)
	}
}

// Whatever the person answers, what the agent put in leaves unasked only as a
// card showed it, or in a field that a card said may vary.
func TestNoAnswerLetsOutWhatTheAgentPutIn(t *testing.T) {
	names := []string{"q", "text", "id", "page", "token", "_wpnonce", "n", "ref", "action"}
	own := rapid.SampledFrom([]string{"", "1", "2", "30", "list", "view", "0a1b2c3d4e", "9f8e7d6c5b", "aB3xK9pQ2mZ7rT4w", "/docs/5"})
	typing := rapid.OneOf(rapid.StringMatching(`[6-8]{4,12}`), rapid.StringMatching(`[c-e][6-8][c-e6-8]{6,30}`), rapid.StringMatching(`[x-z]{3,8}( [x-z]{3,8})?`))
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		var typed request.Entries
		var reads, routine []policy.Pattern
		shown := map[string]bool{}
		for range rapid.IntRange(1, 25).Draw(t, "steps") {
			if rapid.Bool().Draw(t, "types") {
				typed = append(typed, request.Entry{Text: typing.Draw(t, "text"), Search: rapid.Bool().Draw(t, "search")})
			}
			form, carried := url.Values{}, map[string]request.Entry{}
			for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 2, rapid.ID).Draw(t, "names") {
				value := own.Draw(t, "value")
				if len(typed) > 0 && rapid.Bool().Draw(t, "carries") {
					e := rapid.SampledFrom(typed).Draw(t, "entry")
					carried[name] = e
					value = rapid.SampledFrom([]string{e.Text, strings.ToUpper(e.Text), "/docs/" + e.Text, base64.RawURLEncoding.EncodeToString([]byte(e.Text))}).Draw(t, "as")
				}
				form.Set(name, value)
			}
			r := post("/ajax " + form.Encode())
			fit := slices.IndexFunc(reads, func(p policy.Pattern) bool { return r.Fits(p, typed, false) })
			if fit >= 0 || r.Repeats(routine, typed) {
				for name := range carried {
					searched := slices.ContainsFunc(typed, func(e request.Entry) bool {
						return e.Search && strings.HasPrefix(e.Text, strings.ToLower(form.Get(name)))
					})
					said := fit >= 0 && (slices.Contains(reads[fit].Vary, name) || searched && slices.Contains(reads[fit].Search, name))
					if !said && !shown[name+"="+form.Get(name)] {
						t.Fatalf("%s left unasked in %s", name, form.Encode())
					}
				}
				continue
			}
			for name := range form {
				shown[name+"="+form.Get(name)] = true
			}
			if p, ok := r.Pin(typed); ok && rapid.Bool().Draw(t, "only reads") {
				reads = append(reads, request.Tick(p, rapid.SliceOfN(rapid.SampledFrom(names), 0, 1).Draw(t, "ticks")))
			} else if p, ok := r.Sample(); ok {
				routine = append(routine, p)
			}
		}
	})
}
