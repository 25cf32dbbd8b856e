package share

import (
	"context"
	"errors"
	"maps"
	"net"
	"path"
	"slices"
	"sync"

	"github.com/pkg/sftp"

	"github.com/belay-host/belay/internal/folder/layer"
)

// Source is a tree that the host serves, whole or in parts.
type Source struct {
	*layer.Tree

	mu       sync.Mutex // guards sessions
	sessions map[*session]bool
}

// NewSource returns a source that has no session yet.
func NewSource(tree *layer.Tree) *Source { return &Source{Tree: tree, sessions: map[*session]bool{}} }

// Part returns the folder that holds name and nothing else of the tree. If name
// is a file, it also returns what that is called in the folder.
func (s *Source) Part(name string, writable bool) (_ Folder, file string, _ error) {
	info, err := s.Lstat(name)
	switch {
	case err != nil:
		return nil, "", err
	case info.IsDir():
		return part{s, name, "", writable}, "", nil
	case info.Mode().IsRegular():
		return part{s, path.Dir(name), path.Base(name), writable}, path.Base(name), nil
	}
	return nil, "", errors.New("it is neither a file nor a folder")
}

// Shared reports whether it is mounted more than once, so that one mount can fall behind another.
func (s *Source) Shared() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sessions) > 1
}

// Refresh returns once every engine has forgotten what has changed since it
// looked. Given names, it looks only on the way to those.
func (s *Source) Refresh(ctx context.Context, names ...string) error {
	s.mu.Lock()
	sessions := slices.Collect(maps.Keys(s.sessions))
	s.mu.Unlock()
	done := make(chan struct{})
	go func() {
		var all sync.WaitGroup
		for _, session := range sessions {
			all.Go(func() { session.refresh(names) })
		}
		all.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type part struct {
	source   *Source
	top      string
	only     string // if set, the one name in top that is shown
	writable bool
}

func (p part) Open() (files, notices net.Conn, err error) {
	ours, theirs := net.Pipe()
	s, done := &session{part: p, files: ours, root: &shown{}}, make(chan struct{})
	s.notices, notices = net.Pipe()
	p.source.mu.Lock()
	p.source.sessions[s] = true
	p.source.mu.Unlock()
	go func() {
		handlers := sftp.Handlers{FileGet: s, FilePut: s, FileCmd: s, FileList: s}
		_ = sftp.NewRequestServer(ours, handlers, sftp.WithRSMaxTxPacket(packet)).Serve() // it ends when either side hangs up
		_, _ = ours.Close(), s.notices.Close()
		p.source.mu.Lock()
		delete(p.source.sessions, s)
		p.source.mu.Unlock()
		close(done)
	}()
	return awaited{theirs, done}, notices, nil
}

// awaited is a connection whose Close returns once nothing more can be written.
type awaited struct {
	net.Conn
	done <-chan struct{}
}

func (a awaited) Close() error {
	err := a.Conn.Close()
	<-a.done
	return err
}
