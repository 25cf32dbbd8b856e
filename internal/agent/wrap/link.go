package wrap

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/coder/websocket"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// The channels.
const (
	starting byte = iota // to the host, first: a Spec
	input                // to the host; empty at its end
	resized              // to the host: a Size
	output
	errorOutput
	exited  // last: the exit code
	refused // last: a refusal
)

const maxMessage = 4 << 20

// channel writes to one channel of a connection.
type channel struct {
	ctx  context.Context
	conn *websocket.Conn
	name byte
}

func (c channel) Write(p []byte) (int, error) {
	return len(p), c.conn.Write(c.ctx, websocket.MessageBinary, append([]byte{c.name}, p...))
}

func receive(ctx context.Context, conn *websocket.Conn) (name byte, payload []byte, err error) {
	_, message, err := conn.Read(ctx)
	if err != nil || len(message) == 0 {
		return 0, nil, errors.Join(io.ErrUnexpectedEOF, err)
	}
	return message[0], message[1:], nil
}

// Routes registers the operation. It is for admins, since it names host files.
func (s *Service) Routes(server *api.Server) {
	op := api.Op{Method: http.MethodGet, Path: "/api/runs/{id}/wrap", ID: "wrap", Summary: "Run a program in a sandbox as a run's agent, over a WebSocket"}
	server.Raw(op, func(w http.ResponseWriter, req *http.Request, _ api.Person) error {
		conn, err := websocket.Accept(w, req, nil)
		if err != nil {
			return nil //nolint:nilerr // Accept has answered
		}
		conn.SetReadLimit(maxMessage)
		ctx, cancel := context.WithCancel(req.Context())
		defer cancel()
		if code, err := s.serve(ctx, conn, req.PathValue("id")); err != nil {
			_ = json.NewEncoder(channel{ctx, conn, refused}).Encode(tool.ReplyTo(err)) // the caller may have gone
		} else {
			_, _ = io.WriteString(channel{ctx, conn, exited}, strconv.Itoa(code))
		}
		_ = conn.Close(websocket.StatusNormalClosure, "")
		return nil
	})
}

func (s *Service) serve(ctx context.Context, conn *websocket.Conn, id string) (int, error) {
	var spec Spec
	if _, first, err := receive(ctx, conn); err != nil || json.Unmarshal(first, &spec) != nil {
		return 0, tool.Fail("bad_arguments", "the first message must say what to run.")
	}
	r, err := s.Runs.Find(ctx, id)
	if err != nil {
		return 0, err
	}
	defer r.Leave(ctx, "agent")
	process, err := s.start(ctx, r, spec)
	if err != nil {
		return 0, err
	}
	go feed(ctx, conn, process)
	var draining sync.WaitGroup
	for name, from := range map[byte]io.Reader{output: process.Stdout, errorOutput: process.Stderr} {
		if from != nil {
			draining.Go(func() { _, _ = io.Copy(channel{ctx, conn, name}, from) }) // either end may go first
		}
	}
	code, err := process.Wait(r.Context())
	if err != nil {
		return 0, tool.Fail("run_ended", "the run was stopped, or its sandbox died, and %s with it.", spec.Argv[0])
	}
	_ = process.Kill() // what it left would keep its output open; the box's end takes the rest
	draining.Wait()
	return code, nil
}

// feed passes on the person's keys and window size.
func feed(ctx context.Context, conn *websocket.Conn, process *sandbox.Process) {
	for {
		name, payload, err := receive(ctx, conn)
		var size Size
		switch {
		case err != nil:
			_ = process.Kill() // nobody is left to tell
			return
		case name == resized && json.Unmarshal(payload, &size) == nil:
			_ = process.Resize(size.Cols, size.Rows) // it may have exited
		case name == input && len(payload) == 0:
			_ = process.Stdin.Close()
		case name == input:
			_, _ = process.Stdin.Write(payload) // it may not read its input
		}
	}
}

// Terminal is the person's end of a wrapped program.
type Terminal struct {
	In       io.Reader
	Out, Err io.Writer
	Sizes    <-chan Size
}

// Attach runs spec in a live run through the host's socket, and returns the
// program's exit code.
func (t Terminal) Attach(ctx context.Context, socket, run string, spec Spec) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return home.Dial(ctx, socket)
	}
	conn, _, err := websocket.Dial(ctx, "ws://belay/api/runs/"+url.PathEscape(run)+"/wrap", //nolint:bodyclose // the library closes it
		&websocket.DialOptions{HTTPClient: &http.Client{Transport: &http.Transport{DialContext: dial}}})
	if err != nil {
		return 0, err
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxMessage)
	if err := json.NewEncoder(channel{ctx, conn, starting}).Encode(spec); err != nil {
		return 0, err
	}
	go t.send(ctx, conn)
	for {
		name, payload, err := receive(ctx, conn)
		switch {
		case err != nil && ctx.Err() == nil:
			return 0, tool.Fail("host_gone", "the host ended, and %s with it.", spec.Argv[0])
		case err != nil:
			return 0, ctx.Err()
		case name == output:
			_, err = t.Out.Write(payload)
		case name == errorOutput:
			_, err = t.Err.Write(payload)
		case name == exited:
			return strconv.Atoi(string(payload))
		case name == refused:
			var reply tool.Reply
			if err = json.Unmarshal(payload, &reply); err == nil {
				err = &tool.Refusal{Outcome: reply.Outcome, Reason: reply.Reason, Message: reply.Summary}
			}
		}
		if err != nil {
			return 0, err
		}
	}
}

// send needs no error: Attach meets a broken connection too.
func (t Terminal) send(ctx context.Context, conn *websocket.Conn) {
	go func() {
		keys := channel{ctx, conn, input}
		_, _ = io.Copy(keys, t.In)
		_, _ = keys.Write(nil)
	}()
	for {
		select {
		case <-ctx.Done():
			return
		case size := <-t.Sizes:
			_ = json.NewEncoder(channel{ctx, conn, resized}).Encode(size)
		}
	}
}
