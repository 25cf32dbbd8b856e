package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/tool"
)

const (
	lookupTimeout = 15 * time.Second
	lookupLife    = 30 * time.Second
	maxLookups    = 4096
)

// notPublic lists what netip's own tests leave out: shared, reserved and
// benchmarking space, a cloud's host address, and IPv6 that carries IPv4.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("168.63.129.16/32"),
	netip.MustParsePrefix("::/96"), netip.MustParsePrefix("64:ff9b:1::/48"), netip.MustParsePrefix("2001::/32"),
	netip.MustParsePrefix("2002::/16"), netip.MustParsePrefix("fec0::/10"),
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func isPrivate(a netip.Addr) bool {
	if a = a.Unmap().WithZone(""); nat64.Contains(a) {
		a = netip.AddrFrom4([4]byte(a.AsSlice()[12:]))
	}
	return !a.IsGlobalUnicast() || a.IsPrivate() || slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(a) })
}

// destination is where a request may go, once its name has been looked up.
type destination struct {
	addrs   []netip.Addr
	via     *url.URL // the person's upstream proxy
	private bool
}

// resolver looks names up, and remembers the answers for a page's worth of time.
type resolver struct {
	lookup func(ctx context.Context, network, name string) ([]netip.Addr, error)
	flight singleflight.Group

	mu      sync.Mutex // guards answers
	answers map[string]answer
}

type answer struct {
	addrs []netip.Addr
	local bool // one of them is this machine's
	at    time.Time
}

func (r *resolver) resolve(name string) (answer, error) {
	r.mu.Lock()
	known, ok := r.answers[name]
	r.mu.Unlock()
	if ok && time.Since(known.at) < lookupLife {
		return known, nil
	}
	found, err, _ := r.flight.Do(name, func() (any, error) {
		a, err := r.ask(name)
		if err == nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.answers == nil || len(r.answers) >= maxLookups {
				r.answers = map[string]answer{}
			}
			r.answers[name] = a
		}
		return a, err
	})
	a, _ := found.(answer)
	return a, err
}

func (r *resolver) ask(name string) (a answer, err error) {
	if addr, parseErr := netip.ParseAddr(name); parseErr == nil {
		a.addrs = []netip.Addr{addr}
	} else if request.IsLoopback(name) {
		a.addrs = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	} else {
		ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
		defer cancel()
		if a.addrs, err = r.lookup(ctx, "ip", name); err != nil {
			return a, err
		}
	}
	if len(a.addrs) == 0 {
		return a, errors.New("it has no address")
	}
	own, _ := net.InterfaceAddrs() // Belay listens on loopback, which needs no list
	for i, addr := range a.addrs {
		addr = addr.Unmap()
		a.addrs[i] = addr
		a.local = a.local || addr.IsLoopback() || addr.IsUnspecified() || slices.ContainsFunc(own, func(o net.Addr) bool {
			prefix, err := netip.ParsePrefix(o.String())
			return err == nil && prefix.Addr() == addr
		})
	}
	a.at = time.Now()
	return a, nil
}

// Reserve keeps every sandbox from a port of this machine, whatever is granted.
// It is for the ports on which Belay itself listens.
func (p *Proxy) Reserve(port int) { p.reserved.Store(strconv.Itoa(port), true) }

// refuseOwn refuses an address of Belay's own that can be told with no lookup,
// so that nobody is asked about it.
func (p *Proxy) refuseOwn(u *url.URL) error {
	if _, err := netip.ParseAddr(u.Hostname()); err != nil && !request.IsLoopback(u.Hostname()) {
		return p.checkBarred(u, false)
	}
	a, _ := p.resolver.resolve(u.Hostname()) // a literal always resolves
	return p.checkPort(u, a)
}

func (p *Proxy) checkPort(u *url.URL, a answer) error {
	if _, own := p.reserved.Load(request.Port(u)); own && a.local {
		return tool.Deny("own_port", "%s is Belay itself, which no grant opens to an agent.", u.Host)
	}
	return p.checkBarred(u, a.local)
}

// locate looks u's name up. Call it only for a name that the gate has allowed:
// a lookup alone carries the name to whoever runs its domain.
func (p *Proxy) locate(s *setup, u *url.URL) (destination, error) {
	via, err := s.upstream(u)
	if err != nil {
		return destination{}, tool.Fail("bad_proxy", "The upstream proxy's address cannot be read. Correct HTTPS_PROXY or network.yaml.")
	}
	a, err := p.resolver.resolve(u.Hostname())
	if err != nil && via != nil {
		return destination{via: via, private: true}, nil // only the upstream proxy knows, so assume the worst
	}
	if err != nil {
		return destination{}, tool.Fail("unreachable", "The name %s was not found. Check its spelling.", u.Hostname())
	}
	if a.local {
		via = nil
	}
	return destination{a.addrs, via, a.local || slices.ContainsFunc(a.addrs, isPrivate)}, p.checkPort(u, a)
}
