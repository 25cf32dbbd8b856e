package guest

import (
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// listenTCP listens for the host. Such a port is not one of the sandbox's own.
func (s *server) listenTCP(address string) (net.Listener, error) {
	l, err := net.Listen("tcp", address)
	if err == nil {
		s.forwarded.Store(address, true)
	}
	return l, err
}

func (s *server) forwards(host string, port int) bool {
	_, found := s.forwarded.Load(net.JoinHostPort(host, strconv.Itoa(port)))
	return found
}

// dialPort connects to what a program of the sandbox serves on loopback.
func (s *server) dialPort(stream *wire.Stream, port int) error {
	for _, host := range []string{"127.0.0.1", "::1"} {
		if s.forwards(host, port) {
			continue
		}
		if conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.ParseIP(host), Port: port}); err == nil {
			_ = wire.Send(stream, wire.Reply{})
			wire.Join(stream, conn)
			return nil
		}
	}
	return errors.New("nothing listens on that port")
}

func (s *server) ports(stream *wire.Stream) error {
	var ports []int
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table) // there may be no IPv6
		for _, port := range wire.Listening(string(text)) {
			if !s.forwardsAny(port) && len(ports) < 500 {
				ports = append(ports, port)
			}
		}
	}
	slices.Sort(ports)
	return wire.Send(stream, wire.Reply{Ports: slices.Compact(ports)})
}

func (s *server) forwardsAny(port int) (found bool) {
	for address := range s.forwarded.Range {
		text, _ := address.(string)
		found = found || strings.HasSuffix(text, ":"+strconv.Itoa(port))
	}
	return found
}
