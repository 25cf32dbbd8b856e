package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	maxLine = 20 << 20 // bytes of one message
	// linger is how long answers are waited for once the input has ended.
	linger = time.Second
)

// ServeStream serves one client on a pair of streams until it hangs up.
func (s *Server) ServeStream(ctx context.Context, in io.Reader, out io.Writer) error {
	messages, feed := io.Pipe()
	st := &stream{out: out, answered: make(chan struct{}, 1)}
	go func() { feed.CloseWithError(st.sift(in, feed)) }()
	return s.server.Run(ctx, &sdk.IOTransport{Reader: messages, Writer: st, MaxLineLength: maxLine})
}

// stream stands between the pipes and the SDK, which would end the connection,
// and so the run, at one bad line, and drop its answers at the input's end.
type stream struct {
	answered chan struct{}

	mu   sync.Mutex // guards out and owed
	out  io.Writer
	owed int
}

// sift passes on each line that is a message, and answers the others itself.
func (st *stream) sift(in io.Reader, feed io.Writer) error {
	lines := bufio.NewScanner(in)
	for lines.Buffer(nil, maxLine); lines.Scan(); {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		to, text := feed, fmt.Sprintf("%s\n", line)
		if code := st.check(line); code != 0 {
			to, text = st, fmt.Sprintf(`{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"Send one JSON-RPC 2.0 message a line."}}`+"\n", code)
		}
		if _, err := io.WriteString(to, text); err != nil {
			return err
		}
	}
	for limit := time.After(linger); st.owe(0) > 0; {
		select {
		case <-st.answered:
		case <-limit:
			return lines.Err()
		}
	}
	return lines.Err()
}

// check returns the error code for a line, or 0, and counts the answer that is due.
func (st *stream) check(line []byte) int {
	message, err := jsonrpc.DecodeMessage(line)
	if req, ok := message.(*jsonrpc.Request); err != nil || ok && req.IsCall() && req.Method != "subscriptions/listen" {
		st.owe(1)
	}
	switch {
	case err == nil:
		return 0
	case json.Valid(line):
		return jsonrpc.CodeInvalidRequest
	}
	return jsonrpc.CodeParseError
}

func (st *stream) owe(more int) int {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.owed += more
	return st.owed
}

// Write sends one message.
func (st *stream) Write(message []byte) (int, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if gjson.GetBytes(message, "id").Exists() { // the server asks nothing, so this is an answer
		st.owed--
		select {
		case st.answered <- struct{}{}:
		default:
		}
	}
	return st.out.Write(message)
}

// Close leaves the output open: it is the caller's.
func (st *stream) Close() error { return nil }
