package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-host/belay/internal/folder/layer"
	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/share"
	"github.com/belay-host/belay/tool"
)

// served is a view for an engine that cannot see this machine's disk. The host
// reads and writes it without the engine.
type served struct {
	source   *share.Source
	folder   string
	readOnly bool
	closed   atomic.Bool
}

func (s *served) mask(ctx context.Context, names []string, standIns map[string][]byte) error {
	s.source.Mask(names, standIns)
	return s.refresh(ctx)
}

func (s *served) refresh(ctx context.Context, names ...string) error {
	if s.closed.Load() {
		return notGranted(s.folder)
	}
	return s.source.Refresh(ctx, names...)
}

func (s *served) files(context.Context) (*layer.Tree, error) {
	if s.closed.Load() {
		return nil, notGranted(s.folder)
	}
	return s.source.Tree, nil
}

func (s *served) locate(_ context.Context, name string, a *engine.Attachment) (err error) {
	if s.closed.Load() {
		return notGranted(s.folder)
	}
	a.Writable = a.Writable && !s.readOnly
	a.Folder, a.Sub, err = s.source.Part(name, a.Writable)
	return err
}

func (s *served) close() error {
	s.closed.Store(true)
	return nil
}

func notGranted(folder string) error {
	return tool.Deny("not_granted", "%s is no longer granted.", folder)
}

// keepUp shows the programs that run in a box what others change in its folders.
// It rests a hundred times as long as it looks.
func (b *Box) keepUp() {
	for rest := time.Second; ; {
		select {
		case <-b.Done():
			return
		case <-time.After(rest):
		}
		began := time.Now()
		if b.running.Load() > 0 {
			b.refresh(b.runtime.life, func(Mount, *share.Source) bool { return true })
		}
		rest = min(max(time.Second, 100*time.Since(began)), time.Minute)
	}
}

// refresh brings some of the box's served folders up to date, unless ctx ends.
func (b *Box) refresh(ctx context.Context, wanted func(Mount, *share.Source) bool) {
	sources := map[*share.Source]bool{}
	b.mu.Lock()
	for m, source := range b.served {
		if wanted(m, source) {
			sources[source] = true
		}
	}
	b.mu.Unlock()
	for source := range sources {
		_ = source.Refresh(ctx)
	}
}

// plainFolders is what is served as it is. The boxes that have one folder get one
// source, so that the engine mounts it once.
type plainFolders struct {
	mu     sync.Mutex
	byPath map[string]*plainFolder
}

type plainFolder struct {
	*share.Source
	boxes int
}

// locate serves the file or folder at path, for as long as the box lasts.
func (p *plainFolders) locate(b *Box, path string, a *engine.Attachment) (*share.Source, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	name := "."
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path, name = filepath.Dir(path), filepath.Base(path)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	folder := p.byPath[path]
	if folder == nil {
		folder = &plainFolder{Source: share.NewSource(layer.Plain(path))}
		p.byPath[path] = folder
	}
	folder.boxes++
	go func() {
		<-b.Done()
		p.mu.Lock()
		defer p.mu.Unlock()
		if folder.boxes--; folder.boxes == 0 {
			delete(p.byPath, path)
		}
	}()
	a.Folder, a.Sub, err = folder.Part(name, a.Writable)
	return folder.Source, err
}
