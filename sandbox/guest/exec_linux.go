package guest

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

type channelKey struct {
	process int
	channel wire.Channel
}

// exec runs a command under a tend, and relays between it and the host.
func (s *server) exec(stream *wire.Stream, r wire.Request) error {
	s.mu.Lock()
	s.lastID++
	id := s.lastID
	r.Env, r.Limits, r.Renames = slices.Concat(s.env, r.Env), s.limits, s.renames
	s.mu.Unlock()

	p := plumbing{ours: map[wire.Channel]wire.HalfCloser{}}
	cmd := exec.Command(wire.GuestPath, "tend")
	link, err := p.connect(cmd, r)
	if err == nil {
		defer link.Close()
		err = cmd.Start()
	}
	for _, f := range p.theirs {
		_ = f.Close()
	}
	if err != nil {
		p.close()
		return err
	}
	defer cmd.Wait() //nolint:errcheck // the command's status comes over the link

	var reply wire.Reply
	if err := errors.Join(wire.Send(link, r), wire.Receive(link, wire.MaxReply, &reply)); err != nil {
		reply = failure(errors.New("the command could not be started: the sandbox is out of processes or memory"))
	}
	if reply.Error != "" {
		p.close()
		return wire.Send(stream, reply)
	}
	s.mu.Lock()
	for channel, end := range p.ours {
		s.channels[channelKey{id, channel}] = end
	}
	s.mu.Unlock()
	_ = wire.Send(stream, wire.Reply{ID: id})
	go p.obey(stream, link)
	_, _ = io.Copy(stream, link)
	return nil
}

func (s *server) attach(stream *wire.Stream, r wire.Request) {
	key := channelKey{r.ID, r.Channel}
	s.mu.Lock()
	end, ok := s.channels[key]
	delete(s.channels, key)
	s.mu.Unlock()
	if ok {
		wire.Join(stream, end)
	}
}

// plumbing is both ends of a command's descriptors.
type plumbing struct {
	ours     map[wire.Channel]wire.HalfCloser
	theirs   []*os.File
	terminal *os.File
}

// connect gives cmd its descriptors: 0 to 2, the link to this process as 3, and
// the command's pipe as 4.
func (p *plumbing) connect(cmd *exec.Cmd, r wire.Request) (link *net.UnixConn, err error) {
	switch {
	case r.TTY:
		master, slave, err := pty.Open()
		if err != nil {
			return nil, err
		}
		p.terminal, p.ours[wire.Stdio], p.theirs = master, terminal{master}, append(p.theirs, slave)
		_ = pty.Setsize(master, &pty.Winsize{Cols: uint16(r.Width), Rows: uint16(r.Height)})
		cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	case !r.Quiet:
		// Pipes, not sockets: programs open /dev/stdout, which a socket refuses.
		var reads, writes [3]*os.File
		for i := range reads {
			if reads[i], writes[i], err = os.Pipe(); err != nil {
				return nil, err
			}
		}
		p.ours[wire.Stdio], p.ours[wire.Stderr] = pipes{reads[1], writes[0]}, pipes{out: reads[2]}
		p.theirs = append(p.theirs, reads[0], writes[1], writes[2])
		cmd.Stdin, cmd.Stdout, cmd.Stderr = reads[0], writes[1], writes[2]
	}
	if link, err = p.socket(cmd); err != nil || !r.Pipe {
		return link, err
	}
	pipe, err := p.socket(cmd)
	if err != nil {
		return nil, errors.Join(err, link.Close())
	}
	p.ours[wire.Pipe] = pipe
	return link, nil
}

// socket gives cmd one end of a new socket pair as its next descriptor.
func (p *plumbing) socket(cmd *exec.Cmd) (*net.UnixConn, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "ours"), os.NewFile(uintptr(fds[1]), "theirs")
	defer ours.Close()
	p.theirs, cmd.ExtraFiles = append(p.theirs, theirs), append(cmd.ExtraFiles, theirs)
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func (p *plumbing) close() {
	for _, end := range p.ours {
		_ = end.Close()
	}
}

// obey follows the host's orders. Closing the link tells tend to kill.
func (p *plumbing) obey(stream *wire.Stream, link *net.UnixConn) {
	for {
		var c wire.Control
		if err := wire.Receive(stream, wire.MaxReply, &c); err != nil || c.Kill {
			_ = link.CloseWrite()
			return
		}
		if p.terminal != nil {
			_ = pty.Setsize(p.terminal, &pty.Winsize{Cols: c.Cols, Rows: c.Rows})
		}
	}
}

// pipes is a command's output and, if it has one, its input.
type pipes struct{ out, in *os.File }

func (p pipes) Read(b []byte) (int, error) { return p.out.Read(b) }

// Write drops what the command no longer reads: its output must go on.
func (p pipes) Write(b []byte) (int, error) {
	_, _ = p.in.Write(b)
	return len(b), nil
}

func (p pipes) CloseWrite() error { return p.in.Close() }
func (p pipes) Close() error      { return errors.Join(p.out.Close(), p.in.Close()) }

// terminal is the master of a pseudo-terminal.
type terminal struct{ master *os.File }

func (t terminal) Read(b []byte) (int, error) {
	n, err := t.master.Read(b)
	if errors.Is(err, unix.EIO) { // the last process has left it
		err = io.EOF
	}
	return n, err
}

func (t terminal) Write(b []byte) (int, error) { return t.master.Write(b) }
func (t terminal) Close() error                { return t.master.Close() }

// CloseWrite types the end-of-file character.
func (t terminal) CloseWrite() error {
	_, err := t.master.Write([]byte{4})
	return err
}
