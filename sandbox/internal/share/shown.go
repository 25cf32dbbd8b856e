package share

import (
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay-host/belay/internal/folder/layer"
	"github.com/belay-host/belay/sandbox/internal/wire"
)

// shown is a name as the engine knows it.
type shown struct {
	stamp   layer.Stamp
	doubt   bool // the engine may know it otherwise than stamp says
	writers int
	inside  map[string]*shown // nil unless the engine has listed it
}

func stampOf(info fs.FileInfo) layer.Stamp {
	if info.IsDir() { // its names are compared one by one
		return layer.Stamp{Mode: info.Mode()}
	}
	return layer.StampOf(info)
}

// unsettled reports whether a file could change again within one tick of its clock.
func unsettled(stamp layer.Stamp, now time.Time) bool {
	last, tick := max(stamp.Changed, 0), 20*time.Millisecond
	if last == 0 {
		last = stamp.Modified
	}
	if stamp.Modified%1e9 == 0 && last%1e7 == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, last)).Abs() < tick
}

// find returns what the engine knows of a path. With add, it makes up for what is missing.
func (s *session) find(p string, add bool) *shown {
	at := s.root
	for name := range strings.FieldsFuncSeq(p, func(r rune) bool { return r == '/' }) {
		if at.inside[name] == nil {
			if !add {
				return nil
			}
			at.put(name, &shown{stamp: layer.Stamp{Mode: fs.ModeDir}})
		}
		at = at.inside[name]
	}
	return at
}

func (dir *shown) put(name string, child *shown) {
	if dir.inside == nil {
		dir.inside = map[string]*shown{}
	}
	dir.inside[name] = child
}

// look lists a folder, and notes how it differs from what the engine knows.
// asked says that the engine is about to get the list.
func (s *session) look(p string, asked bool) ([]fs.FileInfo, error) {
	s.acting.RLock()
	defer s.acting.RUnlock()
	now := time.Now()
	infos, err := s.list(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	dir := s.find(p, asked && err == nil)
	if dir == nil || dir.inside == nil && (!asked || err != nil) {
		return infos, err
	}
	first := dir.inside == nil
	if first {
		dir.inside = make(map[string]*shown, len(infos))
	}
	tell := func(name string, k kind) { s.unsent = append(s.unsent, news{[]byte(path.Join(p, name)), k}) }
	for _, info := range infos {
		name, stamp := info.Name(), stampOf(info)
		switch old := dir.inside[name]; {
		case old == nil && first:
		case old == nil:
			tell(name, added)
		case s.only == "" && (old.stamp.Inode != stamp.Inode || old.stamp.Mode.Type() != stamp.Mode.Type()):
			tell(name, replaced)
		default:
			if old.doubt || old.stamp != stamp && old.writers == 0 {
				tell(name, modified)
				old.stamp, old.doubt = stamp, unsettled(stamp, now)
			}
			continue
		}
		dir.inside[name] = &shown{stamp: stamp, doubt: unsettled(stamp, now)}
	}
	if len(dir.inside) > len(infos) {
		for name := range dir.inside {
			if _, still := slices.BinarySearchFunc(infos, name, func(info fs.FileInfo, name string) int { return strings.Compare(info.Name(), name) }); !still {
				tell(name, replaced)
				delete(dir.inside, name)
			}
		}
	}
	return infos, err
}

// change does what the engine asks to a path, and notes that it knows the result.
func (s *session) change(p string, do func(name string) error) (*shown, error) {
	name, err := s.name(p, true)
	if err != nil {
		return nil, err
	}
	s.acting.Lock()
	defer s.acting.Unlock()
	s.doubt(p)
	if err := do(name); err != nil {
		return nil, err
	}
	return s.note(p), nil
}

// changeBoth is change for a new name that a file gets, beside its old one or instead.
func (s *session) changeBoth(from, to string, moves bool, do func(old, name string) error) error {
	old, err := s.name(from, true)
	if err != nil {
		return err
	}
	_, err = s.change(to, func(name string) error {
		s.doubt(from)
		if err := do(old, name); err != nil {
			return err
		}
		s.mu.Lock()
		if known := s.find(from, false); moves && known != nil {
			delete(s.find(path.Dir(from), false).inside, path.Base(from))
			s.find(path.Dir(to), true).put(path.Base(to), known)
		}
		s.mu.Unlock()
		if !moves {
			s.note(from)
		}
		return nil
	})
	return err
}

// doubt notes whether a path has changed unknown to the engine, before a change
// of the engine's own covers that up.
func (s *session) doubt(p string) {
	s.mu.Lock()
	known := s.find(p, false)
	s.mu.Unlock()
	if known == nil {
		return
	}
	info, err := s.lstat(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	known.doubt = known.doubt || err == nil && known.writers == 0 && known.stamp != stampOf(info)
}

func (s *session) note(p string) *shown {
	info, err := s.lstat(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		if dir := s.find(path.Dir(p), false); dir != nil {
			delete(dir.inside, path.Base(p))
		}
		return &shown{}
	}
	known := s.find(p, false)
	if known == nil {
		if known = s.find(p, true); info.IsDir() {
			known.inside = map[string]*shown{} // the engine has made it, and takes it for empty
		}
	}
	known.stamp = stampOf(info)
	return known
}

// writing notes that the engine is changing a file, until it has closed it.
func (s *session) writing(file *shown) (closed func(fs.FileInfo)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file.writers++
	return func(info fs.FileInfo) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if file.writers--; info != nil {
			file.stamp = stampOf(info)
		}
	}
}

// listed returns the folders that the engine has listed: all, or those on the way to names.
func (s *session) listed(names []string) (paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var walk func(string, *shown)
	walk = func(p string, dir *shown) {
		above := func(name string) bool {
			way := path.Join(s.top, p)
			return way == "." || strings.HasPrefix(name, way+"/")
		}
		if names != nil && !slices.ContainsFunc(names, above) {
			return
		}
		paths = append(paths, p)
		for name, child := range dir.inside {
			if child.inside != nil {
				walk(path.Join(p, name), child)
			}
		}
	}
	if s.root.inside != nil {
		walk("/", s.root)
	}
	return paths
}

// refresh tells the engine what has changed. One that does not answer loses the session.
func (s *session) refresh(names []string) {
	s.telling.Lock()
	defer s.telling.Unlock()
	var lookers errgroup.Group
	lookers.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range s.listed(names) {
		lookers.Go(func() error {
			_, err := s.look(p, false)
			return err
		})
	}
	_ = lookers.Wait() // a folder that cannot be listed counts as empty
	s.mu.Lock()
	unsent := s.unsent
	s.unsent = nil
	s.mu.Unlock()
	for part := range slices.Chunk(unsent, 500) {
		_ = s.notices.SetDeadline(time.Now().Add(time.Minute))
		if wire.Send(s.notices, part) != nil || wire.Receive(s.notices, wire.MaxReply, &wire.Reply{}) != nil {
			_ = s.files.Close()
			break
		}
	}
}
