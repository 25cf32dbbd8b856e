package sandbox

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// Egress returns the connections that programs in the box make to [ProxyAddr].
// They wait until it is accepted from.
func (b *Box) Egress() net.Listener { return b.egress }

// Listen makes a unix socket in the box, below Home, /tmp or $XDG_RUNTIME_DIR,
// and returns the connections made to it.
func (b *Box) Listen(guestPath string) (net.Listener, error) {
	l, err := b.register(guestPath)
	if err != nil {
		return nil, err
	}
	if l.hold, _, err = b.ask(context.Background(), wire.Request{Op: wire.Listen, Path: guestPath}); err != nil {
		_ = l.Close()
		return nil, err
	}
	return l, nil
}

func (b *Box) register(name string) (*listener, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listeners[name] != nil {
		return nil, fmt.Errorf("already listening on %s", name)
	}
	l := &listener{box: b, name: name, conns: make(chan net.Conn), closed: make(chan struct{})}
	b.listeners[name] = l
	return l, nil
}

// receive takes the streams that the guest opens, for as long as the box lives.
// Each costs the host memory, so a guest that opens too many loses its box.
func (b *Box) receive() {
	defer b.Close()
	waiting := make(chan struct{}, wire.MaxStreams)
	for {
		stream, err := b.session.Accept()
		if err != nil || b.session.Streams() > 2*wire.MaxStreams {
			return
		}
		select {
		case waiting <- struct{}{}:
		default:
			return
		}
		go func() {
			if !b.deliver(stream) {
				_ = stream.Close()
			}
			<-waiting
		}()
	}
}

func (b *Box) deliver(stream *wire.Stream) bool {
	var incoming wire.Incoming
	_ = stream.SetReadDeadline(time.Now().Add(patience))
	if wire.Receive(stream, wire.MaxReply, &incoming) != nil {
		return false
	}
	_ = stream.SetReadDeadline(time.Time{})
	b.mu.Lock()
	l := b.listeners[incoming.Listener]
	b.mu.Unlock()
	if l == nil {
		return false
	}
	select {
	case l.conns <- stream:
		return true
	case <-l.closed:
	case <-b.Done():
	}
	return false
}

type listener struct {
	box    *Box
	name   string
	hold   *wire.Stream // the guest listens while this is open
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
	case <-l.box.Done():
	}
	return nil, net.ErrClosed
}

func (l *listener) Close() error {
	l.once.Do(func() {
		close(l.closed)
		l.box.mu.Lock()
		delete(l.box.listeners, l.name)
		l.box.mu.Unlock()
		if l.hold != nil {
			_ = l.hold.Close()
		}
	})
	return nil
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "unix", Name: l.name} }
