package guest

import (
	"errors"
	"io"
	"net"
	"os"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// ssh is what git runs in place of ssh. It hands the call to the host.
func ssh(args []string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: wire.SSHSocket})
	if err != nil {
		return errors.New("this sandbox has no SSH")
	}
	if err := wire.Send(conn, wire.SSHCall{Args: args, Protocol: os.Getenv("GIT_PROTOCOL")}); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.CloseWrite()
	}()
	for {
		var out wire.SSHOutput
		if err := wire.Receive(conn, wire.MaxRequest, &out); err != nil {
			return errors.New("the connection was closed")
		}
		_, _ = os.Stderr.Write(out.Stderr)
		if _, err := os.Stdout.Write(out.Stdout); err != nil {
			return err
		}
		if out.Exit != nil {
			os.Exit(*out.Exit)
		}
	}
}
