// Package link reaches an engine over one byte stream, such as ssh's.
//
// The engine greets with a line that has its version. From then on the stream
// carries many. One that the host opens has a request, its argument and a reply;
// after a request to run, it goes on as the connection to the new guest. The
// engine opens streams only to a folder that the host has attached.
//
// The host believes an engine no more than a guest. Nothing from it names a run
// or a host path, each message has a limit, and its words are shown as text.
package link

import (
	"io"
	"sync"
	"time"

	"github.com/belay-host/belay/sandbox/internal/engine"
)

const greeting = "belay-engine "

// maxMessage is the longest argument or reply: an app's settings may be in it.
const maxMessage = 32 << 20

// How long an engine may take to start a container, and over anything else.
const (
	runPatience = 5 * time.Minute
	patience    = time.Minute
)

type op string

const (
	run     op = "run"      // of an engine.Container
	attach  op = "attach"   // of an attachment
	addHost op = "add_host" // of a line
	stop    op = "stop"
	ask     op = "ask" // of anything
)

type request struct {
	Op       op     `json:"op"`
	Task     int64  `json:"task,omitempty"` // the host chooses it
	Question string `json:"question,omitempty"`
}

type attachment struct {
	engine.Attachment
	Served string `json:"served,omitempty"` // stands for its Folder
}

type reply struct {
	Error      string   `json:"error,omitempty"`
	Reason     string   `json:"reason,omitempty"`
	HasCgroup  bool     `json:"has_cgroup,omitempty"`
	Unenforced []string `json:"unenforced,omitempty"`
	Cause      string   `json:"cause,omitempty"`
	Answer     []byte   `json:"answer,omitempty"`
}

// opening starts each of the two streams of a session with a folder.
type opening struct {
	Folder  string `json:"folder"`
	Session int64  `json:"session"`
	Notices bool   `json:"notices,omitempty"`
}

// splice copies both ways until either ends, and then closes both.
func splice(a, b io.ReadWriteCloser) {
	pump := func(to, from io.ReadWriteCloser) {
		_, _ = io.Copy(to, from)
		_, _ = to.Close(), from.Close()
	}
	var other sync.WaitGroup
	other.Go(func() { pump(a, b) })
	pump(b, a)
	other.Wait()
}

// gathered sends in one piece the writes that come close together. Each layer of
// streams writes its headers apart, and ssh would make a packet of every one.
type gathered struct {
	io.ReadWriteCloser

	mu      sync.Mutex // guards the rest
	room    *sync.Cond
	pending []byte
	sending bool
	err     error
}

func gather(conn io.ReadWriteCloser) *gathered {
	g := &gathered{ReadWriteCloser: conn}
	g.room = sync.NewCond(&g.mu)
	return g
}

func (g *gathered) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.pending) > 256<<10 && g.err == nil {
		g.room.Wait()
	}
	if g.err != nil {
		return 0, g.err
	}
	if g.pending = append(g.pending, p...); !g.sending {
		g.sending = true
		go g.send()
	}
	return len(p), nil
}

func (g *gathered) send() {
	g.mu.Lock()
	defer g.mu.Unlock()
	var batch []byte
	for len(g.pending) > 0 && g.err == nil {
		batch, g.pending = g.pending, batch[:0]
		g.mu.Unlock()
		_, err := g.ReadWriteCloser.Write(batch)
		g.mu.Lock()
		g.err = err
		g.room.Broadcast()
	}
	g.sending = false
}
