package scope

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/tools/files/internal/mask"
)

// Scanner finds what a sandbox must not see in a folder. It remembers each
// folder's listing, and reads again only those that have changed. The zero value
// is ready, and serves one scan at a time.
type Scanner struct {
	Census        // of all that it has listed
	ReadOnly bool // nothing there is ever applied, so no census is taken

	mu   sync.Mutex // guards seen
	seen map[string]listing
}

type listing struct {
	inode   uint64
	changed int64
	settled bool // no later change can have the same time
	folders []string
	secrets []string // files whose names may be a secret's
	masked  []string
}

// Found is what a scan finds.
type Found struct {
	Hidden []string // the blocked paths, and the folders that cannot be listed
	Masked []string // the files in which git may keep credentials
}

// Scan looks through dir.
func (c *Scanner) Scan(ctx context.Context, s Scope, dir string) (Found, error) {
	if c.seen == nil {
		c.seen = map[string]listing{}
	}
	scan := scan{Scanner: c, scope: s, spare: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
	for _, path := range slices.Concat(s.Own, s.Prohibited) {
		if Within(path, dir) {
			scan.Hidden = append(scan.Hidden, path)
		}
	}
	scan.visit(ctx, dir, false)
	scan.workers.Wait()
	slices.Sort(scan.Hidden)
	return Found{slices.Compact(scan.Hidden), scan.Masked}, ctx.Err()
}

// Changed reports whether a folder has gained or lost a name since it was listed.
func (c *Scanner) Changed() (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for dir, l := range c.seen {
		var inode uint64
		var time int64
		if info, err := os.Lstat(dir); err == nil {
			inode, time, _, _ = nolink.Inode(info)
		}
		if inode != l.inode || time != l.changed {
			delete(c.seen, dir)
			changed = true
		}
	}
	return changed
}

type scan struct {
	*Scanner
	scope   Scope
	spare   chan struct{}
	workers sync.WaitGroup
	Found   // guarded by the scanner's mutex
}

func (s *scan) hide(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Hidden = append(s.Hidden, path)
}

// visit scans one folder. A blocked one is entered only on the way to a path that
// is granted by name, and then every name in it is suspect.
func (s *scan) visit(ctx context.Context, dir string, blocked bool) {
	if ctx.Err() != nil {
		return
	}
	l, err := s.list(dir, blocked)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			s.hide(dir)
		}
		return
	}
	for _, name := range l.secrets {
		if path := filepath.Join(dir, name); s.scope.Blocked(path, false) != nil {
			s.hide(path)
		}
	}
	for _, name := range l.masked {
		s.mu.Lock()
		s.Masked = append(s.Masked, filepath.Join(dir, name))
		s.mu.Unlock()
	}
	for _, name := range l.folders {
		path := filepath.Join(dir, name)
		blocked := s.scope.Blocked(path, false) != nil
		if blocked && !s.scope.Leads(path) {
			s.hide(path)
			continue
		}
		select {
		case s.spare <- struct{}{}:
			s.workers.Go(func() {
				s.visit(ctx, path, blocked)
				<-s.spare
			})
		default:
			s.visit(ctx, path, blocked)
		}
	}
}

func (s *scan) list(dir string, all bool) (listing, error) {
	info, err := os.Lstat(dir)
	if err != nil {
		return listing{}, err
	}
	var l listing
	l.inode, l.changed, _, _ = nolink.Inode(info)
	s.mu.Lock()
	old, ok := s.seen[dir]
	s.mu.Unlock()
	if ok && !all && old.settled && old.inode == l.inode && old.changed == l.changed {
		return old, nil
	}
	// A folder changed a moment ago can change again within one tick of its clock.
	l.settled = !all && time.Since(time.Unix(0, l.changed)) > 2*time.Second
	parent := filepath.Base(dir)
	var files []string
	err = eachName(dir, func(name string, isDir bool) {
		if isDir {
			l.folders = append(l.folders, name)
			return
		}
		if files = append(files, name); all || secretName(parent, name) || doubtOf(strings.ToLower(name)) != noDoubt {
			l.secrets = append(l.secrets, name)
		}
		if mask.Holds(dir, name) {
			l.masked = append(l.masked, name)
		}
	})
	if !s.ReadOnly {
		s.add(dir, l.inode, files)
	}
	if err == nil {
		s.mu.Lock()
		s.seen[dir] = l
		s.mu.Unlock()
	}
	return l, err
}

func eachName(dir string, visit func(name string, isDir bool)) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	entries, err := f.ReadDir(-1)
	for _, entry := range entries {
		visit(entry.Name(), entry.IsDir())
	}
	return err
}
