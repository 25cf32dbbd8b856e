package stage

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/tools/files/internal/mask"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/tool"
)

// A run writes over the masked versions of git's files. So a change to one of
// them is what the layer holds with the masks taken off.

// Masks returns what has been masked for the run.
func (s *Stage) Masks() mask.Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Masks
}

// NoteMasks is called before the run is shown masked files.
func (s *Stage) NoteMasks(sources, skipped []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var grew bool
	if s.state.Masks, grew = s.state.Masks.Add(sources, skipped); !grew || len(s.state.Folders) == 0 {
		return nil
	}
	return s.save()
}

// unmask gives a change its real content, if that is not what the layer holds.
func (s *Stage) unmask(c *Change) {
	if c.After.Type != File || !s.state.Masks.Restores(c.Path) {
		return
	}
	f, err := c.openStaged()
	if err != nil {
		return // it has just changed, and the next survey sees how
	}
	defer f.Close()
	staged, err := io.ReadAll(io.LimitReader(f, mask.MaxFile))
	if err != nil || len(staged) == mask.MaxFile {
		c.Refusal = tool.Deny("too_large", "%s cannot be read whole.", c.Path)
		return
	}
	content, whole := s.state.Masks.Restore(c.Path, staged)
	if !whole {
		c.Refusal = tool.Deny("lost_credential", "%s has a placeholder beside another site than its own, or for a credential that has changed since. Take it out.", c.Path)
	}
	if !bytes.Equal(content, staged) {
		c.masked, c.content = staged, content
		c.After.Sum, c.After.Stamp.Size = fmt.Sprintf("%x", sha256.Sum256(content)), int64(len(content))
	}
}

func (c Change) openStaged() (io.ReadCloser, error) {
	if c.content != nil {
		return io.NopCloser(bytes.NewReader(c.content)), nil
	}
	return openFile(c.stagedPlace())
}

func (c Change) openReal() (io.ReadCloser, error) { return openFile(c.realPlace()) }

// These return a trusted folder, and the way from it to one version of the file.
func (c Change) stagedPlace() (top, rel string) { return c.layer, scope.Rel(c.Path, c.Folder) }
func (c Change) realPlace() (top, rel string)   { return hostpath.Split(c.Path) }
