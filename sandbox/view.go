package sandbox

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/belay-host/belay/internal/folder/layer"
	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/share"
)

// View is a host folder seen through a layer. Nothing done in it changes the
// folder, hidden paths are not in it, and the folder's sockets and pipes lead
// nowhere. It outlasts a restart of the engine.
type View struct {
	runtime *Runtime
	folder  string
	shown   interface { // by an overlay here, or served to an engine elsewhere
		mask(ctx context.Context, names []string, standIns map[string][]byte) error
		refresh(ctx context.Context, names ...string) error
		files(context.Context) (*layer.Tree, error)
		locate(ctx context.Context, name string, a *engine.Attachment) error
		close() error
	}
}

// View returns a view of folder, which must be a real path. Writes collect in
// the folder upper, as package layer describes, and upper+".work" is used as
// scratch space. With no upper the view is read-only.
func (rt *Runtime) View(folder, upper string) *View {
	v := &View{runtime: rt, folder: folder}
	if rt.Remote() {
		v.shown = &served{source: share.NewSource(layer.Over(folder, upper)), folder: folder, readOnly: upper == ""}
	} else {
		v.shown = &overlay{runtime: rt, folder: folder, upper: upper, hidden: map[string]bool{}, covers: map[string][]byte{}}
	}
	return v
}

// Hide sets which paths, given relative to the folder, are not in the view. It
// then refreshes the view.
func (v *View) Hide(ctx context.Context, names ...string) error { return v.Mask(ctx, names, nil) }

// Mask is like [View.Hide], and also sets which files show other content than
// they have. Such a stand-in has its file's mode, owner and time.
func (v *View) Mask(ctx context.Context, names []string, standIns map[string][]byte) error {
	return v.shown.mask(ctx, names, standIns)
}

// Refresh makes boxes see what has been changed from outside since they last
// looked. A file that a process holds open, and a folder that one is in, may stay
// as that process found them.
func (v *View) Refresh(ctx context.Context) error { return v.shown.refresh(ctx) }

// Files returns the view's files as they are now, for the host to read.
func (v *View) Files(ctx context.Context) (*layer.Tree, error) { return v.shown.files(ctx) }

// Put writes a file as [layer.Tree.Put] does, and returns once boxes see it.
func (v *View) Put(ctx context.Context, name string, content []byte) error {
	files, err := v.Files(ctx)
	if err == nil {
		err = files.Put(name, content)
	}
	if err != nil {
		return err
	}
	return v.shown.refresh(ctx, name)
}

// Close ends the view. Boxes that have it keep it until they close.
func (v *View) Close() error { return v.shown.close() }

// locate says where an engine finds source, which is in the view.
func (v *View) locate(ctx context.Context, source string, a *engine.Attachment) error {
	name, err := filepath.Rel(v.folder, source)
	if err != nil || !filepath.IsLocal(name) {
		return fmt.Errorf("%s is not in the view of %s", source, v.folder)
	}
	return v.shown.locate(ctx, filepath.ToSlash(name), a)
}
