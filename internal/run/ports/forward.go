package ports

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

type forwardKey struct {
	box    *sandbox.Box
	target string // HOST:PORT
}

// forward carries the connections of one sandbox to one granted port.
type forward struct {
	*Service
	run     *run.Run
	surface tool.Surface
	target  string
	end     context.CancelFunc // closes the listener and every connection
	turn    sync.Mutex         // one connection is decided at a time, so that a pool shares a card
}

// Follow opens and closes the run's forwards to match its grants. It is called when
// those change, and when the run gets a sandbox.
func (s *Service) Follow(r *run.Run) {
	grants, _ := r.Gate.Grants(r.Context(), policy.Port) // with none, all are closed
	st := s.state(r)
	st.mu.Lock()
	defer st.mu.Unlock()
	wanted := map[forwardKey]bool{}
	for surface, box := range s.Launcher.Boxes(r) {
		for _, g := range grants {
			key := forwardKey{box, g.Resource}
			if !sandboxes.Workplace(surface) || prohibited(r, g.Resource) {
				continue
			}
			if wanted[key] = true; st.forwards[key] != nil {
				continue
			}
			l, note := listen(box, g.Resource)
			if note != "" {
				st.notes = append(st.notes, note)
			}
			ctx, end := context.WithCancel(r.Context())
			if st.forwards[key] = (&forward{Service: s, run: r, surface: surface, target: g.Resource, end: end}); l != nil {
				go st.forwards[key].accept(ctx, l)
			}
		}
	}
	for key, f := range st.forwards {
		if !wanted[key] {
			f.end()
			delete(st.forwards, key)
		}
	}
}

func prohibited(r *run.Run, target string) bool {
	return r.Gate.Prohibits(gate.Action{Action: policy.Action{Capability: policy.Port, Verb: "use", Target: target}}) ||
		r.Gate.Prohibits(gate.Action{Action: policy.Action{Capability: policy.Site, Verb: "read", Target: "http://" + target}})
}

// listen makes a target reachable in a box under its own name and port, where it
// can, and else says where it is.
func listen(box *sandbox.Box, target string) (l net.Listener, note string) {
	host, text, _ := net.SplitHostPort(target) // it was checked when it was granted
	port, _ := strconv.ParseUint(text, 10, 16)
	at, name := netip.AddrFrom4([4]byte{127, 0, 0, 1}), ""
	switch addr, err := netip.ParseAddr(host); {
	case err == nil && addr.IsLoopback():
		at = addr
	case host != "localhost":
		sum := sha256.Sum256([]byte(host)) // so that all of a host's ports have one address
		if at, name = netip.AddrFrom4([4]byte{127, 1 + sum[0]%254, sum[1], 1 + sum[2]%254}), host; err == nil {
			name, note = "", fmt.Sprintf("%s is at %s:%d in the sandbox", target, at, port)
		}
	}
	l, err := box.ListenPort(netip.AddrPortFrom(at, uint16(port)), name)
	if err != nil {
		return nil, fmt.Sprintf("%s cannot be reached from the sandbox: %v", target, err)
	}
	return l, note
}

// Notes returns, and forgets, what the agent should know about the run's forwards.
func (s *Service) Notes(r *run.Run) []string {
	st := s.state(r)
	st.mu.Lock()
	defer st.mu.Unlock()
	notes := st.notes
	st.notes = nil
	return notes
}

func (f *forward) accept(ctx context.Context, l net.Listener) {
	context.AfterFunc(ctx, func() { _ = l.Close() })
	for near, err := l.Accept(); err == nil; near, err = l.Accept() {
		go f.carry(ctx, near)
	}
}

func (f *forward) carry(ctx context.Context, near net.Conn) {
	defer near.Close()
	started, audit := time.Now(), event.Egress{Surface: f.surface, Method: policy.TCP, Host: f.target, URL: "tcp://" + f.target, Class: "tunnel"}
	far, err := f.connect(ctx)
	if err == nil {
		stop := context.AfterFunc(ctx, func() { _, _ = near.Close(), far.Close() })
		m := &metered{Conn: far, ctx: ctx, forward: f}
		sandbox.Join(near, m)
		stop()
		audit.Sent, audit.Received = m.sent.Load(), m.received.Load()
	} else {
		audit.Refused = tool.ReplyTo(err).Reason
		st, note := f.state(f.run), "a connection to "+f.target+" failed: "+tool.ReplyTo(err).Summary
		if st.mu.Lock(); !slices.Contains(st.notes, note) && len(st.notes) < 8 {
			st.notes = append(st.notes, note)
		}
		st.mu.Unlock()
	}
	audit.MS = time.Since(started).Milliseconds()
	_ = f.run.Record(ctx, audit) // its decision is on record already
}

func (f *forward) connect(ctx context.Context) (net.Conn, error) {
	f.turn.Lock()
	defer f.turn.Unlock()
	g := f.run.Gate
	a := gate.Action{
		Action:  policy.Action{Capability: policy.External, Verb: policy.TCP, Target: f.target},
		Surface: f.surface, Held: true, Summary: "Connect to " + f.target, Consequences: []string{policy.Unseen},
	}
	if !g.Allows(ctx, a) && !f.run.DryRun { // a yes lasts for the run, since a program connects again and again
		a.Grant = []policy.Grant{{Capability: policy.External, Resource: f.target, Actions: []string{policy.TCP}, Constraints: policy.Constraints{Exact: true}}}
	}
	permit, err := g.Authorize(ctx, a)
	if err != nil {
		return nil, err
	}
	// Nobody can tell whose words come back, or whether they are behind a login.
	err = cmp.Or(g.Count(ctx, "http://"+f.target, 1, 0), g.Mark(ctx, policy.Outside, "tcp "+f.target), g.Mark(ctx, policy.Private, "tcp "+f.target))
	var far net.Conn
	if err == nil {
		far, err = f.Network.Dial(ctx, f.target)
	}
	if ctx = context.WithoutCancel(ctx); err != nil {
		return nil, errors.Join(err, permit.Settle(ctx, event.NotSent, err.Error()))
	}
	if err := permit.Settle(ctx, event.Done, "connected"); err != nil {
		return nil, errors.Join(err, far.Close())
	}
	return far, nil
}

// metered is a connection that keeps to the run's limits, and sends nothing while
// the run is paused.
type metered struct {
	net.Conn
	ctx            context.Context
	forward        *forward
	sent, received atomic.Int64
}

func (m *metered) count(total *atomic.Int64, n int) error {
	total.Add(int64(n))
	return m.forward.run.Gate.Count(m.ctx, "http://"+m.forward.target, 0, int64(n))
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	return n, cmp.Or(err, m.count(&m.received, n))
}

func (m *metered) Write(p []byte) (int, error) {
	if err := cmp.Or(m.forward.run.Gate.AwaitResume(m.ctx), m.count(&m.sent, len(p))); err != nil {
		return 0, err
	}
	return m.Conn.Write(p)
}

func (m *metered) CloseWrite() error {
	if half, ok := m.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return m.Close()
}
