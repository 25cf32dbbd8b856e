package kubernetes

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"
)

// Each message of the exec protocol starts with its channel.
const (
	stdin byte = iota
	stdout
	stderr
	status
)

// maxWords is how much is kept of what a command says on its standard error.
const maxWords = 1000

// command is a program in a pod, as a connection to its standard input and output.
// It is an exec and not the container's own output, which the node would log.
type command struct {
	conn   *websocket.Conn
	output *io.PipeReader

	mu    sync.Mutex // guards words
	words [2][]byte  // its own, and the runtime's about it
}

func (c *cluster) exec(ctx context.Context, pod, container string, argv ...string) (*command, error) {
	r := c.pods(http.MethodGet).Name(pod).SubResource("exec").Param("container", container).Param("stdin", "true").Param("stdout", "true").Param("stderr", "true")
	for _, word := range argv {
		r = r.Param("command", word)
	}
	conn, resp, err := websocket.Dial(ctx, r.URL().String(), &websocket.DialOptions{HTTPClient: c.Client, Subprotocols: []string{"v4.channel.k8s.io"}}) //nolint:bodyclose // Dial does
	if err != nil {
		var said []byte
		if resp != nil && resp.Body != nil {
			said, _ = io.ReadAll(resp.Body) // Dial has kept its start
		}
		return nil, fmt.Errorf("cannot enter the pod %s: %w %s", pod, err, said)
	}
	conn.SetReadLimit(-1) // a message is passed on as it comes
	output, into := io.Pipe()
	cmd := &command{conn: conn, output: output}
	go func() {
		for cmd.receive(into) == nil {
		}
		_ = into.Close()
	}()
	return cmd, nil
}

func (c *command) receive(output io.Writer) error {
	_, message, err := c.conn.Reader(context.Background())
	if err != nil {
		return err
	}
	var channel [1]byte
	if _, err := io.ReadFull(message, channel[:]); err != nil {
		return err
	}
	if channel[0] == stderr || channel[0] == status {
		said, _ := io.ReadAll(io.LimitReader(message, maxWords)) // the copy below fails too
		c.mu.Lock()
		kept := &c.words[channel[0]-stderr]
		*kept = append(*kept, said[:min(len(said), maxWords-len(*kept))]...)
		c.mu.Unlock()
	}
	if channel[0] != stdout {
		output = io.Discard
	}
	_, err = io.Copy(output, message)
	return err
}

func (c *command) Read(p []byte) (int, error) { return c.output.Read(p) }

func (c *command) Write(p []byte) (int, error) {
	if err := c.conn.Write(context.Background(), websocket.MessageBinary, append([]byte{stdin}, p...)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (c *command) Close() error {
	_ = c.output.Close()
	return c.conn.CloseNow()
}

// lastWords returns why the command ended, by its own account or else the runtime's.
func (c *command) lastWords() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if own := strings.TrimSpace(string(c.words[0])); own != "" {
		return strings.TrimPrefix(own, "belay-kubernetes: ")
	}
	return string(c.words[1])
}
