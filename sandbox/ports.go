package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// Ports returns the TCP ports on which programs in the box listen.
func (b *Box) Ports(ctx context.Context) ([]int, error) {
	stream, reply, err := b.ask(ctx, wire.Request{Op: wire.Ports})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(reply.Ports, func(port int) bool { return port < 1 || port > 65535 }), stream.Close()
}

// HostListens reports whether a program outside the boxes listens on a TCP port.
// It connects to nothing. If it cannot tell, it says yes.
func HostListens(port int) bool {
	four, err := os.ReadFile("/proc/net/tcp")
	six, _ := os.ReadFile("/proc/net/tcp6")
	return err != nil || slices.Contains(wire.Listening(string(four)+string(six)), port)
}

// DialPort connects to what a program in the box serves on a loopback port. The
// connection has a CloseWrite method.
func (b *Box) DialPort(ctx context.Context, port int) (net.Conn, error) {
	stream, _, err := b.ask(ctx, wire.Request{Op: wire.DialPort, Port: port})
	if err != nil {
		return nil, err
	}
	return stream, nil
}

// ListenPort listens on a loopback address in the box, and returns the connections
// made to it. If name is not empty, it stands for that address from then on.
func (b *Box) ListenPort(address netip.AddrPort, name string) (net.Listener, error) {
	l, err := b.Listen(address.String())
	if err == nil && name != "" {
		if err = b.task.AddHost(fmt.Sprintf("%s %s\n", address.Addr(), name)); err != nil {
			_ = l.Close()
		}
	}
	return l, err
}

// Join copies both ways between two connections until both have ended, and
// closes them. It passes on the end of one direction where it can.
func Join(a, b net.Conn) { wire.Join(halfCloser(a), halfCloser(b)) }

func halfCloser(conn net.Conn) wire.HalfCloser {
	if half, ok := conn.(wire.HalfCloser); ok {
		return half
	}
	return wholeCloser{conn}
}

type wholeCloser struct{ net.Conn }

func (c wholeCloser) CloseWrite() error { return c.Close() }
