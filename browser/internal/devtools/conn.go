// Package devtools is a pipelined client of the Chrome DevTools Protocol.
//
// Starting a command never blocks, and commands go out in the order in which
// they were started, so a caller can send several and wait once. Replies and
// events are handled one at a time, in the order in which the browser sent them.
package devtools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// MaxMessage is the most bytes that one message from the browser may have.
const MaxMessage = 128 << 20

// ErrClosed is the answer to a command whose browser or target has gone.
var ErrClosed = errors.New("the target has closed")

// Conn is a connection to a browser.
type Conn struct {
	pipe  chromedp.Transport
	ready chan struct{} // holds a value while the queue has not been seen
	done  chan struct{}

	mu      sync.Mutex // guards the fields below
	last    int64
	queue   []*cdproto.Message
	waiting map[int64]waiter // nil once closed
}

type waiter struct {
	session target.SessionID
	answer  func(jsonv2.Value, error)
}

// New returns a connection over a browser's pipe. Serve makes it run.
func New(pipe io.ReadWriteCloser) *Conn {
	return &Conn{
		pipe:  chromedp.NewPipeConn(&bounded{ReadCloser: pipe}, pipe),
		ready: make(chan struct{}, 1), done: make(chan struct{}), waiting: map[int64]waiter{},
	}
}

// Serve carries messages until the pipe closes. onEvent must not block.
func (c *Conn) Serve(onEvent func(s Session, method string, params jsonv2.Value)) {
	go c.write()
	for {
		var m cdproto.Message
		if c.pipe.Read(context.Background(), &m) != nil {
			break
		}
		if m.ID == 0 {
			onEvent(Session{c, m.SessionID}, string(m.Method), m.Params)
			continue
		}
		c.mu.Lock()
		w, ok := c.waiting[m.ID]
		delete(c.waiting, m.ID)
		c.mu.Unlock()
		if ok && m.Error != nil {
			w.answer(nil, m.Error)
		} else if ok {
			w.answer(m.Result, nil)
		}
	}
	_ = c.Close() // it has failed already
	c.mu.Lock()
	left := c.waiting
	c.waiting = nil
	c.mu.Unlock()
	close(c.done)
	for _, w := range left {
		w.answer(nil, ErrClosed)
	}
}

func (c *Conn) write() {
	for {
		select {
		case <-c.done:
			return
		case <-c.ready:
		}
		c.mu.Lock()
		batch := c.queue
		c.queue = nil
		c.mu.Unlock()
		for _, m := range batch {
			if c.pipe.Write(context.Background(), m) != nil {
				_ = c.Close() // Serve reports it
				return
			}
		}
	}
}

// Close closes the pipe, which ends the browser.
func (c *Conn) Close() error { return c.pipe.Close() }

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Session returns the session with an id. The empty id is the browser's own.
func (c *Conn) Session(id target.SessionID) Session { return Session{c, id} }

// Session addresses one target. Sessions can be compared.
type Session struct {
	conn *Conn
	ID   target.SessionID
}

// Abandon fails the commands of a session that has gone, which get no replies.
func (s Session) Abandon() {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	for id, w := range s.conn.waiting {
		if w.session == s.ID {
			delete(s.conn.waiting, id)
			go w.answer(nil, ErrClosed)
		}
	}
}

func (s Session) send(method string, params any, answer func(jsonv2.Value, error)) {
	encoded, err := jsonv2.Marshal(params, chromedp.DefaultMarshalOptions)
	c := s.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && c.waiting == nil {
		err = ErrClosed
	}
	if err != nil {
		go answer(nil, err) // the caller may hold what answer locks
		return
	}
	c.last++
	c.waiting[c.last] = waiter{s.ID, answer}
	c.queue = append(c.queue, &cdproto.Message{ID: c.last, SessionID: s.ID, Method: cdproto.MethodType(method), Params: encoded})
	select {
	case c.ready <- struct{}{}:
	default:
	}
}

// Reply is a command's answer. Its fields are set once Done is closed.
type Reply[R any] struct {
	Done   chan struct{}
	Result R
	Err    error
}

// Start sends a command. Each of then sees the answer before any later message
// is handled, and whether or not anyone still waits for it.
func Start[P, R any](s Session, command cdp.Command[P, R], params P, then ...func(*Reply[R])) *Reply[R] {
	r := &Reply[R]{Done: make(chan struct{})}
	s.send(command.Method, params, func(result jsonv2.Value, err error) {
		if err == nil {
			err = Decode(result, &r.Result)
		}
		if err != nil {
			r.Err = fmt.Errorf("%s: %w", command.Method, err)
		}
		for _, f := range then {
			f(r)
		}
		close(r.Done)
	})
	return r
}

// Wait waits for the answer.
func (r *Reply[R]) Wait(ctx context.Context) (R, error) {
	select {
	case <-r.Done:
		return r.Result, r.Err
	case <-ctx.Done():
		var none R
		return none, ctx.Err()
	}
}

// Decode reads JSON from the browser, which may hold invalid UTF-8.
func Decode(data []byte, into any) error {
	return jsonv2.Unmarshal(data, into, chromedp.DefaultUnmarshalOptions)
}

// bounded fails once a message is longer than MaxMessage.
type bounded struct {
	io.ReadCloser
	run int // bytes since the last message ended
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if end := bytes.LastIndexByte(p[:n], 0); end >= 0 {
		b.run = n - end - 1
	} else if b.run += n; b.run > MaxMessage {
		return 0, fmt.Errorf("a message is over %d MB", MaxMessage>>20)
	}
	return n, err
}
