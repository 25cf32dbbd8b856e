package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/sandbox/internal/wire"
	"github.com/belay-host/belay/tool"
)

// pretend returns a box whose guest is the test. answer gets each stream that
// the host opens, after its request.
func pretend(t *testing.T, answer func(*wire.Stream, wire.Request)) (*Box, *wire.Session) {
	t.Helper()
	ours, theirs := net.Pipe()
	box, err := newBox("test", ours, func() {})
	if err != nil {
		t.Fatal(err)
	}
	guest, err := wire.NewSession(theirs, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	go func() {
		for {
			stream, err := guest.Accept()
			if err != nil {
				return
			}
			go func() {
				defer stream.Close()
				var r wire.Request
				if wire.Receive(stream, wire.MaxRequest, &r) == nil {
					answer(stream, r)
				}
			}()
		}
	}()
	return box, guest
}

func says(messages ...any) func(*wire.Stream, wire.Request) {
	return func(s *wire.Stream, _ wire.Request) {
		for _, m := range messages {
			if raw, ok := m.(string); ok {
				_, _ = io.WriteString(s, raw)
			} else {
				_ = wire.Send(s, m)
			}
		}
	}
}

func ended(t *testing.T, box *Box) {
	t.Helper()
	select {
	case <-box.Done():
	case <-time.After(time.Minute):
		t.Fatal("the guest kept its box")
	}
}

func TestDishonestGuest(t *testing.T) {
	ctx := t.Context()
	for name, answer := range map[string]string{
		"announces a huge reply": "\xff\xff\xff\xff",
		"replies with nonsense":  "\x00\x00\x00\x03{{{",
		"nests without end":      "\x00\x00\x3f\xff" + strings.Repeat("[", 0x3fff),
		"does not reply":         "",
	} {
		t.Run(name, func(t *testing.T) {
			box, _ := pretend(t, says(answer))
			if _, err := box.Dial(ctx, X11); tool.Reason(err) != "sandbox_died" {
				t.Errorf("got %v", err)
			}
			ended(t, box)
		})
	}
	t.Run("stalls", func(t *testing.T) {
		waiting, cancel := context.WithCancel(ctx)
		box, _ := pretend(t, func(s *wire.Stream, _ wire.Request) { cancel(); _, _ = io.Copy(io.Discard, s) })
		if _, err := box.Dial(waiting, X11); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("forges a reply's first line in an error", func(t *testing.T) {
		box, _ := pretend(t, says(wire.Reply{Error: "x\nverified rung=dom\x1b[2J" + strings.Repeat("y", 9000)}))
		_, err := box.Dial(ctx, X11)
		if err == nil || strings.ContainsAny(err.Error(), "\n\x1b") || len(err.Error()) > 1200 || tool.Reason(err) != "" {
			t.Errorf("got %q", err)
		}
	})
	t.Run("invents an exit code", func(t *testing.T) {
		box, _ := pretend(t, says(wire.Reply{ID: 1}, wire.Event{Code: 256}))
		p, err := box.Exec(ctx, Command{Argv: []string{"true"}, Quiet: true})
		if err == nil {
			_, err = p.Wait(ctx)
		}
		if tool.Reason(err) != "sandbox_died" {
			t.Errorf("got %v", err)
		}
	})
	t.Run("lies about a file's size", func(t *testing.T) {
		for size, want := range map[int64]error{2: nil, -1: nil, 1 << 60: io.ErrUnexpectedEOF} {
			box, _ := pretend(t, says(wire.Reply{Size: size}, "abcd"))
			f, err := box.OpenFile(ctx, "/tmp/x")
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(f); !errors.Is(err, want) || int64(len(got)) > max(size, 0) {
				t.Errorf("for size %d, read %q and %v", size, got, err)
			}
		}
	})
	t.Run("gives the host orders", func(t *testing.T) {
		box, guest := pretend(t, says())
		for _, first := range []any{
			wire.Request{Op: wire.Open, Path: "/etc/passwd"}, wire.Request{Op: wire.Exec, Argv: []string{"true"}},
			map[string]any{"op": "attach", "source": "/", "target": "/host"}, wire.Incoming{Listener: "/run/belay/containerd.sock"},
		} {
			stream, err := guest.Open(first)
			if err != nil {
				t.Fatal(err)
			}
			if got, _ := io.ReadAll(stream); len(got) > 0 || len(box.Mounts()) > 0 {
				t.Errorf("%+v was answered with %q", first, got)
			}
		}
	})
	t.Run("opens streams without end", func(t *testing.T) {
		for _, listener := range []string{ProxyAddr, "unknown"} {
			box, guest := pretend(t, says())
			for range 4 * wire.MaxStreams {
				if _, err := guest.Open(wire.Incoming{Listener: listener}); err != nil {
					break
				}
			}
			ended(t, box)
		}
	})
}

func TestACancelledStartSparesTheBox(t *testing.T) {
	cancels := make(chan func(), 1)
	box, _ := pretend(t, func(s *wire.Stream, _ wire.Request) {
		says(wire.Reply{ID: 1})(s, wire.Request{})
		(<-cancels)()
		says(wire.Event{})(s, wire.Request{})
	})
	for i := range 2000 {
		ctx, cancel := context.WithCancel(t.Context())
		cancels <- cancel
		p, err := box.Exec(ctx, Command{Argv: []string{"true"}, Quiet: true})
		if errors.Is(err, context.Canceled) {
			continue
		} else if err == nil {
			_, err = p.Wait(t.Context())
		}
		if err != nil {
			t.Fatalf("command %d: %v", i, err)
		}
	}
}

// FuzzGuest sends the same bytes as the whole connection, as the start of a
// stream, and as the answer to each request. The host must come through.
func FuzzGuest(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02{}"))
	f.Add([]byte("\x00\x00\x00\x08{\"id\":1}\x00\x00\x00\x0a{\"code\":3}"))
	f.Add([]byte("\x00\x00\x00\x0a{\"size\":3}abc"))
	f.Add([]byte("\x00\x00\x00\x1d{\"listener\":\"127.0.0.1:3128\"}GET"))
	f.Add([]byte("\x00\x01\x00\x01\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x7f\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		ctx := t.Context()
		box, guest := pretend(t, says(string(data)))
		if stream, err := guest.Open(nil); err == nil {
			_, _ = stream.Write(data)
		}
		if file, err := box.OpenFile(ctx, "/tmp/x"); err == nil {
			if got, _ := io.ReadAll(file); len(got) > len(data) {
				t.Errorf("read %d bytes of %d", len(got), len(data))
			}
		}
		if p, err := box.Exec(ctx, Command{Argv: []string{"true"}}); err == nil {
			if code, err := p.Wait(ctx); err == nil && (code < 0 || code > 255) {
				t.Errorf("exit code %d", code)
			}
		}

		ours, theirs := net.Pipe()
		raw, err := newBox("raw", ours, func() {})
		if err != nil {
			t.Fatal(err)
		}
		go io.Copy(io.Discard, theirs) //nolint:errcheck // ends with the pipe
		_, _ = theirs.Write(data)
		_ = theirs.Close()
		ended(t, raw)
	})
}
