package connector_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-host/belay/internal/tools/connector"
)

// service answers requests in this process.
type service http.HandlerFunc

func (s service) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s(w, r)
	return w.Result(), nil
}

func send(t *testing.T, c *connector.Capability, s service) (connector.Result, error) {
	t.Helper()
	values := connector.Values{"book": "a b", "text": "<Milk>"}
	return c.Send(t.Context(), c.Routes[0], connector.Call{Transport: s, Values: values, Credential: "placeholder", Key: "key-1"})
}

func TestAWriteWaitsOutA429WithTheSameKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []string
		began := time.Now()
		_, err := send(t, parse(t).Find("note.add"), func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			seen = append(seen, fmt.Sprintln(time.Since(began), r.URL, r.Header.Get("Authorization"), r.Header.Get("Idempotency-Key"), string(body)))
			if waits := []string{"7", began.Add(10 * time.Second).UTC().Format(http.TimeFormat)}; len(seen) <= len(waits) {
				w.Header().Set("Retry-After", waits[len(seen)-1])
				w.WriteHeader(http.StatusTooManyRequests)
			}
		})
		const request = ` https://notes.example/base/books/a%20b/notes Bearer placeholder key-1 {"text":"<Milk>"}` + "\n"
		if want := []string{"0s" + request, "7s" + request, "10s" + request}; err != nil || !slices.Equal(seen, want) {
			t.Errorf("%v: %q", err, seen)
		}
	})
}

func TestOnlySomeStatusesProveThatAWriteHadNoEffect(t *testing.T) {
	for status, rejected := range map[int]bool{307: true, 401: true, 422: true, 302: false, 408: false, 500: false, 503: false, 504: false} {
		requests := 0
		_, err := send(t, parse(t).Find("note.add"), func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		})
		answer, ok := errors.AsType[*connector.StatusError](err)
		if err == nil || requests != 1 || (ok && answer.Rejected()) != rejected {
			t.Errorf("%d: %d requests, %v", status, requests, err)
		}
	}
}

func TestPaging(t *testing.T) {
	const route = `{path: "/books/${book}/notes"}`
	for name, c := range map[string]struct {
		route, link string
		items       int
		more        bool
	}{
		"link":           {route, "?page=%d", 3, false},
		"foreign link":   {route, "https://other.example/?page=%d", 1, false},
		"number":         {`{path: /n, paging: {param: page}}`, "", 3, false},
		"cursor":         {`{path: /n, paging: {param: page, cursor: next}}`, "", 3, false},
		"more than fits": {`{path: /n, paging: {param: page, max: 2}}`, "", 2, true},
	} {
		list := parse(t, route, c.route+"\n        items: data\n        fields: id").Find("note.list")
		result, err := send(t, list, func(w http.ResponseWriter, r *http.Request) {
			page, _ := strconv.Atoi(r.URL.Query().Get("page"))
			if page = max(page, 1); page > 3 {
				fmt.Fprint(w, `{"data": []}`)
				return
			}
			if c.link != "" {
				w.Header().Set("Link", `<?page=1>; rel="first", <`+fmt.Sprintf(c.link, page+1)+`>; rel="next"`)
			}
			fmt.Fprintf(w, `{"data": [{"id": %d, "bulk": "x"}], "next": %d}`, page, page+1)
		})
		want := strings.Join([]string{`{"id":1}`, `{"id":2}`, `{"id":3}`}[:c.items], "\n")
		if err != nil || result.Text != want || (result.Note != "") != c.more {
			t.Errorf("%s: %q, %q, %v", name, result.Text, result.Note, err)
		}
	}
}
