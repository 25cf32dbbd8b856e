package scope

import (
	"hash/maphash"
	"os"
	"path/filepath"
	"sync"

	"github.com/belay-host/belay/internal/folder/nolink"
)

var censusSeed = maphash.MakeSeed()

// Census remembers the real files that a run could have read. A file's own change
// time tells of an edit, but not that it was deleted or that its folder was
// swapped. The zero value is ready, and safe for concurrent use.
type Census struct {
	mu      sync.Mutex
	folders map[uint64]uint64 // by the hash of a file's path, its folder's inode when first seen
}

// Saw notes a file, if it is there.
func (c *Census) Saw(path string) {
	if _, err := os.Lstat(path); err == nil {
		c.add(filepath.Dir(path), inodeOf(filepath.Dir(path)), []string{filepath.Base(path)})
	}
}

func (c *Census) add(dir string, inode uint64, names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folders == nil {
		c.folders = map[uint64]uint64{}
	}
	for _, name := range names {
		if key := censusKey(dir, name); c.folders[key] == 0 {
			c.folders[key] = inode
		}
	}
}

// Displaced reports whether a file that was seen has gone, or its folder has.
func (c *Census) Displaced(path string) bool {
	c.mu.Lock()
	was := c.folders[censusKey(filepath.Dir(path), filepath.Base(path))]
	c.mu.Unlock()
	return was != 0 && (inodeOf(path) == 0 || inodeOf(filepath.Dir(path)) != was)
}

func censusKey(dir, name string) uint64 { return maphash.Comparable(censusSeed, [2]string{dir, name}) }

func inodeOf(path string) (number uint64) {
	if info, err := os.Lstat(path); err == nil {
		number, _, _, _ = nolink.Inode(info)
	}
	return number
}
