package nolink

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// The walk is what macOS and Windows use. Linux's kernel is the reference.
func TestTheWalkRefusesWhatTheKernelDoes(t *testing.T) {
	dir := t.TempDir()
	setUp := exec.CommandContext(t.Context(), "sh", "-ec", `for d in . dir; do mkdir $d/dir; touch $d/file; mkfifo $d/pipe
		ln -s dir $d/in; ln -s file $d/same; ln -s / $d/out; ln -s none $d/broken; done`)
	setUp.Dir = dir
	root, err := os.OpenRoot(dir)
	if err = errors.Join(err, setUp.Run()); err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	outcome := func(opened interface{ Close() error }, err error) syscall.Errno {
		if err == nil {
			_ = opened.Close()
		}
		errno, _ := errors.AsType[syscall.Errno](err)
		return errno
	}
	names := []string{".", "dir", "file", "pipe", "in", "same", "out", "broken", "none"}
	for _, first := range names {
		for _, second := range names {
			name := filepath.Join(first, second)
			if got, want := outcome(walkDir(root, name)), outcome(Dir(root, name)); got != want {
				t.Errorf("the folder %s: %v, want %v", name, got, want)
			}
			if got, want := outcome(walkFile(root, name)), outcome(open(root, name)); got != want {
				t.Errorf("the file %s: %v, want %v", name, got, want)
			}
			got, gotErr := walkLink(root, name)
			if want, wantErr := Readlink(root, name); got != want || os.IsNotExist(gotErr) != os.IsNotExist(wantErr) {
				t.Errorf("the link %s: %q, %v; want %q, %v", name, got, gotErr, want, wantErr)
			}
		}
	}
}
