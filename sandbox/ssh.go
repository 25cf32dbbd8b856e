package sandbox

import (
	"io"
	"net"
	"sync"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// SSH is one call that git in a box has made to what it takes for ssh.
type SSH struct {
	Args           []string // as OpenSSH takes them
	Protocol       string   // GIT_PROTOCOL
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// ServeSSH has serve answer such calls with an exit code, for as long as the box lives.
func (b *Box) ServeSSH(serve func(SSH) int) error {
	l, err := b.Listen(wire.SSHSocket)
	if err != nil {
		return err
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go answerSSH(conn, serve)
		}
	}()
	return nil
}

func answerSSH(conn net.Conn, serve func(SSH) int) {
	defer conn.Close()
	var call wire.SSHCall
	if wire.Receive(conn, wire.MaxReply, &call) != nil {
		return
	}
	var mu sync.Mutex
	send := func(out wire.SSHOutput) error {
		mu.Lock()
		defer mu.Unlock()
		return wire.Send(conn, out)
	}
	code := serve(SSH{
		Args: call.Args, Protocol: call.Protocol, Stdin: conn,
		Stdout: sender(func(p []byte) error { return send(wire.SSHOutput{Stdout: p}) }),
		Stderr: sender(func(p []byte) error { return send(wire.SSHOutput{Stderr: p}) }),
	})
	_ = send(wire.SSHOutput{Exit: &code}) // git may have gone
}

type sender func([]byte) error

func (send sender) Write(p []byte) (n int, err error) {
	for ; n < len(p) && err == nil; n = min(n+1<<20, len(p)) {
		err = send(p[n:min(n+1<<20, len(p))])
	}
	return n, err
}
