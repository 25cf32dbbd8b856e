package logins

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
)

// rotating keeps a count in local storage and in IndexedDB, and raises it at each visit.
const rotating = `<p>%s</p><p id=out></p><script>
const opening = indexedDB.open('auth', 3), done = r => new Promise(ok => r.onsuccess = () => ok(r.result))
opening.onupgradeneeded = () => opening.result.createObjectStore('users', {keyPath: 'id'}).createIndex('mail', 'mail', {unique: true})
done(opening).then(async db => {
  const key = await crypto.subtle.generateKey({name: 'AES-GCM', length: 128}, true, ['encrypt'])
  const u = await done(db.transaction('users').objectStore('users').index('mail').get('k@example.com')) ??
    {id: 7, mail: 'k@example.com', n: 0, since: new Date(5), bytes: new Uint8Array([1, 255]), roles: new Map([['a', new Set([2n])]]), none: null, key, file: new Blob(['zoë'])}
  u.n++
  localStorage.n = +(localStorage.n ?? 0) + 1
  const writing = db.transaction('users', 'readwrite')
  writing.objectStore('users').put(u)
  writing.oncomplete = async () => out.textContent =
    ['Stored', localStorage.n, u.n, +u.since, u.bytes[1], u.roles.get('a').has(2n), u.none === null, u.key.algorithm.name, await u.file.text(), localStorage.planted].join(' ') + '.'
})</script>`

func TestProfileFollowsASiteThatRotatesItsSession(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, testapp.Keyring(t).Env)
	var mu sync.Mutex
	session := 0
	site := testenv.NewSite(t, testenv.Pages{"/": func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		greeting := "Signed out"
		if session == 0 || r.Header.Get("Cookie") == fmt.Sprint("sid=", session) {
			session, greeting = session+1, "Signed in"
			w.Header().Set("Set-Cookie", fmt.Sprint("sid=", session, "; HttpOnly; Max-Age=86400"))
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = fmt.Fprintf(w, rotating, greeting)
	}})
	visit := func(stored int, flags ...string) *testenv.Agent {
		t.Helper()
		a := h.Agent(append(flags, "--site", site.Host)...)
		a.Do("open", "target", site.URL, "expect", map[string]any{"text": "Stored"}).
			Has("Signed in", fmt.Sprintf("Stored %d %d 5 255 true true AES-GCM zoë .", stored, stored))
		return a
	}
	first := visit(1)
	h.Belay("profile", "keep", "work", first.Run, "--domain", site.Host)
	h.Belay("stop", first.Run)
	h.Belay("stop", visit(2, "--profile", "work").Run)

	// A run that is still going passes on its cookie, and its later end undoes nothing.
	older := visit(3, "--profile", "work")
	h.Belay("stop", visit(3, "--profile", "work").Run)
	h.Belay("stop", older.Run)

	scripted := visit(4, "--profile", "work")
	scripted.Do("evaluate", "script", "localStorage.planted = document.cookie = 'planted=1'").Worked()
	h.Belay("stop", scripted.Run)
	visit(4, "--profile", "work")
	h.Belay("quit")
	visit(5, "--profile", "work")
}

func TestHTTPAuthentication(t *testing.T) {
	h := testenv.NewHost(t)
	h.Env = append(h.Env, testapp.Keyring(t).Env)
	guarded := func(challenge string) func(http.ResponseWriter, *http.Request) {
		return func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "kim" || password != "larch-2290" {
				w.Header().Set("WWW-Authenticate", challenge)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			_, _ = fmt.Fprint(w, "<h1>Router status</h1>")
		}
	}
	site := testenv.NewSite(t, testenv.Pages{"/": guarded(`Basic realm="router"`), "/digest": guarded(`Digest realm="router", nonce="1"`)})
	a := h.Agent("--site", site.Host)
	a.Do("open", "target", site.URL+"/digest").Has("takeover").Lacks("secret")
	a.Do("open", "target", site.URL).Has("secret of the kind basic", "takeover")
	h.Pipe("larch-2290\n", "secret", "set", "router", "--site", site.Host, "--kind", "basic", "--user", "kim")
	h.Belay("grants", "add", a.Run, "--secret", "router")
	a.Do("open", "target", site.URL).Worked().Has("Router status")
}
