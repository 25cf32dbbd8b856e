package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/wire"
	"github.com/belay-host/belay/tool"
)

// Machine is what [Serve] offers a host.
type Machine struct {
	Version string
	// Start is called for the first container, and again if the engine has died.
	Start func(context.Context) (engine.Engine, error)
	// Answer answers [Client.Ask]. It must work even where Start does not.
	Answer func(ctx context.Context, question string, argument []byte) ([]byte, error)
}

type server struct {
	Machine
	session *wire.Session
	serial  atomic.Int64
	tasks   sync.Map // of *served, by the host's number

	mu     sync.Mutex // guards engine
	engine engine.Engine
}

type served struct {
	engine.Task
	stream  net.Conn
	stopped chan struct{}
}

// Serve answers one host until it hangs up or ctx ends, and then ends every container.
func Serve(ctx context.Context, conn io.ReadWriteCloser, m Machine) (err error) {
	if _, err := fmt.Fprintf(conn, "%s%s\n", greeting, m.Version); err != nil {
		return err
	}
	s := &server{Machine: m}
	if s.session, err = wire.NewLink(gather(conn), false); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for stream, err := s.session.Accept(); err == nil; stream, err = s.session.Accept() {
			go s.handle(ctx, stream)
		}
	}()
	<-ctx.Done()
	go func() { _ = s.session.Close() }() // it waits for a read, which on standard input nothing can end
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine == nil {
		return nil
	}
	return s.engine.Close()
}

func (s *server) running(ctx context.Context) (engine.Engine, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine != nil && !s.engine.Alive() {
		_ = s.engine.Close()
		s.engine = nil
	}
	if s.engine != nil || ctx.Err() != nil {
		return s.engine, ctx.Err()
	}
	started, err := s.Start(ctx)
	if err == nil {
		s.engine = started
	}
	return started, err
}

func (s *server) handle(ctx context.Context, stream *wire.Stream) {
	defer stream.Close()
	var r request
	if wire.Receive(stream, wire.MaxReply, &r) != nil {
		return
	}
	var got reply
	var err error
	switch r.Op {
	case run:
		if err = s.run(ctx, stream, r.Task); err == nil {
			return
		}
	case ask:
		var argument []byte
		if err = wire.Receive(stream, maxMessage, &argument); err == nil {
			got.Answer, err = s.Answer(ctx, r.Question, argument)
		}
	default:
		got.Cause, err = s.steer(stream, r)
	}
	if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
		got = reply{Reason: refusal.Reason, Error: refusal.Message}
	} else if err != nil {
		got = reply{Error: err.Error()}
	}
	_ = wire.SendUpTo(stream, maxMessage, got)
}

// run keeps a container for as long as both the stream and its guest last. If it
// returns an error, it has not replied.
func (s *server) run(ctx context.Context, stream *wire.Stream, id int64) error {
	var c engine.Container
	if err := wire.Receive(stream, maxMessage, &c); err != nil {
		return err
	}
	e, err := s.running(ctx)
	if err != nil {
		return err
	}
	t := &served{stream: stream, stopped: make(chan struct{})}
	if t.Task, err = e.Run(ctx, c); err != nil {
		return err
	}
	s.tasks.Store(id, t)
	if wire.Send(stream, reply{HasCgroup: e.HasCgroup(), Unenforced: e.Unenforced()}) == nil {
		splice(stream, t.Conn())
	}
	t.Stop()
	close(t.stopped)
	time.AfterFunc(patience, func() { s.tasks.Delete(id) }) // the host has yet to ask why
	return nil
}

func (s *server) steer(stream *wire.Stream, r request) (cause string, err error) {
	found, ok := s.tasks.Load(r.Task)
	if !ok {
		return "", errors.New("the sandbox has gone")
	}
	switch t := found.(*served); r.Op {
	case attach:
		var a attachment
		if err := wire.Receive(stream, maxMessage, &a); err != nil {
			return "", err
		}
		if a.Served != "" {
			a.Folder = borrowed{s, a.Served}
		}
		return "", t.Attach(a.Attachment)
	case addHost:
		var line string
		if err := wire.Receive(stream, maxMessage, &line); err != nil {
			return "", err
		}
		return "", t.AddHost(line)
	case stop:
		_, _ = t.stream.Close(), t.Conn().Close()
		<-t.stopped
		return t.Cause(), nil
	}
	return "", fmt.Errorf("unknown operation %q", r.Op)
}
