// Package ports joins the TCP ports of a run's sandboxes to its browser, to the
// person, and to the servers that the person has named.
//
// Each sandbox has a loopback of its own. To the agent, localhost is one place: a
// port on which one of the run's programs listens is that program's, for its shell
// and its browser alike, and no request to it leaves the run. Any other port of
// localhost is the person's machine's, and is decided by the gate.
package ports

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Service holds the ports of live runs.
type Service struct {
	Runs     *run.Manager
	Launcher *sandboxes.Launcher
	Network  interface {
		Dial(ctx context.Context, address string) (net.Conn, error)
		Reserve(port int)
	}
	// HasSecret reports whether a run is granted a secret for an address.
	HasSecret func(context.Context, *gate.Run, *url.URL) bool

	states run.Slot[*state]
}

// state is what is kept about one run.
type state struct {
	served  sync.Map // of the ports on which it has been seen to listen
	cookies sync.Map // of the names that its servers have set
	shown   sync.Map // of those from which its browser has had something

	mu       sync.Mutex // guards the rest
	previews string     // the host of their listener, once there is one
	forwards map[forwardKey]*forward
	notes    []string
}

func (s *Service) state(r *run.Run) *state {
	st, _ := s.states.Get(r, func() (*state, error) {
		return &state{forwards: map[forwardKey]*forward{}}, nil
	})
	return st
}

// workplaces returns the sandboxes that may serve, with that of first in front.
func (s *Service) workplaces(r *run.Run, first tool.Surface) (boxes []*sandbox.Box) {
	all := s.Launcher.Boxes(r)
	for _, surface := range slices.Sorted(maps.Keys(all)) {
		if surface == first && sandboxes.Workplace(surface) {
			boxes = slices.Insert(boxes, 0, all[surface])
		} else if sandboxes.Workplace(surface) {
			boxes = append(boxes, all[surface])
		}
	}
	return boxes
}

// Listening returns the ports on which the run's programs listen.
func (s *Service) Listening(ctx context.Context, r *run.Run) (all []int) {
	for _, box := range s.workplaces(r, "") {
		ports, _ := box.Ports(ctx) // one that has died has none
		all = append(all, ports...)
	}
	for _, port := range all {
		s.state(r).served.Store(port, true)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// dial connects to the run's own server on a port, or returns nil.
func (s *Service) dial(ctx context.Context, r *run.Run, from tool.Surface, port int) net.Conn {
	for _, box := range s.workplaces(r, from) {
		if conn, err := box.DialPort(ctx, port); err == nil {
			s.state(r).served.Store(port, true)
			return conn
		}
	}
	return nil
}

// startPatience is how long a server that the agent has just started may take to listen.
const startPatience = 10 * time.Second

// Serves reports whether an address is one that the run's own programs serve, or did.
// It waits for a port that nobody has, about which there is nothing to ask the person.
func (s *Service) Serves(ctx context.Context, r *run.Run, address string) (bool, error) {
	u, err := url.Parse(address)
	if err != nil || loopbackPort(u) == 0 || s.HasSecret(ctx, r.Gate, u) {
		return false, nil //nolint:nilerr // the gate refuses what is no address
	}
	port := loopbackPort(u)
	if _, served := s.state(r).served.Load(port); served {
		return true, nil
	}
	read := gate.Action{Action: policy.Action{Capability: policy.Site, Verb: "read", Target: address}, Surface: tool.BrowserSurface, Held: true}
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		switch own := s.Listening(ctx, r); {
		case slices.Contains(own, port):
			return true, nil
		case ctx.Err() != nil || len(s.workplaces(r, "")) == 0 || sandbox.HostListens(port) || r.Gate.Allows(ctx, read):
			return false, ctx.Err()
		case time.Since(began) > startPatience:
			return false, tool.Fail("not_listening", "Nothing listens on port %d. The ports of this run's programs are %v. "+
				"If you started a server, see its job's output.", port, own)
		}
	}
}

// loopbackPort returns the port of a web address on localhost, and else 0.
func loopbackPort(u *url.URL) int {
	if u.Scheme != "http" && u.Scheme != "https" || !isLocalhost(u.Hostname()) {
		return 0
	}
	port, _ := strconv.ParseUint(request.Port(u), 10, 16)
	return int(port)
}

func isLocalhost(name string) bool {
	if addr, err := netip.ParseAddr(name); err == nil {
		return addr.IsUnspecified() || addr == netip.IPv6Loopback() || name == "127.0.0.1"
	}
	return strings.HasSuffix("."+strings.ToLower(strings.TrimSuffix(name, ".")), ".localhost")
}
