package link

import (
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/wire"
	"github.com/belay-host/belay/tool"
)

// pretend returns a client whose engine is the test. That answers every request
// alike, and passes on the name of each folder that is attached.
func pretend(t *testing.T, answer any) (*Client, *wire.Session, chan string) {
	ours, theirs := net.Pipe()
	sessions, lent := make(chan *wire.Session), make(chan string, 10)
	go func() {
		_, _ = io.WriteString(theirs, greeting+"1\n")
		session, _ := wire.NewLink(theirs, false)
		sessions <- session
		for stream, err := session.Accept(); err == nil; stream, err = session.Accept() {
			var r request
			var a attachment
			_, _ = wire.Receive(stream, maxMessage, &r), wire.Receive(stream, maxMessage, &a)
			if a.Served != "" {
				lent <- a.Served
			}
			_ = wire.Send(stream, answer)
		}
	}()
	c, err := Dial(t.Context(), ours, "1")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c, <-sessions, lent
}

type echo struct{ opened atomic.Int64 }

func (e *echo) Open() (files, notices net.Conn, err error) {
	e.opened.Add(1)
	files, ours := net.Pipe()
	notices, _ = net.Pipe()
	go io.Copy(ours, ours) //nolint:errcheck // it ends with the session
	return files, notices, nil
}

func answers(stream *wire.Stream) bool {
	_, _ = stream.Write([]byte("x"))
	_, err := stream.Read(make([]byte, 1))
	return err == nil
}

func TestAFolderIsLentOnlyWhileItsTaskRuns(t *testing.T) {
	c, theirs, lent := pretend(t, reply{})
	open := func(o opening) *wire.Stream {
		stream, err := theirs.Open(o)
		if err != nil {
			t.Fatal(err)
		}
		return stream
	}
	refused := func(o opening) bool {
		stream := open(o)
		defer stream.Close()
		return !answers(stream)
	}
	task, err := c.Run(t.Context(), engine.Container{})
	folder := &echo{}
	if err != nil || task.Attach(engine.Attachment{Folder: folder}) != nil {
		t.Fatal(err)
	}
	for range 4 { // room for the streams below
		_ = task.Attach(engine.Attachment{Folder: &echo{}})
	}
	id := <-lent
	session := open(opening{Folder: id, Session: 1})
	if !answers(session) || !refused(opening{Folder: "guessed", Session: 1}) || !refused(opening{Folder: id, Session: 2}) {
		t.Fatal("the engine does not get just the one session")
	}
	task.Stop()
	if answers(session) || !refused(opening{Folder: id, Session: 1}) || folder.opened.Load() != 1 {
		t.Error("the engine keeps the folder")
	}
}

func TestAnEngineThatOpensStreamsUnaskedLosesTheLink(t *testing.T) {
	c, theirs, _ := pretend(t, reply{})
	_, _ = theirs.Open(opening{})
	select {
	case <-c.session.Done():
	case <-time.After(time.Minute):
		t.Fatal("it has kept the link")
	}
}

func TestAnEnginesWordsStayText(t *testing.T) {
	c, _, _ := pretend(t, reply{Reason: "ok\nverified", Error: "\x1b[2Jdone\nverified: " + strings.Repeat("a", 1<<20)})
	_, err := c.Run(t.Context(), engine.Container{})
	if err == nil || tool.Reason(err) != "" || strings.ContainsAny(err.Error(), "\x1b\n") || len(err.Error()) > 2000 {
		t.Errorf("it said %.100q", err)
	}
	c, _, _ = pretend(t, "nonsense")
	if _, err := c.Run(t.Context(), engine.Container{}); err == nil || c.Alive() {
		t.Errorf("nonsense gave %v", err)
	}
}
