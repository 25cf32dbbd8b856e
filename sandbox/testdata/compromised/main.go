//go:build linux

// Command guest is a belay-guest that has been taken over. It starts a sandbox
// as the real one does. Then, in place of each command, it makes the attempt
// that the command's words name, and prints what came of it.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/sandbox/guest"
	"github.com/belay-host/belay/sandbox/internal/keeper"
	"github.com/belay-host/belay/sandbox/internal/wire"
)

func main() {
	run := guest.Main
	switch os.Args[1] {
	case keeper.Command:
		run = keeper.Main
	case "serve":
		run = serve
	}
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func serve([]string) error {
	conn, err := net.FileConn(os.NewFile(3, "host"))
	if err != nil {
		return err
	}
	if err := wire.Send(conn, wire.Reply{}); err != nil {
		return err
	}
	host, err := wire.NewSession(conn, false)
	stdout := make(chan *wire.Stream)
	for err == nil {
		var stream *wire.Stream
		if stream, err = host.Accept(); err == nil {
			go answer(host, stream, stdout)
		}
	}
	return nil
}

func answer(host *wire.Session, stream *wire.Stream, stdout chan *wire.Stream) {
	var r wire.Request
	if wire.Receive(stream, wire.MaxRequest, &r) == nil && r.Op == wire.Attach && r.Channel == wire.Stdio {
		stdout <- stream
		return
	}
	defer stream.Close()
	if r.Op == wire.DialPort {
		_ = wire.Send(stream, wire.Reply{Error: "nothing listens"})
		return
	}
	if r.Op != wire.Exec {
		_ = wire.Send(stream, wire.Reply{})
		return
	}
	words := r.Argv[len(r.Argv)-3:]
	switch words[0] {
	case "forge":
		_ = wire.Send(stream, wire.Reply{Error: words[1]})
	case "overflow":
		_, _ = io.WriteString(stream, "\xff\xff\xff\xff")
	default:
		_ = wire.Send(stream, wire.Reply{ID: 1})
		out := <-stdout
		got, err := attempt(host, words[0], words[1], words[2])
		fmt.Fprintf(out, "got [%s], error [%v]\n", got, err)
		_ = out.Close()
		_ = wire.Send(stream, wire.Event{})
	}
}

func attempt(host *wire.Session, verb, target, text string) ([]byte, error) {
	switch verb {
	case "read":
		return os.ReadFile(target)
	case "write":
		return nil, os.WriteFile(target, []byte(text), 0o644)
	case "remount":
		return nil, unix.Mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND, "")
	case "dial":
		_, err := net.Dial("unix", target)
		return nil, err
	case "order": // the host's own requests, sent to the host
		return send(host, wire.Request{Op: wire.Op(text), Path: target}, "")
	case "stream": // a connection for any listener, which claims to be another run's
		run, request, _ := strings.Cut(text, " ")
		return send(host, map[string]string{"listener": target, "run": run, "surface": "browser"}, request)
	}
	return nil, errors.ErrUnsupported
}

func send(host *wire.Session, first any, rest string) ([]byte, error) {
	stream, err := host.Open(first)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	_, _ = io.WriteString(stream, rest) // the host may have hung up
	return io.ReadAll(stream)
}
