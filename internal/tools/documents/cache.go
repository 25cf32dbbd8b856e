package documents

import (
	"crypto/sha256"
	"sync"

	"github.com/belay-host/belay/internal/text/office/job"
	"github.com/belay-host/belay/tool"
)

// maxCached is how many bytes of text are remembered.
const maxCached = 48 << 20

// Cache remembers documents' text by their content, so that a second search or
// a next page starts no sandbox. It is only in memory. The zero value is ready.
type Cache struct {
	mu    sync.Mutex // guards all
	known map[[sha256.Size]byte]remembered
	order [][sha256.Size]byte // oldest first
	size  int
}

type remembered struct {
	job.Answer
	err error
}

func (r remembered) size() int {
	size := len(r.Text) + 256
	for _, other := range r.Others {
		size += len(other)
	}
	return size
}

func (c *Cache) get(data []byte, read func() (job.Answer, error)) (job.Answer, error) {
	if c == nil {
		return read()
	}
	key := sha256.Sum256(data)
	c.mu.Lock()
	r, ok := c.known[key]
	c.mu.Unlock()
	if !ok {
		r.Answer, r.err = read()
		if reason := tool.Reason(r.err); r.err == nil || reason == "damaged" || reason == "encrypted" || reason == "old_format" {
			c.put(key, r)
		}
	}
	return r.Answer, r.err
}

func (c *Cache) put(key [sha256.Size]byte, r remembered) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.known[key]; ok {
		return
	} else if c.known == nil {
		c.known = map[[sha256.Size]byte]remembered{}
	}
	r.Edited = nil
	c.known[key], c.order, c.size = r, append(c.order, key), c.size+r.size()
	for c.size > maxCached {
		c.size -= c.known[c.order[0]].size()
		delete(c.known, c.order[0])
		c.order = c.order[1:]
	}
}
