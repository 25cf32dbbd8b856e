package plugin

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/belay-host/belay/tool"
)

// The limits on what a plugin prints.
const (
	MaxMessage = 8 << 20 // bytes in one message
	logSize    = 4 << 10 // bytes kept of all that is not a message
	noiseRate  = 1 << 20 // bytes a second of that, and of notifications
)

var errTooLarge = errors.New("message too large")

// frames is MCP over a process's standard streams. The SDK's own transport
// ends the session at the first line that is not a message, and real servers
// print banners and logs there.
type frames struct {
	in    io.WriteCloser
	out   *bufio.Reader
	log   *tail
	close func() error

	writing sync.Mutex
}

func (f *frames) Connect(context.Context) (mcp.Connection, error) { return f, nil }
func (f *frames) SessionID() string                               { return "" }
func (f *frames) Close() error                                    { return f.close() }

// Read returns the next response or request. Belay subscribes to nothing, so
// notifications are dropped here, where they cannot pile up.
func (f *frames) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, err := f.line()
		if err != nil {
			return nil, err
		}
		message := decode(line)
		request, isRequest := message.(*jsonrpc.Request)
		switch {
		case message == nil:
			_, _ = f.log.Write(line) // a tail cannot fail
		case !isRequest:
			return message, nil
		case request.IsCall():
			f.log.slow(noiseRate / 50)
			return message, nil
		default:
			f.log.slow(len(line))
		}
	}
}

// decode returns the message that ends a line, or nil. A log entry with no line
// end of its own may come before it.
func decode(line []byte) jsonrpc.Message {
	start := bytes.Index(line, []byte(`{"`))
	if start < 0 {
		start = bytes.IndexByte(line, '{')
	}
	if start < 0 || !bytes.Contains(line, []byte(`"jsonrpc"`)) {
		return nil
	}
	message, err := jsonrpc.DecodeMessage(line[start:])
	if err != nil {
		return nil
	}
	return message
}

func (f *frames) line() ([]byte, error) {
	var line []byte
	for {
		part, err := f.out.ReadSlice('\n')
		if line = append(line, part...); len(line) > MaxMessage {
			return nil, errTooLarge
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// Write sends a message. A process that stops reading blocks it, so it gives up
// when ctx ends.
func (f *frames) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return errors.Join(err, tool.ErrNotDelivered)
	}
	stop := context.AfterFunc(ctx, func() { _ = f.close() })
	defer stop()
	f.writing.Lock()
	defer f.writing.Unlock()
	_, err = f.in.Write(append(data, '\n'))
	return err
}

// tail keeps the end of a plugin's log. It slows a writer that floods it, so
// that the plugin waits and the host does not spin.
type tail struct {
	ended context.Context
	pace  *rate.Limiter

	mu   sync.Mutex
	text []byte
}

func newTail(ended context.Context) *tail {
	return &tail{ended: ended, pace: rate.NewLimiter(noiseRate, MaxMessage)}
}

func (t *tail) slow(size int) {
	const perLine = 64                                       // so that a flood of empty lines costs something too
	_ = t.pace.WaitN(t.ended, min(size+perLine, MaxMessage)) // it fails only once the plugin has ended
}

func (t *tail) Write(p []byte) (int, error) {
	t.slow(len(p))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[max(0, len(p)-logSize):]...)
	t.text = t.text[max(0, len(t.text)-logSize):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.text), ""))
}
