package atspi

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/godbus/dbus/v5"

	"github.com/belay-host/belay/internal/state/awake"
)

// maxUnsent bounds what waits for a peer that has stopped reading.
const maxUnsent = 64 << 20

// wire buffers a connection both ways. godbus reads a few bytes at a time and
// writes each message by itself, which is slow through a sandbox's tunnel, and
// its writes would block for as long as an app hangs.
type wire struct {
	conn net.Conn
	in   *bufio.Reader

	mu     sync.Mutex // guards unsent and closed
	wake   *sync.Cond
	unsent []byte
	closed bool
}

func newWire(conn net.Conn) *wire {
	w := &wire{conn: conn, in: bufio.NewReaderSize(conn, 64<<10)}
	w.wake = sync.NewCond(&w.mu)
	go w.send()
	return w
}

func (w *wire) Read(p []byte) (int, error) { return w.in.Read(p) }

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed || len(w.unsent) > maxUnsent {
		return 0, net.ErrClosed
	}
	w.unsent = append(w.unsent, p...)
	w.wake.Signal()
	return len(p), nil
}

func (w *wire) Close() error {
	w.mu.Lock()
	w.closed = true
	w.wake.Signal()
	w.mu.Unlock()
	return w.conn.Close()
}

func (w *wire) send() {
	for {
		w.mu.Lock()
		for len(w.unsent) == 0 && !w.closed {
			w.wake.Wait()
		}
		data, closed := w.unsent, w.closed
		w.unsent = nil
		w.mu.Unlock()
		if closed {
			return
		}
		if _, err := w.conn.Write(data); err != nil {
			_ = w.Close()
		}
	}
}

// connect opens a D-Bus connection. Signals go to onSignal and no further, and
// calls from the peer are dropped: godbus would answer one with the host's
// machine id, and panics on some malformed signals.
func connect(ctx context.Context, dial Dialer, address string, onSignal func(*dbus.Message)) (*dbus.Conn, error) {
	ctx, cancel := awake.WithTimeout(ctx, Patience)
	defer cancel()
	raw, err := dial(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	conn, err := dbus.NewConn(newWire(raw), dbus.WithIncomingInterceptor(func(m *dbus.Message) {
		if m.Type == dbus.TypeSignal && onSignal != nil {
			onSignal(m)
		}
		if m.Type == dbus.TypeSignal || m.Type == dbus.TypeMethodCall {
			m.Type = 0
		}
	}))
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	// With no user named, the peer takes the one that it sees on its socket.
	err = conn.Auth([]dbus.Auth{dbus.AuthExternal("")})
	if !stop() {
		return nil, ErrHung
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("authenticate to %s: %w", address, err)
	}
	return conn, nil
}
