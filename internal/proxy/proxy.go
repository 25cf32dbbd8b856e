package proxy

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// Config is what a [Proxy] is built from.
type Config struct {
	Ledger   *ledger.Ledger
	Secrets  Secrets // nil for none
	Settings string  // the path of network.yaml, which is read again when it changes
	Spool    string  // a folder for large bodies while they are held
	// Lookup finds a name's addresses. The default is the system's resolver.
	Lookup func(ctx context.Context, network, name string) ([]netip.Addr, error)
}

// Secrets puts real values into requests, and knows what to take out of responses.
type Secrets interface {
	// Plan says what would be swapped in req, or returns nil if nothing would.
	Plan(ctx context.Context, r *gate.Run, surface tool.Surface, req *request.Request) (*Swap, error)
	// CheckMessage refuses a WebSocket message to u that carries a secret where it may not go.
	CheckMessage(r *gate.Run, u *url.URL, data []byte) error
	// Granted reports whether the run is granted a secret for u.
	Granted(ctx context.Context, r *gate.Run, u *url.URL) bool
	// Scrubber returns the values that u's site may know, or nil if there are none.
	Scrubber(u *url.URL) *vault.Redactor
}

// Swap is the use of secrets in one request.
type Swap struct {
	SignIn   string    // the secret whose grant approves this request, if it only signs in
	Risk     tool.Risk // the least that this use makes the request
	Warnings []string  // for the card
	// Apply puts the values in. It is called once the request is sure to be sent.
	Apply func(ctx context.Context) error
	// Answered, if set, is told the status of the response.
	Answered func(status int)
}

// Proxy is the network gate of all runs.
type Proxy struct {
	// Front, if set before any sandbox is served, is shown its requests first.
	Front func(r *gate.Run, surface tool.Surface, proxy http.Handler) http.Handler

	config             Config
	ca                 *authority
	shipped            []request.Rule
	trackers, chromium hostList
	resolver           resolver
	setup              atomic.Pointer[setup]
	reserved           sync.Map // of port numbers, as text
	barred             sync.Map // of *url.URL
	apps               sync.Map // of app
	spooled            atomic.Int64

	mu   sync.Mutex // guards runs
	runs map[*gate.Run]*traffic
}

// traffic is what the proxy keeps about one live run.
type traffic struct {
	ctx           context.Context // ends with the run
	project       string
	waiting       waiting
	conversations sync.Map // of conversation
	gitLogins     sync.Map // of gitLogin, by placeholder

	mu      sync.Mutex // guards records
	records map[tool.Surface]*cause.Record
}

// New returns a proxy with a new CA.
func New(config Config) (*Proxy, error) {
	p := &Proxy{config: config, trackers: parseList(trackerList), chromium: parseList(chromiumList), runs: map[*gate.Run]*traffic{}}
	if p.resolver.lookup = config.Lookup; config.Lookup == nil {
		p.resolver.lookup = net.DefaultResolver.LookupNetIP
	}
	var err error
	if p.ca, err = newAuthority(); err != nil {
		return nil, fmt.Errorf("make the proxy's CA: %w", err)
	}
	if p.shipped, err = request.Shipped(); err != nil {
		return nil, fmt.Errorf("read the shipped rules: %w", err)
	}
	return p, nil
}

// Transport returns the gate for requests that the host makes on a run's behalf.
// Its errors are [*tool.Refusal]s, and wrap [tool.ErrNotDelivered] if the
// request was allowed but provably never left.
func (p *Proxy) Transport(r *gate.Run, surface tool.Surface) http.RoundTripper {
	return p.door(r, surface)
}

// Carrier is like [Proxy.Transport], but decides every request as a read of its
// site. It is for protocols whose calls the caller has gated one level up.
func (p *Proxy) Carrier(r *gate.Run, surface tool.Surface) http.RoundTripper {
	d := p.door(r, surface)
	d.carrier = true
	return d
}

func (p *Proxy) door(r *gate.Run, surface tool.Surface) *door {
	return &door{proxy: p, run: r, traffic: p.trafficOf(r), surface: surface, causes: p.Causes(r, surface)}
}

func (p *Proxy) trafficOf(r *gate.Run) *traffic {
	project := r.Info().Project
	p.mu.Lock()
	defer p.mu.Unlock()
	if t := p.runs[r]; t != nil {
		return t
	}
	ctx, cancel := context.WithCancel(context.Background())
	t := &traffic{ctx: ctx, project: project, records: map[tool.Surface]*cause.Record{}}
	p.runs[r] = t
	go func() {
		t.follow(r)
		cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.runs, r)
	}()
	return t
}
