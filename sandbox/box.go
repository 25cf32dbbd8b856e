package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/share"
	"github.com/belay-host/belay/sandbox/internal/wire"
	"github.com/belay-host/belay/tool"
)

// patience is how long a guest may take over an answer.
const patience = time.Minute

// Box is one sandbox. Once it has died, its methods return a [tool.Refusal]
// with the reason sandbox_died.
type Box struct {
	name    string
	session *wire.Session
	stop    func() // returns when its processes have gone
	egress  *listener
	runtime *Runtime
	engine  engine.Engine
	task    engine.Task
	running atomic.Int64 // processes

	mu        sync.Mutex // guards the rest
	listeners map[string]*listener
	mounts    []Mount
	served    map[Mount]*share.Source // those that cross a link, and the home
}

func newBox(name string, conn net.Conn, stop func()) (*Box, error) {
	session, err := wire.NewSession(conn, true)
	if err != nil {
		return nil, err
	}
	b := &Box{name: name, session: session, stop: sync.OnceFunc(stop), listeners: map[string]*listener{}, served: map[Mount]*share.Source{}}
	b.egress, _ = b.register(ProxyAddr)
	go b.receive()
	return b, nil
}

// Remote reports whether each exchange with the box crosses a link.
func (b *Box) Remote() bool { return b.runtime.Remote() }

// Done is closed when the box has been closed or has died.
func (b *Box) Done() <-chan struct{} { return b.session.Done() }

// Close ends the box, and returns when its processes have gone.
func (b *Box) Close() error {
	_ = b.session.Close()
	b.stop()
	return nil
}

// Cause returns why the box has died, if that was a limit or a broken link, and else nil.
func (b *Box) Cause() error {
	select {
	case <-b.Done():
	default:
		return nil
	}
	if b.task == nil {
		return nil
	} else if cause := b.task.Cause(); cause != "" {
		return tool.Fail("sandbox_died", "The %s sandbox was ended, because %s. An action under way may have happened. "+
			"Try again with less at once. The person can raise BELAY_SANDBOX_MEMORY.", b.name, cause)
	}
	return b.runtime.broken(b.engine)
}

// explain turns the error of a stream into its cause. A guest that is slow or
// talks nonsense loses its box.
func (b *Box) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case <-b.Done():
		return cmp.Or(b.Cause(), tool.Fail("sandbox_died", "The %s sandbox has stopped. Try again to get a new one.", b.name))
	default:
		_ = b.session.Close()
		if errors.Is(err, io.EOF) {
			return b.explain(ctx, err)
		}
		return cmp.Or(b.Cause(), tool.Fail("sandbox_died", "The %s sandbox stopped answering properly and was ended. Try again to get a new one.", b.name))
	}
}

// guestError is a failure as the guest tells it.
type guestError struct{ wire.Reply }

func (e guestError) Error() string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, e.Reply.Error[:min(len(e.Reply.Error), 1200)])
}

func (e guestError) Is(target error) bool { return e.NotExist && target == fs.ErrNotExist }

// ask opens a stream with a request and reads the reply.
func (b *Box) ask(ctx context.Context, r wire.Request) (*wire.Stream, wire.Reply, error) {
	stream, err := b.session.Open(r)
	if err != nil {
		return nil, wire.Reply{}, b.explain(ctx, err)
	}
	reply, err := b.answer(ctx, stream)
	if err != nil {
		_ = stream.Close()
		return nil, reply, err
	}
	return stream, reply, nil
}

func (b *Box) answer(ctx context.Context, stream *wire.Stream) (reply wire.Reply, err error) {
	stop := context.AfterFunc(ctx, func() { _ = stream.Close() })
	defer func() {
		if !stop() {
			err = ctx.Err() // even if the reply came: its stream is closed
		}
	}()
	_ = stream.SetReadDeadline(time.Now().Add(patience))
	if err := wire.Receive(stream, wire.MaxReply, &reply); err != nil {
		return reply, b.explain(ctx, err)
	}
	if reply.Error != "" {
		return reply, guestError{reply}
	}
	return reply, stream.SetReadDeadline(time.Time{})
}

// Dial connects to a unix socket in the box. The connection has a CloseWrite
// method, and carries no file descriptors.
func (b *Box) Dial(ctx context.Context, addr string) (net.Conn, error) {
	stream, _, err := b.ask(ctx, wire.Request{Op: wire.Dial, Path: addr})
	if err != nil {
		return nil, err
	}
	return stream, nil
}

// WriteFile writes a file in the box, making the folders above it.
func (b *Box) WriteFile(ctx context.Context, path string, content io.Reader) error {
	stream, _, err := b.ask(ctx, wire.Request{Op: wire.Write, Path: path})
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	if _, err := io.Copy(stream, content); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("write %s in the %s sandbox: %w", path, b.name, err))
	}
	_ = stream.CloseWrite()
	_, err = b.answer(ctx, stream)
	return err
}

// OpenFile reads a regular file in the box, until ctx ends. The box decides how
// long the file is: limit what you read.
func (b *Box) OpenFile(ctx context.Context, path string) (io.ReadCloser, error) {
	stream, reply, err := b.ask(ctx, wire.Request{Op: wire.Open, Path: path})
	if err != nil {
		return nil, err
	}
	return &file{stream, io.LimitedReader{R: stream, N: reply.Size}, context.AfterFunc(ctx, func() { _ = stream.Close() })}, nil
}

type file struct {
	stream *wire.Stream
	rest   io.LimitedReader
	forget func() bool
}

func (f *file) Read(p []byte) (int, error) {
	n, err := f.rest.Read(p)
	if errors.Is(err, io.EOF) && f.rest.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (f *file) Close() error {
	f.forget()
	return f.stream.Close()
}
