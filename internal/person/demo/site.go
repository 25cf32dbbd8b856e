package demo

import (
	_ "embed"
	"html/template"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

//go:embed site.html
var page string

// booking is a row of the practice site's list.
type booking struct{ Name, Total string }

// site is the practice site: a mountain hut that takes bookings.
type site struct {
	host   string
	server *http.Server

	mu       sync.Mutex // guards bookings
	bookings []booking
}

func startSite() (*site, error) {
	tmpl, err := template.New("").Parse(page)
	if err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &site{host: l.Addr().String(), bookings: []booking{{"Ski club", "336"}}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		_ = tmpl.Execute(w, map[string]any{"Bookings": s.all(), "Booked": r.URL.Query().Has("booked")}) // the browser may have gone
	})
	change := func(path, then string, apply func(*http.Request)) {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			apply(r)
			s.mu.Unlock()
			http.Redirect(w, r, then, http.StatusSeeOther)
		})
	}
	change("/bookings", "/?booked", func(r *http.Request) {
		s.bookings = append(s.bookings, booking{r.PostFormValue("name"), r.PostFormValue("total")})
	})
	change("/bookings/delete", "/", func(*http.Request) { s.bookings = nil })
	s.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(l) }() // it ends when it is closed
	return s, nil
}

func (s *site) all() []booking {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bookings)
}
