package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/belay-host/belay/sandbox/internal/engine"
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
	task    engine.Task

	mu        sync.Mutex // guards the rest
	listeners map[string]*listener
	mounts    []Mount
}

func newBox(name string, conn net.Conn, stop func()) (*Box, error) {
	session, err := wire.NewSession(conn, true)
	if err != nil {
		return nil, err
	}
	b := &Box{name: name, session: session, stop: sync.OnceFunc(stop), listeners: map[string]*listener{}}
	b.egress, _ = b.register(ProxyAddr)
	go b.receive()
	return b, nil
}

// Done is closed when the box has been closed or has died.
func (b *Box) Done() <-chan struct{} { return b.session.Done() }

// Close ends the box, and returns when its processes have gone.
func (b *Box) Close() error {
	_ = b.session.Close()
	b.stop()
	return nil
}

// Exceeded returns the limit for which the box was ended, or nil.
func (b *Box) Exceeded() error {
	select {
	case <-b.Done():
		if b.task != nil && b.task.Cause() != "" {
			return tool.Fail("sandbox_died", "The %s sandbox was ended, because %s. An action under way may have happened. "+
				"Try again with less at once. The person can raise BELAY_SANDBOX_MEMORY.", b.name, b.task.Cause())
		}
	default:
	}
	return nil
}

// explain turns the error of a stream into its cause. A guest that is slow or
// talks nonsense loses its box.
func (b *Box) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case <-b.Done():
		return cmp.Or(b.Exceeded(), tool.Fail("sandbox_died", "The %s sandbox has stopped. Try again to get a new one.", b.name))
	default:
		_ = b.session.Close()
		if errors.Is(err, io.EOF) {
			return b.explain(ctx, err)
		}
		return tool.Fail("sandbox_died", "The %s sandbox stopped answering properly and was ended. Try again to get a new one.", b.name)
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

// Mounts returns what has been mounted in the box.
func (b *Box) Mounts() []Mount {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.mounts)
}

// Mount gives the running box those of mounts that it lacks. A new mount covers
// the earlier ones below it, except those that are listed again. There is no
// unmount, because a process keeps what it has open: close the box instead.
func (b *Box) Mount(ctx context.Context, mounts ...Mount) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var added []Mount
	for _, m := range slices.SortedStableFunc(slices.Values(mounts), func(a, b Mount) int { return len(a.target()) - len(b.target()) }) {
		covered := slices.ContainsFunc(added, func(above Mount) bool { return below(m.target(), above.target()) })
		if slices.Contains(b.mounts, m) && !covered {
			continue
		}
		if err := b.attach(ctx, m); err != nil {
			return err
		}
		added = append(added, m)
		if !slices.Contains(b.mounts, m) {
			b.mounts = append(b.mounts, m)
		}
	}
	return nil
}

func (b *Box) attach(ctx context.Context, m Mount) (err error) {
	r := engine.Attachment{Source: m.Source, Target: m.target(), Writable: m.Writable}
	reserved := func(dir string) bool { return below(dir, r.Target) || below(r.Target, dir) }
	if !path.IsAbs(r.Target) || path.Clean(r.Target) != r.Target || below(wire.RunDir, r.Target) ||
		slices.ContainsFunc([]string{"/proc", "/sys", "/dev", "/.belay"}, reserved) {
		return tool.Fail("cannot_mount", "%s cannot be shown in a sandbox, which needs that place for itself. Grant a narrower folder.", r.Target)
	}
	if m.View != nil {
		if r.Source, r.Sub, err = m.View.locate(ctx, m.Source); err != nil {
			return err
		}
	}
	if err := b.task.Attach(r); err != nil {
		select {
		case <-b.Done():
			return b.explain(ctx, err)
		default:
			return tool.Fail("cannot_mount", "%s cannot be shown in the %s sandbox: %v.", m.Source, b.name, err)
		}
	}
	return nil
}
