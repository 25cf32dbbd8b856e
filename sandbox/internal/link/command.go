package link

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"
)

// Start runs a command whose standard input and output lead to an engine, and dials that.
func Start(ctx context.Context, argv []string, version string) (*Client, error) {
	c, err := start(argv)
	if err != nil {
		return nil, err
	}
	client, err := Dial(ctx, c, version)
	if _, wrong := errors.AsType[WrongVersion](err); err != nil && !wrong && c.lastWords() != "" {
		return nil, fmt.Errorf("%w (%s)", err, c.lastWords())
	}
	return client, err
}

// LastWords returns, once the link has ended, what its command said last.
func (c *Client) LastWords() string {
	if command, ok := c.conn.(*command); ok {
		return command.lastWords()
	}
	return ""
}

// command is a running program, as a connection.
type command struct {
	in, out *os.File // its own
	cmd     *exec.Cmd
	exited  chan struct{}
	stderr  tail
}

func start(argv []string) (*command, error) {
	c := &command{cmd: exec.Command(argv[0], argv[1:]...), exited: make(chan struct{})}
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer stdout.Close()
	c.in, c.out = in, out
	// What it leaves running, such as ssh's shared connection, may keep its stderr open.
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = stdin, stdout, &c.stderr, 200*time.Millisecond
	if err := c.cmd.Start(); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	go func() {
		_ = c.cmd.Wait()
		close(c.exited)
		time.AfterFunc(time.Second, func() { _ = c.out.Close() }) // or its output, and then no read would end
	}()
	return c, nil
}

func (c *command) Read(p []byte) (int, error)  { return c.out.Read(p) }
func (c *command) Write(p []byte) (int, error) { return c.in.Write(p) }

// Close gives the engine a moment to tidy up after it sees its input end.
func (c *command) Close() error {
	_ = c.in.Close()
	select {
	case <-c.exited:
	case <-time.After(2 * time.Second):
		_ = c.cmd.Process.Kill()
		<-c.exited
	}
	_ = c.out.Close()
	return nil
}

func (c *command) lastWords() string {
	select {
	case <-c.exited:
	case <-time.After(time.Second):
	}
	c.stderr.mu.Lock()
	defer c.stderr.mu.Unlock()
	return said(string(c.stderr.text), maxTail)
}

const maxTail = 400

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-maxTail):]
	return len(p), nil
}
