package ports

import (
	"context"
	"crypto/rand"
	"fmt"
	"html"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/tool"
)

// Server is a port on which one of a run's programs listens.
type Server struct {
	Port int    `json:"port"`
	URL  string `json:"url" doc:"Where a browser on the host's machine can see it, until the run ends"`
}

// Routes registers the list of a run's servers.
func (s *Service) Routes(server *api.Server) {
	op := api.Op{Method: http.MethodGet, Path: "/api/runs/{id}/servers", ID: "list-servers", Summary: "List a live run's own servers, with an address for each", Who: api.RunOwner}
	api.Handle(server, op, func(ctx context.Context, _ api.Person, in *api.Run) ([]Server, error) {
		r, err := s.Runs.Find(ctx, in.ID)
		if err != nil {
			return nil, err
		}
		servers := []Server{}
		for ports := s.Listening(ctx, r); len(ports) > 0 && len(servers) < maxPreviews; ports = ports[1:] {
			address, err := s.preview(r, ports[0])
			if err != nil {
				return nil, err
			}
			servers = append(servers, Server{ports[0], address})
		}
		return servers, nil
	})
}

const maxPreviews = 20

// preview returns the address at which the person sees a port of the run. All of
// a run's share one listener, and each has a name of its own that cannot be guessed.
func (s *Service) preview(r *run.Run, port int) (string, error) {
	st := s.state(r)
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.previews == "" {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", tool.Fail("cannot_listen", "The run's pages cannot be shown: %v.", err)
		}
		s.Network.Reserve(l.Addr().(*net.TCPAddr).Port)
		st.previews = fmt.Sprintf("%s.localhost:%d", strings.ToLower(rand.Text()), l.Addr().(*net.TCPAddr).Port)
		server := &http.Server{Handler: previewer{s, r, st.previews}, ReadHeaderTimeout: time.Minute}
		r.OnEnd(func() { _ = server.Close() })
		go func() { _ = server.Serve(l) }() // it ends only by being closed
	}
	return fmt.Sprintf("http://%d.%s/", port, st.previews), nil
}

// previewer shows the person the agent's pages. Their browser is behind no gate,
// so a page is told to load nothing from elsewhere, and stands in a frame that it
// cannot lead elsewhere. The frame is at PORT.host, and the page at page-PORT.host.
type previewer struct {
	*Service
	run  *run.Run
	host string
}

const frame = `<!doctype html><meta charset=utf-8><meta name=viewport content="width=device-width"><title>localhost:%d in Belay</title>
<style>body{margin:0}iframe{border:0;width:100vw;height:100vh;display:block}</style>
<iframe title="The run's page" sandbox="allow-scripts allow-same-origin allow-forms allow-modals" src="%s"></iframe>`

func (p previewer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	label, ok := strings.CutSuffix(req.Host, "."+p.host)
	label, isPage := strings.CutPrefix(label, "page-")
	port, err := strconv.Atoi(label)
	if !ok || err != nil || req.Header.Get("Service-Worker") != "" { // a worker could answer with no policy
		http.NotFound(w, req)
		return
	}
	outer, page := fmt.Sprintf("http://%d.%s", port, p.host), fmt.Sprintf("http://page-%d.%s", port, p.host)
	if !isPage {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-src "+page)
		_, _ = fmt.Fprintf(w, frame, port, html.EscapeString(page+req.URL.RequestURI()))
		return
	}
	if req.Header.Get("Sec-Fetch-Dest") == "document" {
		http.Redirect(w, req, outer+req.URL.RequestURI(), http.StatusFound)
		return
	}
	conn := p.dial(req.Context(), p.run, "", port)
	if conn == nil {
		http.Error(w, fmt.Sprintf("Nothing listens on the run's port %d now.", port), http.StatusBadGateway)
		return
	}
	defer conn.Close()
	relay(w, req, addressOf(req), conn, func(resp *http.Response) {
		for _, name := range []string{"X-Frame-Options", "Link", "Report-To", "Reporting-Endpoints", "Nel", "Speculation-Rules"} {
			resp.Header.Del(name)
		}
		resp.Header.Set("X-Dns-Prefetch-Control", "off")
		resp.Header.Del("Content-Security-Policy-Report-Only") // a report goes anywhere
		resp.Header.Set("Content-Security-Policy", "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'; webrtc 'block'; frame-ancestors 'self' "+outer)
	})
}
