package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/sandbox/internal/share"
	"github.com/belay-host/belay/sandbox/internal/wire"
	"github.com/belay-host/belay/tool"
)

// Command is a program to run in a box.
type Command struct {
	Argv  []string
	Env   []string // added to the box's
	Dir   string   // Home if empty
	Pipe  bool     // descriptors 3 and 4 are the other end of [Process.Pipe]
	TTY   bool     // it runs on a terminal, and all its output is on Stdout
	Quiet bool     // it has no input and its output is dropped

	Cols, Rows int // the terminal's first size; 80 by 24 if zero
}

// Process is a running [Command] with all that it starts. A process whose output
// is neither read nor Quiet blocks once it has written a few hundred kilobytes.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.Reader
	Stderr io.Reader
	Pipe   net.Conn

	box     *Box
	sending sync.Mutex
	control *wire.Stream

	exited chan struct{} // closed once event and err are set
	event  wire.Event
	err    error
	gone   chan struct{}
}

// Exec starts a command. ctx bounds only the start. If the program or Dir is
// missing, the error matches [io/fs.ErrNotExist].
func (b *Box) Exec(ctx context.Context, c Command) (*Process, error) {
	if len(c.Argv) == 0 {
		return nil, errors.New("no program to run")
	}
	if size := len(strings.Join(c.Argv, " ")) + len(strings.Join(c.Env, " ")); size > wire.MaxRequest/8 {
		return nil, tool.Fail("too_large", "The command line has %d bytes and the limit is %d. Put the data in a file.", size, wire.MaxRequest/8)
	}
	b.refresh(ctx, func(m Mount, source *share.Source) bool { return m.Target == Home && source.Shared() })
	control, reply, err := b.ask(ctx, wire.Request{
		Op: wire.Exec, Argv: c.Argv, Env: c.Env, Path: c.Dir, Pipe: c.Pipe, TTY: c.TTY, Quiet: c.Quiet,
		Width: cmp.Or(c.Cols, 80), Height: cmp.Or(c.Rows, 24),
	})
	if err != nil {
		return nil, err
	}
	p := &Process{
		box: b, control: control, exited: make(chan struct{}), gone: make(chan struct{}),
		Stdin: input{}, Stdout: strings.NewReader(""), Stderr: strings.NewReader(""),
	}
	streams := map[wire.Channel]*wire.Stream{}
	for channel, wanted := range []bool{wire.Stdio: c.TTY || !c.Quiet, wire.Stderr: !c.TTY && !c.Quiet, wire.Pipe: c.Pipe} {
		if wanted {
			r := wire.Request{Op: wire.Attach, ID: reply.ID, Channel: wire.Channel(channel)}
			if streams[r.Channel], err = b.session.Open(r); err != nil {
				return nil, b.explain(ctx, err)
			}
		}
	}
	if stream := streams[wire.Stdio]; stream != nil {
		p.Stdin, p.Stdout = input{stream}, stream
	}
	if stream := streams[wire.Stderr]; stream != nil {
		p.Stderr = stream
		_ = stream.CloseWrite()
	}
	if stream := streams[wire.Pipe]; stream != nil {
		p.Pipe = stream
	}
	b.running.Add(1)
	go p.watch(streams)
	return p, nil
}

func (p *Process) watch(streams map[wire.Channel]*wire.Stream) {
	if err := wire.Receive(p.control, wire.MaxReply, &p.event); err != nil {
		// Also when the command killed its minder: nothing else could find its tree.
		p.err = p.box.explain(context.Background(), err)
	} else if p.event.Code < 0 || p.event.Code > 255 {
		p.err = p.box.explain(context.Background(), errors.New("no such exit code"))
	}
	close(p.exited)
	_, _ = p.control.Read(make([]byte, 1))
	_ = p.control.Close()
	for _, stream := range streams {
		_ = stream.CloseWrite() // output that has not been read stays readable
	}
	p.box.running.Add(-1)
	close(p.gone)
}

// Wait returns the command's exit code, which is 128 plus the number of a signal
// that ended it. What it started may still be running.
func (p *Process) Wait(ctx context.Context) (code int, err error) {
	select {
	case <-p.exited:
		return p.event.Code, p.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// LeftOthers reports, after Wait, whether anything that the command started was
// still running when it exited.
func (p *Process) LeftOthers() bool {
	select {
	case <-p.exited:
		return p.event.Others
	default:
		return false
	}
}

// Gone is closed when the command and all that it started have ended.
func (p *Process) Gone() <-chan struct{} { return p.gone }

// Kill ends the command and all that it started, and returns when they have
// gone. If they will not go, it closes the box.
func (p *Process) Kill() error {
	go p.send(wire.Control{Kill: true}) //nolint:errcheck // it has gone already, or the wait below runs out
	select {
	case <-p.gone:
		return nil
	case <-time.After(10 * time.Second):
		return p.box.Close()
	}
}

// Resize sets the size of the command's terminal.
func (p *Process) Resize(cols, rows int) error {
	return p.send(wire.Control{Cols: uint16(cols), Rows: uint16(rows)})
}

func (p *Process) send(c wire.Control) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	return wire.Send(p.control, c)
}

// input is the writing half of a stream, or of nothing.
type input struct{ stream *wire.Stream }

func (i input) Write(p []byte) (int, error) {
	if i.stream == nil {
		return 0, io.ErrClosedPipe
	}
	return i.stream.Write(p)
}

func (i input) Close() error {
	if i.stream == nil {
		return nil
	}
	return i.stream.CloseWrite()
}
