package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/wire"
	"github.com/belay-host/belay/tool"
)

// Client is the host's end of a link, and an [engine.Engine].
type Client struct {
	conn    io.ReadWriteCloser
	session *wire.Session
	folders folders
	serial  atomic.Int64
	limits  atomic.Pointer[reply] // of the last run
}

// WrongVersion is the version of an engine that is not the host's.
type WrongVersion string

func (v WrongVersion) Error() string { return "it is Belay " + string(v) }

var (
	errBroken = errors.New("the link to the engine has broken")
	aReason   = regexp.MustCompile(`^[a-z_]{1,30}$`)
)

// Dial waits for the greeting of an engine of this version. It owns conn.
func Dial(ctx context.Context, conn io.ReadWriteCloser, version string) (_ *Client, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	theirs, err := greeted(conn)
	switch {
	case !keep():
		err = errors.New("it did not answer in time")
	case err == nil && theirs != version:
		err = WrongVersion(said(theirs, 80))
	}
	c := &Client{conn: conn, folders: folders{lent: map[string]*loan{}}}
	if err == nil {
		c.session, err = wire.NewLink(gather(conn), true)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	c.limits.Store(&reply{})
	go c.receive()
	return c, nil
}

// greeted passes over what a login script prints, and reads nothing after the greeting.
func greeted(conn io.Reader) (version string, err error) {
	var text []byte
	for one := make([]byte, 1); len(text) < 16<<10; text = append(text, one[0]) {
		if _, err = io.ReadFull(conn, one); err != nil {
			break
		} else if one[0] != '\n' {
			continue
		}
		if _, version, ok := strings.Cut(string(text), greeting); ok && strings.HasSuffix(version, "\r") {
			return "", errors.New("it runs on a terminal, which changes what is sent: give ssh -T")
		} else if ok {
			return version, nil
		}
	}
	if len(text) > 0 {
		return "", fmt.Errorf("it did not answer as `belay engine serve` does, but with %.100q", text)
	}
	return "", errors.New("it ended without an answer")
}

// said makes an engine's words fit to show.
func said(words string, most int) string {
	return inert.Line(strings.ToValidUTF8(strings.Join(strings.Fields(words[:min(len(words), most)]), " "), ""))
}

// receive takes the streams that the engine opens. One that opens too many loses the link.
func (c *Client) receive() {
	defer c.Close()
	var open atomic.Int64
	for {
		stream, err := c.session.Accept()
		if err != nil || open.Add(1) > c.folders.mostStreams() {
			return
		}
		go func() {
			defer open.Add(-1)
			c.folders.serve(stream)
			stream.Discard()
		}()
	}
}

// call returns the stream on which a request was answered.
func (c *Client) call(ctx context.Context, wait time.Duration, r request, argument any) (*wire.Stream, reply, error) {
	var got reply
	stream, err := c.session.Open(r)
	if err != nil {
		return nil, got, errBroken
	}
	keep := context.AfterFunc(ctx, func() { _ = stream.Close() })
	_ = stream.SetDeadline(time.Now().Add(wait))
	if err = wire.SendUpTo(stream, maxMessage, argument); err == nil {
		err = wire.Receive(stream, maxMessage, &got)
	}
	switch {
	case !keep():
		err = ctx.Err()
	case err != nil:
		_ = c.Close() // it is gone, slow or talks nonsense
		err = errBroken
	case got.Error != "" && aReason.MatchString(got.Reason):
		err = tool.Fail(got.Reason, "%s", said(got.Error, 1200))
	case got.Error != "":
		err = errors.New(said(got.Error, 1200))
	default:
		return stream, got, stream.SetDeadline(time.Time{})
	}
	_ = stream.Close()
	return nil, got, err
}

func (c *Client) do(ctx context.Context, r request, argument any) (reply, error) {
	stream, got, err := c.call(ctx, patience, r, argument)
	if err == nil {
		_ = stream.Close()
	}
	return got, err
}

// Ask returns the engine's answer to a question about its machine.
func (c *Client) Ask(ctx context.Context, question string, argument []byte) ([]byte, error) {
	stream, got, err := c.call(ctx, runPatience, request{Op: ask, Question: question}, argument)
	if err == nil {
		_ = stream.Close()
	}
	return got.Answer, err
}

// Run starts a container on the engine.
func (c *Client) Run(ctx context.Context, container engine.Container) (engine.Task, error) {
	t := &task{client: c, id: c.serial.Add(1)}
	stream, got, err := c.call(ctx, runPatience, request{Op: run, Task: t.id}, container)
	if err != nil {
		return nil, err
	}
	got.Unenforced = got.Unenforced[:min(len(got.Unenforced), 10)]
	for i, limit := range got.Unenforced {
		got.Unenforced[i] = said(limit, 300)
	}
	c.limits.Store(&reply{HasCgroup: got.HasCgroup, Unenforced: got.Unenforced})
	t.conn, t.stop = stream, sync.OnceValue(t.end)
	return t, nil
}

// HasCgroup is known once a container has run.
func (c *Client) HasCgroup() bool { return c.limits.Load().HasCgroup }

// Unenforced is known once a container has run.
func (c *Client) Unenforced() []string { return c.limits.Load().Unenforced }

// Alive reports whether the link holds.
func (c *Client) Alive() bool {
	select {
	case <-c.session.Done():
		return false
	default:
		return true
	}
}

// Close ends the link, on which the engine ends its containers.
func (c *Client) Close() error {
	_ = c.session.Close()
	return nil
}

type task struct {
	client *Client
	id     int64
	conn   net.Conn
	stop   func() (cause string)

	mu      sync.Mutex // guards the rest
	loans   []*loan
	stopped bool
}

func (t *task) Conn() net.Conn { return t.conn }

func (t *task) Attach(a engine.Attachment) error {
	sent := attachment{Attachment: a}
	t.mu.Lock()
	if a.Folder != nil && !t.stopped {
		l := t.client.folders.lend(a.Folder)
		t.loans, sent.Served = append(t.loans, l), l.id
	}
	stopped := t.stopped
	t.mu.Unlock()
	if stopped {
		return net.ErrClosed
	}
	_, err := t.client.do(context.Background(), request{Op: attach, Task: t.id}, sent)
	return err
}

func (t *task) AddHost(line string) error {
	_, err := t.client.do(context.Background(), request{Op: addHost, Task: t.id}, line)
	return err
}

func (t *task) Stop() { t.stop() }

func (t *task) Cause() string { return t.stop() }

// end takes the task's folders back, whatever the engine says or does.
func (t *task) end() (cause string) {
	_ = t.conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	got, _ := t.client.do(ctx, request{Op: stop, Task: t.id}, nil)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	for _, l := range t.loans {
		t.client.folders.takeBack(l)
	}
	return said(got.Cause, 300)
}
